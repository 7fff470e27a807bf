"""Turns a clean labelled eye into what some real camera and face tracker might have given."""

import cv2
import numpy as np

from ...eye import CROP_MIDDLE_PX, CROP_MM_PER_PX, CROP_SIZE_PX
from ..camera import Camera, draw_glare, draw_stray_hair
from ..sampling import Array

FINENESS = 2  # of the clean crop
FINE_PX_PER_MM, COARSEST_PX_PER_MM = FINENESS / CROP_MM_PER_PX, 0.7  # down to an iris of eight pixels


def misplace(rng: np.random.Generator, crop_from_image: Array, *, wildly: bool) -> Array:
    """Moves a crop by what a face tracker gets wrong; or by far more, as for an eye cropped without a face."""
    turn_deg, zoom, shift_px = (16, 0.2, 4) if wildly else (3.5, 0.08, 1.8)
    slip: Array = cv2.getRotationMatrix2D(CROP_MIDDLE_PX.tolist(), rng.normal(0, turn_deg), rng.lognormal(0.03, zoom))
    slip[:, 2] += rng.normal(0, shift_px, 2)
    if wildly and rng.random() < 0.5:
        slip[0] = [0, 0, CROP_SIZE_PX[0] - 1] - slip[0]
    return np.asarray(np.r_[slip @ np.r_[crop_from_image, [[0, 0, 1]]], [[0, 0, 1]]])


def degrade(rng: np.random.Generator, fine: Array) -> Array:
    """Turns a clean, fine crop into the network's input."""
    for _ in range(rng.integers(1, 6) * (rng.random() < 0.15)):
        draw_stray_hair(rng, fine, FINE_PX_PER_MM)
    for _ in range(rng.integers(1, 4) * (rng.random() < 0.35)):
        draw_glare(rng, fine, rng.normal(FINENESS * CROP_MIDDLE_PX, [14, 8]), FINE_PX_PER_MM)
    picture, _ = Camera.random(rng, COARSEST_PX_PER_MM, FINE_PX_PER_MM).film(rng, fine, FINE_PX_PER_MM)
    return cv2.resize(picture, CROP_SIZE_PX)
