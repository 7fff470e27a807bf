"""What the networks' samples share: cutting them from a picture, and the distances that ASGaze's loss needs."""

from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Column = TypeVar("Column")  # of a batch: an array while it is made, and a tensor once it is drawn
MAX_DISTANCE_PX = 8


def placed(anchor_px: Array, right_px: complex, side: int, anchor_in_cut_px: Array) -> Array:
    """Returns the map from a cut to its picture. `right_px` is one pixel's step, and a `side` of -1 mirrors it."""
    linear = np.array([[side * right_px.real, -right_px.imag], [side * right_px.imag, right_px.real]])
    homography = np.eye(3)
    homography[:2, :2], homography[:2, 2] = linear, anchor_px - linear @ anchor_in_cut_px
    return homography


def cut(image: Array, image_from_cut: Array, size_px: tuple[int, int]) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, image_from_cut, size_px, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def signed_distances_px(shares: Array) -> Array:
    """Returns each pixel's distance from the edge of each class, which is negative inside it. Shares are in 255ths."""

    def depths_px(regions: Array) -> Array:
        return np.array([cv2.distanceTransform(region.view("u1"), cv2.DIST_L2, 3) for region in regions])

    return np.asarray((depths_px(shares <= 127) - depths_px(shares > 127)).clip(-MAX_DISTANCE_PX, MAX_DISTANCE_PX))
