"""Turns a clean labelled eye into what some real camera and face tracker might have given."""

import cv2
import numpy as np

from ...eye import CROP_MIDDLE_PX, CROP_SIZE_PX
from ..camera import GRAIN, GREY, LEVELS
from ..sampling import Array

FINE_SIZE_PX = 2 * CROP_SIZE_PX[0], 2 * CROP_SIZE_PX[1]


def misplace(rng: np.random.Generator, crop_from_image: Array, *, wildly: bool) -> Array:
    """Moves a crop by what a face tracker gets wrong; or by far more, as for an eye cropped without a face."""
    turn_deg, zoom, shift_px = (16, 0.2, 4) if wildly else (3.5, 0.08, 1.8)
    slip: Array = cv2.getRotationMatrix2D(CROP_MIDDLE_PX.tolist(), rng.normal(0, turn_deg), rng.lognormal(0.03, zoom))
    slip[:, 2] += rng.normal(0, shift_px, 2)
    if wildly and rng.random() < 0.5:
        slip[0] = [0, 0, CROP_SIZE_PX[0] - 1] - slip[0]
    return np.asarray(slip @ np.r_[crop_from_image, [[0, 0, 1]]])


def warp_finely(image: Array, crop_from_image: Array) -> Array:
    """Returns the crop at twice its size."""
    fine_from_image = 2 * crop_from_image + [0, 0, 0.5]
    return cv2.warpAffine(image, fine_from_image, FINE_SIZE_PX, borderMode=cv2.BORDER_REPLICATE)


def degrade(rng: np.random.Generator, fine: Array) -> Array:
    """Turns a clean crop at twice the size into the network's input."""
    _clutter(rng, fine)
    # From a phone's telephoto down to an iris of eight pixels.
    scale = min(1.0, float(np.exp(rng.uniform(np.log(0.25), np.log(1.6)))))
    size_px = round(FINE_SIZE_PX[0] * scale), round(FINE_SIZE_PX[1] * scale)
    blur_px = rng.uniform(0.2, 0.75, 2) / scale
    if rng.random() < 0.1:
        blur_px[rng.integers(2)] *= 2  # motion
    seen = cv2.resize(cv2.GaussianBlur(fine, (0, 0), blur_px[0], sigmaY=blur_px[1]), size_px)

    levels = LEVELS ** rng.lognormal(0, 0.3)
    haze = rng.uniform(0, 0.3) if rng.random() < 0.4 else 0
    tone = cv2.LUT(seen, (255 * (haze + levels * (1 - haze))).astype("f4"))
    saturation = 0 if rng.random() < 0.12 else rng.uniform(0.4, 1.3)
    mix = (
        (GREY + saturation * (np.eye(3) - GREY)) * rng.lognormal(-0.1, 0.3) * rng.lognormal(0, 0.1 * saturation, (3, 1))
    )
    shading = cv2.resize(
        rng.lognormal(0, rng.uniform(0, 0.22), (3, 4)).astype("f4"), size_px, interpolation=cv2.INTER_CUBIC
    )
    top, left = rng.integers(256, size=2)
    grain = GRAIN[top : top + size_px[1], left : left + size_px[0]] * rng.lognormal(0.6, 0.7)
    tone = cv2.transform(tone, mix) * shading[..., None] + grain
    if rng.random() < 0.5:
        sharpening = rng.uniform(0, 1)
        tone = cv2.addWeighted(tone, 1 + sharpening, cv2.GaussianBlur(tone, (7, 7), 1.3), -sharpening, 0)
    seen = cv2.convertScaleAbs(np.maximum(tone, 0))
    if rng.random() < 0.6:
        packed = cv2.imencode(".jpg", seen, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 96))])[1]
        seen = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return cv2.resize(seen, CROP_SIZE_PX, interpolation=cv2.INTER_AREA if scale > 0.7 else cv2.INTER_LINEAR)


def _clutter(rng: np.random.Generator, fine: Array) -> None:
    """Draws stray hair, glints and glare."""
    if rng.random() < 0.15:
        for _ in range(rng.integers(1, 6)):
            path_px = rng.uniform([0, -10], [FINE_SIZE_PX[0], 0]) + rng.normal([0, 14], [7, 6], (6, 2)).cumsum(0)
            cv2.polylines(fine, [path_px.astype("i4")], False, (int(rng.integers(90)),) * 3, 1, cv2.LINE_AA)
    if rng.random() < 0.35:
        overlay = fine.copy()
        for _ in range(rng.integers(1, 4)):
            centre_px = rng.normal(np.array(FINE_SIZE_PX) / 2, [14, 8])
            spot = centre_px.tolist(), rng.lognormal(1.5, 0.6, 2).tolist(), rng.uniform(0, 180)
            cv2.ellipse(overlay, spot, rng.uniform(170, 255, 3).tolist(), -1, cv2.LINE_AA)
        opacity = rng.uniform(0.2, 1)
        cv2.addWeighted(overlay, opacity, fine, 1 - opacity, 0, fine)
