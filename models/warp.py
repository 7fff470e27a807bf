"""Cuts a network's input from a picture. Training and tracking both cut here, so that they interpolate alike."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray


def placed(anchor: complex, step: complex, side: int, anchor_in_crop_px: NDArray[Any]) -> NDArray[Any]:
    """Returns the homography from a crop to its picture. `step` is one pixel across, and a `side` of -1 mirrors it."""
    (x_px, y_px), across, down = anchor_in_crop_px.tolist(), side * step, 1j * step
    corner = anchor - across * x_px - down * y_px
    return np.array([[across.real, down.real, corner.real], [across.imag, down.imag, corner.imag], [0, 0, 1]])


def cut(
    image: NDArray[Any], image_from_crop: NDArray[Any], size_px: tuple[int, int], fineness: int = 1
) -> NDArray[Any]:
    """Returns the crop, with `fineness` times as many pixels each way."""
    image_from_fine = image_from_crop @ crop_from_fine(fineness)
    fine_px, flags = (size_px[0] * fineness, size_px[1] * fineness), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, image_from_fine, fine_px, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def crop_from_fine(fineness: int) -> NDArray[Any]:
    """Returns the homography to a crop from the same view with `fineness` times as many pixels each way."""
    step, corner = 1 / fineness, (1 / fineness - 1) / 2
    return np.array([[step, 0, corner], [0, step, corner], [0, 0, 1]])
