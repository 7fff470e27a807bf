"""What the operators that learn from targets share: checking the targets, and a first guess at the surface."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...pipeline import InputError
from ..geometry import Array, length, surface
from ..geometry.eyeball import COARSENESS_EXPONENT, LIMBUS_DEPTH_MM, coarseness
from ..geometry.fitting import Fixations, Prior, fit_fixations
from ..geometry.orientation import find_orientation
from ..messages import Surface, Target

MIN_TARGETS = 4
MIN_SPAN = 0.05  # the targets' spread across their narrowest direction, as a share of the surface
SAME_PLACE = 0.08  # of the surface's diagonal
UNSETTLED_SIGMAS = 2
HEAD_SHARE = 0.8  # of the head's usual turn from the camera, which is put down to the camera's tilt
MAX_FRAMES = 240  # more frames of the same looks add time, not accuracy


def surfaces_of(targets: Sequence[Target]) -> list[Surface]:
    """Returns the targets' surfaces, with the one beside the camera first."""
    return sorted(dict.fromkeys(target.surface for target in targets), key=lambda each: not each.beside_camera)


def choose_frames(targets: Sequence[Target], on: Surface | None = None) -> list[int]:
    """Chooses the frames to fit one surface to, by default the first, and refuses targets that cannot fix it."""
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


def initial_guess(
    targets: Sequence[Target],
    origins_mm: Array,
    axes: Array,
    camera_from_head: Array,
    sigmas_rad: Array,
    open_eyes: Array,
) -> tuple[Fixations, Array, Array, bool]:
    """Returns the fixations, the mean and sigmas of the surface pose's prior, and whether the picture is mirrored.

    The prior's roll is the quarter turn at which the camera is mounted.
    """
    screen, fractions = targets[0].surface, np.array([(target.x, target.y) for target in targets])
    shares = surface.eye_shares(sigmas_rad, open_eyes)

    def guess(roll: float) -> tuple[Array, Array, Array]:
        if screen.beside_camera:
            pose, sigmas = surface.PRIOR_MEAN.copy(), surface.PRIOR_SIGMAS.copy()
            # People face what they look at, which hints at how the camera is turned against it.
            tilt, pan = surface.square_to(-camera_from_head[..., 2].mean(0), roll)
            pose[surface.TURN] += HEAD_SHARE * tilt, HEAD_SHARE * pan, roll
            sigmas[surface.TURN] /= coarseness(sigmas_rad[open_eyes] * LIMBUS_DEPTH_MM) ** COARSENESS_EXPONENT
        else:
            pose, sigmas = surface.facing(np.vecmat(shares, origins_mm).mean(0), np.vecmat(shares, axes).mean(0), roll)
        return pose, sigmas, np.vecmat(shares, surface.points_on_surface_mm(pose, origins_mm, axes, camera_from_head))

    pose, pose_sigmas, points_mm = guess(0)
    rolls_deg = [surface.head_angles_deg(each)[2] for each in surface.surface_from_camera(pose) @ camera_from_head]
    quarters, mirrored = find_orientation(fractions, points_mm, np.array(rolls_deg))
    if quarters:
        pose, pose_sigmas, points_mm = guess(quarters * np.pi / 2)

    # A mirrored picture shows a mirrored world, in which all the geometry holds for a mirrored surface.
    targets_mm = ((1, 0) + fractions * (-1, 1) if mirrored else fractions) * screen.size_mm
    pose[[surface.SHIFT_X, surface.SHIFT_Y]] += np.median(targets_mm - points_mm, axis=0)

    sigmas_mm = length(shares * sigmas_rad) * np.median(length(origins_mm))
    return fixations_at(targets, targets_mm, points_mm, shares, sigmas_mm), pose, pose_sigmas, mirrored


def fixations_at(
    targets: Sequence[Target], targets_mm: Array, points_mm: Array, shares: Array, sigmas_mm: Array
) -> Fixations:
    """Groups frames into fixations. `points_mm` are where the eyes seem to point before calibration."""
    runs = np.r_[0, np.diff(targets_mm, axis=0).any(1).cumsum()]
    target_sigmas_mm = np.array([target.sigma_mm for target in targets])
    # A click errs by itself, even beside another. So only sure targets are grouped by place.
    look = np.unique(np.where(target_sigmas_mm > 0, -1 - runs, places_of(targets)), return_inverse=True)[1]
    # The eyes are hardest to read at the lowest targets. Taken at its word, the network would have those ignored.
    tempered_mm = np.sqrt(sigmas_mm * np.median(sigmas_mm))
    return Fixations(targets_mm, look, shares, tempered_mm, _settled(points_mm, runs, sigmas_mm), target_sigmas_mm)


def places_of(targets: Sequence[Target]) -> Array:
    """Numbers the places of the targets from 0, by leader clustering.

    A tracker errs alike at targets that are near each other, such as those along a moving dot's path.
    """
    sizes_mm = np.reshape([target.surface.size_mm for target in targets], (-1, 2))
    points = np.reshape([(target.x, target.y) for target in targets], (-1, 2)) * sizes_mm / length(sizes_mm)[:, None]
    surfaces, places = np.array([target.surface.name for target in targets]), np.full(len(targets), -1)
    while (left := places < 0).any():
        leader = left.argmax()
        places[left & (surfaces == surfaces[leader]) & (length(points - points[leader]) <= SAME_PLACE)] = (
            places.max() + 1
        )
    return places


def fit_with_surface(
    rays: Callable[[Array], tuple[Array, Array, Array]],
    prior: Prior,
    targets: Sequence[Target],
    sigmas_rad: Array,
    open_eyes: Array,
    views: Array | int = 0,
) -> Array:
    """Fits the parameters of `rays`. Kappa and the surface are solved too, and left for the mapper to find again.

    `views` numbers the camera of each row, since two cameras do not err together.
    """
    fixations, pose, pose_sigmas, _ = initial_guess(targets, *rays(prior.mean), sigmas_rad, open_eyes)
    fixations = replace(fixations, numbers=fixations.numbers + views * (fixations.numbers.max() + 1))
    count = len(prior.mean)

    def predict(tries: Array) -> Array:
        return surface.points_on_surface_mm(tries[..., count:], *rays(tries[..., :count]))

    soft = np.r_[np.broadcast_to(prior.soft, count), np.full(len(pose), False)]
    joint = Prior(np.r_[prior.mean, pose], np.r_[prior.sigmas, pose_sigmas], soft)
    return fit_fixations(predict, joint, fixations).parameters[:count]


def _settled(points_mm: Array, look: Array, sigmas_mm: Array) -> Array:
    """Tells whether each frame is near where the eyes rested in the later half of its fixation."""
    parts_mm = np.split(points_mm, np.flatnonzero(np.diff(look)) + 1)
    rests_mm = np.array([np.median(part_mm[len(part_mm) // 2 :], axis=0) for part_mm in parts_mm])
    strays = length(points_mm - rests_mm[look]) / sigmas_mm
    return np.asarray(strays <= max(UNSETTLED_SIGMAS, np.median(strays)))
