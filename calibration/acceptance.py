"""Refuses a calibration that cannot be right, and names the likely cause.

A fit has freedom enough to explain almost any targets. So most checks here use the gaze before calibration, which is
offset and somewhat out of scale, but moves the way that the eyes do.
"""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

import numpy as np

from ..operators.geometry import Array, length
from ..operators.messages import Gaze, Surface, Target
from ..pipeline import InputError
from .accuracy import Accuracy

EDGE_MARGIN, MAX_OFF_SURFACE = 0.1, 0.25  # of the surface; and the share of the targets that may lie beyond that
MIN_CORRELATION, CLEAR_CORRELATION = 0.25, 0.6
MAX_GAIN = 3  # a guessed lens and a small iris, together, put the scale out by a factor of two at most
MAX_ERROR_SHARE = 0.7  # of the error of always answering with the targets' middle
NOT_LOOKED_AT = (
    "Check that the person looked at each target, and that each row of the targets is for the frame that it names."
)


def check_targets(targets: Sequence[Target]) -> None:
    points = np.array(list({(target.x, target.y) for target in targets})).reshape(-1, 2)
    if (off := (abs(points - 0.5) > 0.5 + EDGE_MARGIN).any(1)).sum() > MAX_OFF_SURFACE * len(points):
        raise InputError(
            f"{off.sum()} of the {len(points)} targets lie off the surface. They may be measured from its centre: "
            "give fractions from its top left corner, from 0 to 1."
        )


def check_eye_movements(uncalibrated: Sequence[object], targets: Sequence[Target]) -> None:
    """Compares where the eyes went with where the targets were, on each surface that is beside the camera."""
    seen_mm: dict[Surface, dict[Target, list[Array]]] = defaultdict(lambda: defaultdict(list))
    for gaze, target in zip(uncalibrated, targets, strict=True):
        if isinstance(gaze, Gaze) and target.surface.beside_camera:
            seen_mm[target.surface][target].append(np.multiply(gaze.raw_point, gaze.surface.size_mm))
    for surface, looks_mm in seen_mm.items():
        targets_mm = np.array([(target.x, target.y) for target in looks_mm]) * surface.size_mm
        _check_map(targets_mm, np.array([np.median(each_mm, axis=0) for each_mm in looks_mm.values()]), surface)


def _check_map(targets_mm: Array, gazes_mm: Array, surface: Surface) -> None:
    with np.errstate(invalid="ignore", divide="ignore"):  # eyes that never moved correlate with nothing
        (x_with_x, x_with_y), (y_with_x, y_with_y) = np.nan_to_num(np.corrcoef(targets_mm.T, gazes_mm.T)[:2, 2:])
    across = abs(x_with_x)  # a mirrored picture is allowed
    if min(abs(x_with_y), abs(y_with_x)) > max(CLEAR_CORRELATION, across, abs(y_with_y)):
        raise InputError(
            "The eyes moved up and down when the targets moved sideways. Check that x and y are not exchanged, "
            "that the targets are not listed out of step, and that the camera is upright."
        )
    if across > CLEAR_CORRELATION and y_with_y < -MIN_CORRELATION:
        raise InputError(
            "The eyes moved up when the targets moved down. Count y downward from the top edge, "
            "and check that the camera is not upside down."
        )
    if min(across, y_with_y) < MIN_CORRELATION:
        raise InputError(f"The eyes did not follow the targets. {NOT_LOOKED_AT}")
    gain = _spread_mm(gazes_mm) / _spread_mm(targets_mm)
    if not 1 / MAX_GAIN < gain < MAX_GAIN:
        width_mm, height_mm = surface.size_mm
        raise InputError(
            f"The eyes moved as if over a surface {gain * width_mm:.0f} mm wide, but it is given as "
            f"{width_mm:g} by {height_mm:g} mm. Give its size in millimetres, not in centimetres, inches or pixels."
        )


def check_accuracy(accuracy: Accuracy, targets: Sequence[Target]) -> None:
    """Refuses a fit that does little better, on points that it has not seen, than a guess that ignores the eyes."""
    guess_mm = _spread_mm(np.array([np.multiply((to.x, to.y), to.surface.size_mm) for to in set(targets)]))
    if (error_mm := median(accuracy.by_target_mm.values())) > MAX_ERROR_SHARE * guess_mm:
        raise InputError(
            f"The fit misses most targets by {error_mm:.0f} mm or more, and always guessing their middle "
            f"would miss by {guess_mm:.0f}. {NOT_LOOKED_AT}"
        )


def _spread_mm(points_mm: Array) -> float:
    return float(np.median(length(points_mm - np.mean(points_mm, axis=0))))
