"""Sums up how both eyes look, in a few numbers on which calibration fits a regression for each person."""

import cv2
import numpy as np

from ...models.eye import LIMBUS
from ..geometry import Array

WINDOW_PX, GRID = (56, 40), (7, 5)  # a cell is 5 mm wide, so a profile can hold no picture. Profiles depend on these.
MIN_CONTRAST = 2  # in grey levels, so that noise in the dark is not blown up


def appearance(crops: Array, points_px: Array) -> Array:
    """Returns each eye's brightness on a coarse grid around its limbus.

    The limbus is the point that the network finds best. As it moves, the skin slides the other way under the grid,
    which owes nothing to the network's guess at the eyeball's centre.
    """
    grids = []
    for crop, limbus_px in zip(crops, points_px[:, LIMBUS].tolist(), strict=True):
        window = cv2.getRectSubPix(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), WINDOW_PX, limbus_px, patchType=cv2.CV_32F)
        grid = cv2.resize(window, GRID, interpolation=cv2.INTER_AREA)
        mean, contrast = (each.item() for each in cv2.meanStdDev(grid))
        grids.append((grid - mean) / (contrast + MIN_CONTRAST))
    return np.array(grids, float).ravel().round(3)
