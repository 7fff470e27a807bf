"""Close-ups to train on, with the limbus's whole outline, hidden or not."""

from collections.abc import Sequence
from pathlib import Path
from typing import Generic, NamedTuple

import cv2
import numpy as np

from ...eye import IRIS, SCLERA
from ...iris import CLOSE_UP_MIDDLE_PX, CLOSE_UP_MM_PER_PX, CLOSE_UP_SIZE_PX, SOURCE_PX_PER_MM
from ...warp import cut, placed
from ..camera import Camera, draw_glare
from ..portraits import Portrait, read_portraits
from ..sampling import Array, Column, signed_distances_px

PICTURES_A_PERSON = 4
CAMERA_PX_PER_MM = 3.2, 6  # from an iris of 38 pixels
GLARE_SHARE, SHIFT_MM, TURN_RAD, LOG_ZOOM = 0.25, 0.35, 0.08, 0.06


class Batch(NamedTuple, Generic[Column]):
    """Holds samples in columns, whose first two axes are the person and the picture."""

    close_ups: Column
    shares: Column  # of each pixel, in 255ths, for each class
    distances_px: Column  # from each class's edge
    ellipses_px: Column  # laid out as the sigmas of models/iris.py


def make_batch(seed: Sequence[int], paths: Sequence[Path]) -> Batch[Array]:
    rng = np.random.default_rng(seed)
    samples = [_sample(rng, each) for path in paths for each in read_portraits(rng, path, PICTURES_A_PERSON)]
    columns = map(np.array, zip(*samples, strict=True))
    return Batch(*(column.reshape(len(paths), PICTURES_A_PERSON, *column.shape[1:]) for column in columns))


def _sample(rng: np.random.Generator, portrait: Portrait) -> tuple[Array, ...]:
    centre_px, *ends_px = portrait.points_px
    for _ in range(rng.integers(1, 4) * (rng.random() < GLARE_SHARE)):
        draw_glare(rng, portrait.image, rng.normal(centre_px, 4 * SOURCE_PX_PER_MM), SOURCE_PX_PER_MM)
    camera = Camera.random(rng, *CAMERA_PX_PER_MM)
    picture, picture_from_source = camera.film(rng, portrait.image, SOURCE_PX_PER_MM)

    right_px = np.exp(rng.normal(0, LOG_ZOOM) + 1j * rng.normal(0, TURN_RAD)) * SOURCE_PX_PER_MM * CLOSE_UP_MM_PER_PX
    anchor_px = rng.normal(centre_px, SHIFT_MM * SOURCE_PX_PER_MM)
    source_from_cut = placed(complex(*anchor_px), right_px, 1, CLOSE_UP_MIDDLE_PX)
    close_up = cut(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), picture_from_source @ source_from_cut, CLOSE_UP_SIZE_PX)
    sclera, iris = (
        cut(cv2.blur((portrait.mask == label) * np.uint8(255), (3, 3)), source_from_cut, CLOSE_UP_SIZE_PX)
        for label in (SCLERA, IRIS)
    )
    shares = np.array([255 - cv2.add(sclera, iris), sclera, iris])

    linear = np.linalg.inv(source_from_cut[:2, :2])
    semi_diameters_px = (ends_px - centre_px) @ linear.T
    values, vectors = np.linalg.eigh(semi_diameters_px.T @ semi_diameters_px)
    (xx, xy), (_, yy) = vectors * np.sqrt(values) @ vectors.T
    ellipse_px = [*linear @ (centre_px - source_from_cut[:2, 2]), (xx + yy) / 2, (xx - yy) / 2, xy]
    return close_up[..., None], shares, signed_distances_px(shares).astype("f2"), np.array(ellipse_px, "f4")
