"""The fields that every gaze output has. docs/files.md describes them."""

import math
from typing import Any, NamedTuple

from ...pipeline import Missing, Stamp
from ...pipeline.runtime.stage import FAILED
from ..messages import Gaze

HALF_CONFIDENCE = 0.1  # the error, over the distance to the surface, at which confidence is one half
MAX_MARGIN = 0.15  # around the surface, over the distance to it, within which a poor point may still be a look at it
MAX_NUMBER = 1e30
OTHER_SURFACE, DROPPED = Missing("other_surface"), Missing("dropped")
# What a frame with no point still tells, by its status.
KNOWN: dict[str, dict[str, Any]] = {
    "blink": {"left_openness_mm": 0.0, "right_openness_mm": 0.0},
    **{status: {"on_screen": 0} for status in ("looking_away", "no_face", "other_person", OTHER_SURFACE.reason)},
}


class GazePoint(NamedTuple):
    frame: int
    t: float
    x: float | None = None
    y: float | None = None
    x_px: float | None = None
    y_px: float | None = None
    x_mm: float | None = None
    y_mm: float | None = None
    valid: int = 0
    confidence: float = 0.0
    status: str = "ok"
    x_raw: float | None = None
    y_raw: float | None = None
    unix_time: float | None = None
    distance_mm: float | None = None
    head_x_mm: float | None = None
    head_y_mm: float | None = None
    head_yaw_deg: float | None = None
    head_pitch_deg: float | None = None
    head_roll_deg: float | None = None
    left_x: float | None = None
    left_y: float | None = None
    right_x: float | None = None
    right_y: float | None = None
    error_mm: float | None = None
    surface: str | None = None
    gaze_yaw_deg: float | None = None
    gaze_pitch_deg: float | None = None
    left_openness_mm: float | None = None
    right_openness_mm: float | None = None
    on_screen: int | None = None


def gaze_point(gaze: Gaze | Missing, stamp: Stamp) -> GazePoint:
    if isinstance(gaze := checked(gaze), Missing):
        return GazePoint(
            stamp.frame, stamp.t, status=gaze.reason, unix_time=stamp.unix_time, **KNOWN.get(gaze.reason, {})
        )
    (x, y), size_px, size_mm = gaze.point, gaze.surface.size_px, gaze.surface.size_mm
    (left_x, left_y), (right_x, right_y) = (point or (None, None) for point in gaze.eye_points)
    distance_mm = abs(gaze.head_mm[2])
    confidence = 1 / (1 + (gaze.error_mm / (HALF_CONFIDENCE * distance_mm)) ** 2)
    (yaw_deg, pitch_deg), (left_mm, right_mm) = (pair or (None, None) for pair in (gaze.angles_deg, gaze.openness_mm))
    on_screen = gaze.miss_mm <= min(gaze.error_mm, MAX_MARGIN * distance_mm)
    return GazePoint(
        stamp.frame, stamp.t, x, y, x * size_px[0], y * size_px[1], x * size_mm[0], y * size_mm[1], 1, confidence, "ok",
        *gaze.raw_point, stamp.unix_time, distance_mm, *gaze.head_mm[:2], *gaze.head_deg,
        left_x, left_y, right_x, right_y, gaze.error_mm, gaze.surface.name,
        yaw_deg, pitch_deg, left_mm, right_mm, int(on_screen),
    )  # fmt: skip


def on_surface(gaze: Gaze | Missing, name: str) -> Gaze | Missing:
    """For outputs that know of one screen only."""
    return OTHER_SURFACE if isinstance(gaze, Gaze) and gaze.surface.name != name else checked(gaze)


def checked(gaze: Gaze | Missing) -> Gaze | Missing:
    """Whatever operator made it, a point that is not a number never goes out as valid."""
    if isinstance(gaze, Missing):
        return gaze
    eyes = (number for point in gaze.eye_points for number in point or ())
    numbers = *gaze.point, *gaze.raw_point, gaze.error_mm, *gaze.head_mm, *gaze.head_deg, *eyes
    numbers += *(gaze.angles_deg or ()), *(gaze.openness_mm or ())
    return gaze if math.hypot(*numbers) < MAX_NUMBER and abs(gaze.head_mm[2]) > 1 / MAX_NUMBER else FAILED
