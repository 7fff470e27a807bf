"""What the operators that learn from targets share: checking the targets, and a first guess at the surface."""

from collections.abc import Callable, Sequence

import numpy as np

from ...pipeline import InputError
from ..geometry import Array, length, surface
from ..geometry.fitting import Looks, fit_looks
from ..messages import Surface, Target

MIN_TARGETS = 4
MIN_SPAN = 0.05  # the targets' spread across their narrowest direction, as a share of the surface
UNSETTLED_SPREADS = 2
HEAD_SHARE = 0.8  # of the head's usual turn from the camera, which is put down to the camera's tilt
MAX_FRAMES = 240  # more frames of the same looks add time, not accuracy


def surfaces_of(targets: Sequence[Target]) -> list[Surface]:
    """The one beside the camera comes first."""
    return sorted(dict.fromkeys(target.surface for target in targets), key=lambda each: not each.beside_camera)


def choose_frames(targets: Sequence[Target], on: Surface | None = None) -> list[int]:
    """The frames to fit one surface to, by default the first. Refuses targets that cannot fix it."""
    surfaces = surfaces_of(targets)
    on = on or next(iter(surfaces), None)
    frames = [index for index, target in enumerate(targets) if target.surface == on]
    points = np.array(list({(targets[index].x, targets[index].y) for index in frames}))
    where = f" on '{on.name}'" if on and len(surfaces) > 1 else ""
    if len(points) < MIN_TARGETS:
        raise InputError(
            f"Too few calibration points{where}: the eyes were seen at {len(points)}, and {MIN_TARGETS} are needed. "
            "Record looks at the four corners or, better, at 9 or 13 points, with both eyes in view."
        )
    if np.linalg.eigvalsh(np.cov(points.T))[0] < MIN_SPAN**2:
        raise InputError(f"The calibration points{where} lie on one line, or too close. Spread them over the surface.")
    return [frames[round(place)] for place in np.linspace(0, len(frames) - 1, min(len(frames), MAX_FRAMES))]


def survey(
    targets: Sequence[Target],
    origins_mm: Array,
    axes: Array,
    camera_from_head: Array,
    spreads_rad: Array,
    open_eyes: Array,
) -> tuple[Looks, Array, Array, bool]:
    """The looks, the surface's likeliest pose before fitting and its spreads, and whether the picture is mirrored."""
    screen, fractions = targets[0].surface, np.array([(target.x, target.y) for target in targets])
    shares = surface.eye_shares(spreads_rad, open_eyes)
    pose, pose_spreads = surface.USUAL.copy(), surface.SPREADS
    if screen.beside_camera:
        # People face what they look at, which hints at how the camera is turned against it.
        turn = np.array(surface.square_to(-camera_from_head[..., 2].mean(0)))
        pose[[surface.TILT, surface.PAN]] += HEAD_SHARE * turn
    else:
        pose, pose_spreads = surface.facing(np.vecmat(shares, origins_mm).mean(0), np.vecmat(shares, axes).mean(0))
    points_mm = np.vecmat(shares, surface.points_on_surface_mm(pose, origins_mm, axes, camera_from_head))

    # A mirrored picture shows a mirrored world, in which all the geometry holds for a mirrored surface.
    mirrored = bool(np.cov(points_mm[:, 0].argsort().argsort(), fractions[:, 0])[0, 1] < 0)
    targets_mm = ((1, 0) + fractions * (-1, 1) if mirrored else fractions) * screen.size_mm
    pose[[surface.SHIFT_X, surface.SHIFT_Y]] += np.median(targets_mm - points_mm, axis=0)

    spreads_mm = length(shares * spreads_rad) * np.median(length(origins_mm))
    return looks_at(targets, targets_mm, points_mm, shares, spreads_mm), pose, pose_spreads, mirrored


def looks_at(targets: Sequence[Target], targets_mm: Array, points_mm: Array, shares: Array, spreads_mm: Array) -> Looks:
    """`points_mm` are where the eyes seem to point before calibration."""
    look = np.r_[0, np.diff(targets_mm, axis=0).any(1).cumsum()]
    doubts_mm = np.array([target.spread_mm for target in targets])
    return Looks(targets_mm, look, shares, spreads_mm, _settled(points_mm, look, spreads_mm), doubts_mm)


def fit_with_surface(
    rays: Callable[[Array], tuple[Array, Array, Array]],
    usual: Array,
    spreads: Array,
    targets: Sequence[Target],
    spreads_rad: Array,
    open_eyes: Array,
) -> Array:
    """Fits the parameters of `rays`. Kappa and the surface are solved too, and left for the mapper to find again."""
    looks, pose, pose_spreads, _ = survey(targets, *rays(usual), spreads_rad, open_eyes)
    count = len(usual)

    def predict(tries: Array) -> Array:
        return surface.points_on_surface_mm(tries[..., count:], *rays(tries[..., :count]))

    return fit_looks(predict, np.r_[usual, pose], np.r_[spreads, pose_spreads], looks).parameters[:count]


def _settled(points_mm: Array, look: Array, spreads_mm: Array) -> Array:
    """Whether each frame is near where the eyes rested in the later half of its look. That needs no calibration."""
    parts_mm = np.split(points_mm, np.flatnonzero(np.diff(look)) + 1)
    rests_mm = np.array([np.median(part_mm[len(part_mm) // 2 :], axis=0) for part_mm in parts_mm])
    strays = length(points_mm - rests_mm[look]) / spreads_mm
    return np.asarray(strays <= max(UNSETTLED_SPREADS, np.median(strays)))
