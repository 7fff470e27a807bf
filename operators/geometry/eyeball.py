"""From points in the picture to each eye's optical axis, for an eyeball that is fixed in the head.

The limbus's centre turns on a sphere around the eyeball's centre, so its offset across the line of sight gives the
axis. The eyeball's centre is hidden and is the main source of error. The network's estimate of it is corrected by a
linear blend of other cues, which calibration learns for each person.

As in `surface`, parameters and frames may have any leading axes.
"""

import json
import math
from operator import add
from typing import Any, NamedTuple

import numpy as np

from ...models import FOLDER
from ...models.eye import EYEBALL, INNER, LIMBUS, LOWER, OUTER, UPPER
from . import Array, unit
from .camera import Lens, camera_from_view
from .head import EYEBALLS_MM, Head, project
from .surface import OUTWARD

LIMBUS_DEPTH_MM = 10.45  # from the eyeball's centre to the limbus's plane

# Each cue, in millimetres, with how large its weight may be in correcting the outward and the downward offset.
CUE_SIGMAS = {
    "limbus outward": (0.1, 0.05),
    "limbus down": (0.05, 0.15),
    "mesh outward": (0.02, 0.002),
    "mesh down": (0.002, 0.02),
    "inner corner outward": (0.15, 0.02),
    "inner corner down": (0.02, 0.15),
    "outer corner outward": (0.15, 0.02),
    "outer corner down": (0.02, 0.15),
    "upper lid down": (0.03, 0.1),
    "lower lid down": (0.03, 0.1),
    "head outward": (0.1, 0.03),
    "head down": (0.03, 0.1),
    "limbus outward squared": (0.04, 0.04),
    "limbus down squared": (0.04, 0.04),
    "limbus outward times down": (0.04, 0.04),
}
CUES, LIMBUS_CUES, MESH_CUES = len(CUE_SIGMAS), slice(0, 2), slice(2, 4)
# As they are measured, the eye's corners and the head's turn follow the gaze a little. If the head is still, that is
# all that calibration sees of them, and what it learned would be wrong once the head moves. So they get less room.
CORNER_CUES, CORNER_ROOM, HEAD_CUES, HEAD_ROOM = slice(4, 8), 0.55, slice(10, 12), 0.2
NOMINAL_SIGMA_MM = 0.35  # of the limbus's offset, with a 720p camera at arm's length
COARSENESS_EXPONENT = 1.5  # the power of the coarseness by which the geometry's priors narrow
# The parameters: the logarithms of corrections to the focal length and the head's size, the offset of the eyeballs'
# centres, the cues' weights, and how the two eyes' weights differ.
LOG_ZOOM, LOG_SIZE = 0, 1
OFFSETS, WEIGHTS, DIFFERENCES = slice(2, 6), slice(6, 6 + 2 * CUES), slice(6 + 2 * CUES, 6 + 4 * CUES)
_weight_sigmas = np.array(list(CUE_SIGMAS.values()))
_weight_sigmas[CORNER_CUES] *= CORNER_ROOM
_weight_sigmas[HEAD_CUES] *= HEAD_ROOM
PRIOR_SIGMAS = np.r_[0.08, 0.05, [0.8] * 4, _weight_sigmas.ravel(), 0.3 * _weight_sigmas.ravel()]
SOFT = np.arange(len(PRIOR_SIGMAS)) >= WEIGHTS.start
PRIOR_FILE = FOLDER / "eye_prior.json"


class AverageEye(NamedTuple):
    """Holds the model of an average person, as one kind of network measures them."""

    parameters: Array
    cues_mm: Array

    @classmethod
    def of(cls, stored: dict[str, list[Any]]) -> "AverageEye":
        parameters = np.r_[0, 0, stored["offset_mm"] * 2, np.ravel(stored["weights"]), np.zeros(2 * CUES)]
        return cls(parameters, np.array([stored["reference_cues_mm"]] * 2))


# By `steady`. That network is trained to make these corrections itself, so its prior is none.
AVERAGE_EYES = {
    False: AverageEye.of(json.loads(PRIOR_FILE.read_text())),
    True: AverageEye(np.zeros_like(PRIOR_SIGMAS), np.zeros((2, CUES))),
}


def coarseness(sigmas_mm: Array) -> float:
    """Returns the network's sigma over its nominal one, and at least 1. It is high for a small iris."""
    return max(1.0, float(np.median(sigmas_mm)) / NOMINAL_SIGMA_MM)


def prior_sigmas(sigmas_mm: Array) -> Array:
    """Returns the prior's sigmas for a network that is this unsure.

    An unsure network pulls its answers toward the middle, which the fit must not take for a longer lens.

    So the coarser it is, the more its gain may stray, the more the mesh may count, and the firmer the geometry is.
    """
    sigmas, ratio = PRIOR_SIGMAS.copy(), coarseness(sigmas_mm)
    sigmas[[LOG_ZOOM, LOG_SIZE]] /= ratio**COARSENESS_EXPONENT
    sigmas[WEIGHTS].reshape(CUES, 2)[LIMBUS_CUES] *= ratio
    for part in (WEIGHTS, DIFFERENCES):
        sigmas[part].reshape(CUES, 2)[MESH_CUES] *= ratio**2
    return np.asarray(sigmas)


class Measurement(NamedTuple):
    """Holds what the model needs of one frame, or of a stack of them."""

    origins_mm: Array  # (2, 3) for an average head and the lens as given
    view_from_head: Array
    view_from_eye: Array  # (2, 2, 2) the directions outward and down, for each eye
    cues_mm: Array  # (2, CUES)


def measure(points_px: Array, head: Head, lens: Lens) -> Measurement:
    """Turns the eye network's points in the picture into the eyeballs' centres and the cues."""
    view_from_head = head.view_from_head
    mesh_px = project(head.picture_from_view(), EYEBALLS_MM @ view_from_head[:2].T)
    rays = lens.rays(np.concatenate([points_px, mesh_px[:, None]], axis=1))
    centres = rays[:, EYEBALL]
    distances_mm = _distance_mm(centres, head, lens) + EYEBALLS_MM @ view_from_head[2]

    roll_rad = math.atan2(view_from_head[1, 0], view_from_head[0, 0])
    x, y = math.cos(roll_rad), math.sin(roll_rad)
    view_from_eye = np.array([[[x, -y], [y, x]], [[-x, -y], [-y, x]]])
    offsets_mm = (
        rays @ camera_from_view(centres)[..., :2] @ view_from_eye * (distances_mm - LIMBUS_DEPTH_MM)[:, None, None]
    )
    heads_mm = LIMBUS_DEPTH_MM * view_from_head[:2, 2] @ view_from_eye
    cues_mm = np.array(list(map(_cues_mm, offsets_mm.tolist(), heads_mm.tolist())))
    return Measurement(centres * distances_mm[:, None], view_from_head, view_from_eye, cues_mm)


def _cues_mm(offsets_mm: list[list[float]], head_mm: list[float]) -> list[float]:
    """Returns the cues in the order of CUE_SIGMAS. In `offsets_mm` the mesh's point follows the network's."""
    outward, down = offsets_mm[LIMBUS]
    linear = [outward, down, *offsets_mm[-1], *offsets_mm[INNER], *offsets_mm[OUTER]]
    squares = [outward * outward / 4, down * down / 4, outward * down / 4]
    return [*linear, offsets_mm[UPPER][1], offsets_mm[LOWER][1], *head_mm, *squares]


def _distance_mm(centres: Array, head: Head, lens: Lens) -> float:
    """Estimates the distance from the mesh's size and from the angle between the eyes, which err independently."""
    left, right = centres.tolist()
    straightness = (left[2] + right[2]) / math.hypot(*map(add, left, right))
    by_mesh_mm = math.sqrt(lens.fx * lens.fy) / head.px_per_mm / straightness
    baseline_mm = 2 * EYEBALLS_MM[0, 0] * math.hypot(*head.view_from_head[:2, 0].tolist())
    by_eyes_mm = baseline_mm / (math.dist(left, right) + 1e-9)
    return math.sqrt(by_mesh_mm * min(max(by_eyes_mm, 0.8 * by_mesh_mm), 1.25 * by_mesh_mm))


def optical_axes(parameters: Array, reference_cues_mm: Array, seen: Measurement) -> tuple[Array, Array, Array]:
    """Returns the eyeballs' centres, their optical axes, and the head's rotation, all in the camera's frame."""
    origins_mm = seen.origins_mm * stretch(parameters)[..., None, :]
    axes = np.matvec(camera_from_view(unit(origins_mm)), axes_in_view(parameters, reference_cues_mm, seen))
    return origins_mm, axes, camera_from_head(origins_mm, seen)


def camera_from_head(origins_mm: Array, seen: Measurement) -> Array:
    return np.asarray(camera_from_view(unit(origins_mm.sum(-2))) @ seen.view_from_head)


def stretch(parameters: Array) -> Array:
    """Returns what the corrections to the head's size and the focal length multiply a position by."""
    return np.asarray(np.exp(parameters[..., LOG_SIZE, None] + parameters[..., LOG_ZOOM, None] * (0, 0, 1)))


def axes_in_view(parameters: Array, reference_cues_mm: Array, seen: Measurement) -> Array:
    """Returns each optical axis, in the view that runs through its own eyeball."""
    leading = parameters.shape[:-1]
    weights, differences = (parameters[..., part].reshape(*leading, 1, CUES, 2) for part in (WEIGHTS, DIFFERENCES))
    blend_mm = np.matvec((weights + OUTWARD[:, None, None] * differences).mT, seen.cues_mm - reference_cues_mm)
    offsets_mm = seen.cues_mm[..., :2] + parameters[..., OFFSETS].reshape(*leading, 2, 2) + blend_mm
    across = np.matvec(seen.view_from_eye, offsets_mm / LIMBUS_DEPTH_MM)
    toward = -np.sqrt(np.maximum(1 - np.vecdot(across, across), 0.05))
    return unit(np.concatenate([across, toward[..., None]], axis=-1))
