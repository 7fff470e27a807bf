"""What the operators that learn from targets share: checking the targets, and a first guess at the surface."""

from collections.abc import Sequence

import numpy as np

from ...pipeline import InputError
from ..geometry import Array, length, surface
from ..geometry.fitting import Looks
from ..messages import Target

MIN_TARGETS = 4
MIN_SPAN = 0.05  # the targets' spread across their narrowest direction, as a share of the surface
MAX_FRAMES = 240  # more frames of the same looks add time, not accuracy


def choose_frames(targets: Sequence[Target]) -> list[int]:
    """The frames to fit to. Refuses targets that cannot fix a surface."""
    points = np.unique(np.reshape([(target.x, target.y) for target in targets], (-1, 2)), axis=0)
    if len(points) < MIN_TARGETS:
        raise InputError(
            f"Too few calibration points: the eyes were seen at {len(points)}, and at least {MIN_TARGETS} are needed. "
            "Record looks at 9 or 13 points across the surface, with the face in view."
        )
    if np.linalg.eigvalsh(np.cov(points.T))[0] < MIN_SPAN**2:
        raise InputError("The calibration points lie on one line, or too close together. Spread them over the surface.")
    return np.linspace(0, len(targets) - 1, min(len(targets), MAX_FRAMES)).round().astype(int).tolist()  # type: ignore[no-any-return]


def survey(
    targets: Sequence[Target],
    origins_mm: Array,
    axes: Array,
    camera_from_head: Array,
    spreads_rad: Array,
    open_eyes: Array,
) -> tuple[Looks, Array, bool]:
    """The looks, the surface's likeliest pose before fitting, and whether the picture is mirrored."""
    size_mm = targets[0].surface.size_mm
    fractions = np.array([(target.x, target.y) for target in targets])
    shares = surface.eye_shares(spreads_rad, open_eyes)
    points_mm = np.vecmat(shares, surface.points_on_surface_mm(surface.USUAL, origins_mm, axes, camera_from_head))

    # A mirrored picture shows a mirrored world, in which all the geometry holds for a mirrored surface.
    ranks = points_mm[:, 0].argsort().argsort()
    mirrored = bool(np.cov(ranks, fractions[:, 0])[0, 1] < 0)
    targets_mm = ((1, 0) + fractions * (-1, 1) if mirrored else fractions) * size_mm
    pose = surface.USUAL.copy()
    pose[[surface.SHIFT_X, surface.SHIFT_Y]] = np.median(targets_mm - points_mm, axis=0)

    look = np.r_[0, np.diff(fractions, axis=0).any(1).cumsum()]
    spreads_mm = length(shares * spreads_rad) * np.median(length(origins_mm))
    return Looks(targets_mm, look, shares, spreads_mm), pose, mirrored
