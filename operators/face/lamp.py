"""Finds the unlit frames of an infrared camera whose lamp lights every second one."""

import cv2
import numpy as np

from ..geometry import Array

SAMPLES = 32  # along each side of the picture
UNLIT_SHARE, NOISE_LEVELS = 0.7, 8  # a sample is dimmed if it is below this share of another, less so many grey levels
MIN_FLASHED = 0.015 * SAMPLES**2  # such a lamp may reach the face, and not the room behind it
MAX_BRIGHTENED_SHARE = 0.1  # of the samples that flashed. Something bright that moves lights up as many elsewhere.


class Lamp:
    """A frame is unlit if part of the picture flashed up in the frame before, and no other part lights up now."""

    def __init__(self) -> None:
        self._earlier = self._last = np.full((SAMPLES, SAMPLES), 255, "u1")

    def is_off(self, image: Array) -> bool:
        """Takes each frame in turn."""
        now = cv2.cvtColor(cv2.resize(image, (SAMPLES, SAMPLES), interpolation=cv2.INTER_NEAREST), cv2.COLOR_BGR2GRAY)
        earlier, last, self._earlier, self._last = self._earlier, self._last, self._last, now
        flashed = _count_dimmed(cv2.max(earlier, now), last)
        return flashed > MIN_FLASHED and _count_dimmed(last, now) < MAX_BRIGHTENED_SHARE * flashed


def _count_dimmed(samples: Array, others: Array) -> int:
    return cv2.countNonZero(cv2.addWeighted(others, UNLIT_SHARE, samples, -1, -NOISE_LEVELS))
