"""Chooses how far to zoom, so that a small target can be hit with the error that the gaze has."""

import math

from .layout import Box

TARGET_MM = 6.6  # a close button: 24 pixels of a 24-inch 1080p screen
MIN_ZOOM, MAX_ZOOM, MAX_STEPS = 2, 6, 3
SPARE = 2  # the steps together enlarge up to this many times more than the error needs


def plan_zoom(error_mm: float, lens_mm: float) -> tuple[float, int]:
    """Returns how much each step enlarges, and how many steps there are.

    The lens must show all that the person may have meant, which limits a step.
    """
    needed = error_mm / (TARGET_MM / 2)
    if needed <= 1:
        return 1, 0
    greatest = min(max(lens_mm / 2 / error_mm, MIN_ZOOM), MAX_ZOOM)
    steps = min(math.ceil(math.log(needed, greatest)), MAX_STEPS)
    return min(greatest, (SPARE * needed) ** (1 / steps)), steps


def under_lens(point_px: complex, lens: Box, zoomed: Box) -> complex:
    """Returns the place on the desktop that the lens shows at that point."""
    return zoomed.middle + (point_px - lens.middle) * zoomed.width / lens.width
