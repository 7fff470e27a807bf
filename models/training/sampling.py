"""What the networks' samples share: their types, and the distances that ASGaze's loss needs."""

from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Column = TypeVar("Column")  # of a batch: an array while it is made, and a tensor once it is drawn
MAX_DISTANCE_PX = 8


def signed_distances_px(shares: Array) -> Array:
    """Returns each pixel's distance from the edge of each class, which is negative inside it. Shares are in 255ths."""

    def depths_px(regions: Array) -> Array:
        return np.array([cv2.distanceTransform(region.view("u1"), cv2.DIST_L2, 3) for region in regions])

    return np.asarray((depths_px(shares <= 127) - depths_px(shares > 127)).clip(-MAX_DISTANCE_PX, MAX_DISTANCE_PX))
