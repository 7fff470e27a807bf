"""Refuses a calibration that cannot be right, and names the likely cause.

A fit has freedom enough to explain almost any targets. So most checks here use the gaze before calibration, which is
offset and somewhat out of scale, but moves the way that the eyes do.
"""

from collections.abc import Sequence
from statistics import median

import numpy as np

from ..operators.geometry import Array, length
from ..operators.geometry.orientation import CLEAR_CORRELATION, correlations, turned
from ..operators.messages import Surface, Target
from ..operators.requests import EDGE_MARGIN
from ..pipeline import InputError
from .accuracy import Accuracy
from .looks import looks_by_surface

MAX_OFF_SURFACE = 0.25  # the share of the targets that may lie beyond the margin
MIN_CORRELATION = 0.25
# A guessed lens puts the scale out by a factor of two, or three for a tiny face. Centimetres make it ten.
MIN_GAIN, MAX_GAIN = 1 / 3, 5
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
    for looks in looks_by_surface(uncalibrated, targets):
        if looks.surface.beside_camera:
            _check_map(looks.targets_mm, turned(looks.points_mm, looks.orientation().quarters), looks.surface)


def _check_map(targets_mm: Array, gazes_mm: Array, surface: Surface) -> None:
    (x_with_x, x_with_y), (y_with_x, y_with_y) = correlations(targets_mm, gazes_mm)
    across = abs(x_with_x)  # a mirrored picture is allowed
    if min(abs(x_with_y), abs(y_with_x)) > max(CLEAR_CORRELATION, across, abs(y_with_y)):
        raise InputError(
            "The eyes moved up and down when the targets moved sideways. Check that x and y are not exchanged, "
            "and that the targets are not listed out of step."
        )
    if across > CLEAR_CORRELATION and y_with_y < -MIN_CORRELATION:
        raise InputError("The eyes moved up when the targets moved down. Count y downward from the top edge.")
    if min(across, y_with_y) < MIN_CORRELATION:
        raise InputError(f"The eyes did not follow the targets. {NOT_LOOKED_AT}")
    gain = _spread_mm(gazes_mm) / _spread_mm(targets_mm)
    if not MIN_GAIN < gain < MAX_GAIN:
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
