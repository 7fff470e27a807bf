"""Tells a living face from a picture of one, before a camera that stays still."""

import cv2
import numpy as np

from ..geometry import Array
from .square import MARGIN, Square

CELLS, SAMPLES_A_CELL = 20, 3  # along each side. A cell is about as wide as half an iris.
INNER = 0.7 / MARGIN  # of the square: the brows to the mouth, without what passes behind the head
MIN_CHANGE, MIN_CHANGE_LEVELS = 0.3, 8  # in the face's own contrast, and in grey levels


def has_moved(square: Square, earlier: Array, image: Array) -> bool:
    """Tells whether any part of the face differs between two pictures by more than their exposures do."""
    inner = Square(square.centre_px, square.side_px * INNER)
    before, now = (
        cv2.cvtColor(inner.cut(each, CELLS, SAMPLES_A_CELL)[0], cv2.COLOR_BGR2GRAY).ravel().astype(float)
        for each in (earlier, image)
    )
    before, now = before - before.mean(), now - now.mean()
    residuals = now - before * (before @ now) / (before @ before + 1)
    return bool(np.abs(residuals).max() > max(MIN_CHANGE * now.std(), MIN_CHANGE_LEVELS))
