"""Chooses how far to zoom, so that a small target can be hit with the error that the gaze has."""

import math

from .layout import Box

TARGET_MM = 6.6  # a close button: 24 pixels of a 24-inch 1080p screen
MIN_ZOOM, MAX_ZOOM, MAX_STEPS = 2, 6, 3
DWELL_SHARE = 0.75  # of one frame's error, which is left in the mean of a dwell


def plan_zoom(error_mm: float, lens_mm: float) -> tuple[float, int]:
    """Returns how much each step enlarges, and how many steps there are.

    A step enlarges as far as it can while the lens still shows all that the person may have meant.
    """
    zoom = min(max(lens_mm / 2 / max(error_mm, 1), MIN_ZOOM), MAX_ZOOM)
    needed = max(DWELL_SHARE * error_mm / (TARGET_MM / 2), 1)
    return zoom, min(math.ceil(math.log(needed, zoom)), MAX_STEPS)


def under_lens(point_px: complex, lens: Box, zoomed: Box) -> complex:
    """Returns the place on the desktop that the lens shows at that point."""
    return zoomed.middle + (point_px - lens.middle) * zoomed.width / lens.width
