"""Where a person is asked to look, in fractions of the area that the page can draw on."""

from typing import Literal

import numpy as np

from ...operators.geometry import Array

Point = tuple[float, float]
Pattern = Literal["4", "5", "9", "13", "moving"]

MIDDLE = 0.5, 0.5
# Each dot is far from the one before, so that an uncalibrated tracker can see the eyes jump.
_CORNERS = [(0.06, 0.08), (0.94, 0.08), (0.94, 0.92), (0.06, 0.92)]
_EDGES = [(0.5, 0.08), (0.94, 0.5), (0.5, 0.92), (0.06, 0.5)]
_INNER = [(0.72, 0.29), (0.28, 0.71), (0.72, 0.71), (0.28, 0.29)]
DOTS: dict[Pattern, list[Point]] = {
    "4": _CORNERS,
    "5": [*_CORNERS, MIDDLE],
    "9": [*_CORNERS, MIDDLE, *_EDGES],
    "13": [*_CORNERS, MIDDLE, *_EDGES, *_INNER],
}
CHECKS = [(0.83, 0.8), (0.17, 0.2), (0.5, 0.66), (0.83, 0.2), (0.17, 0.8)]  # in no pattern, and never fitted

# For a surface on which nothing can be drawn: places that can be named.
PLACES: dict[Point, str] = {
    (0, 0): "the top left corner",
    (1, 0): "the top right corner",
    (1, 1): "the bottom right corner",
    (0, 1): "the bottom left corner",
    (0.5, 0): "the middle of the top edge",
    (0.5, 1): "the middle of the bottom edge",
    MIDDLE: "the centre",
}
SPOKEN_DOTS, SPOKEN_CHECKS = list(PLACES)[:4], list(PLACES)[4:]

PATH_S = 18.0


def path(times_s: Array) -> Array:
    """The moving target: a Lissajous figure that starts and ends slowly, in the middle."""
    share = np.clip(times_s / PATH_S, 0, 1)
    turn = 2 * np.pi * (share - np.sin(2 * np.pi * share) / (8 * np.pi))
    return np.asarray(MIDDLE + np.c_[0.44 * np.sin(2 * turn), 0.42 * np.sin(3 * turn)])
