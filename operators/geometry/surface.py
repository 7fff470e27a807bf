"""From the eyes' optical axes to points on a flat surface.

Every function takes any number of leading axes, so that a fit can try many parameters on many frames at once.
"""

import math

import numpy as np

from . import Array

# The surface's parameters, in the order of their vector.
TILT, PAN, ROLL, SHIFT_X, SHIFT_Y, SHIFT_Z, KAPPA_IN, KAPPA_UP, KAPPA_SKEW_X, KAPPA_SKEW_Y = range(10)
TURN, SHIFT = slice(TILT, ROLL + 1), slice(SHIFT_X, SHIFT_Z + 1)
# The usual set-up has the camera in the surface's plane, looking straight out of it.
PRIOR_MEAN = np.array([0, 0, 0, 0, 0, 0, np.radians(5), np.radians(1.5), 0, 0])
PRIOR_SIGMAS = np.r_[np.radians([10, 6, 3]), 400, 400, 25, np.radians([1.5, 1.5, 1.5, 1.5])]
ARMS_LENGTH_MM, CAMERA_ABOVE_MM = 600, 12
GRAZING = 0.05  # the sine of the flattest angle at which a ray still meets the surface
FACING = np.array([-1.0, 1, -1])  # the camera looks at the person, who looks at the surface
OUTWARD = np.array([1.0, -1])  # along the head's x, for each eye


def surface_from_camera(pose: Array) -> Array:
    (cos_x, cos_y, cos_z), (sin_x, sin_y, sin_z) = (
        np.moveaxis(part(pose[..., :3]), -1, 0) for part in (np.cos, np.sin)
    )
    rows = [
        [cos_y * cos_z, -cos_y * sin_z, sin_y],
        [cos_x * sin_z + sin_x * sin_y * cos_z, cos_x * cos_z - sin_x * sin_y * sin_z, -sin_x * cos_y],
        [sin_x * sin_z - cos_x * sin_y * cos_z, sin_x * cos_z + cos_x * sin_y * sin_z, cos_x * cos_y],
    ]
    return np.asarray(np.moveaxis(np.array(rows), (0, 1), (-2, -1)) * FACING)


def kappa_in_head(pose: Array) -> Array:
    """Returns each eye's small step from its optical axis to its visual axis: toward the nose and up."""
    steps = np.zeros((*pose.shape[:-1], 2, 3))
    steps[..., 0] = pose[..., KAPPA_SKEW_X, None] - OUTWARD * pose[..., KAPPA_IN, None]
    steps[..., 1] = OUTWARD * pose[..., KAPPA_SKEW_Y, None] - pose[..., KAPPA_UP, None]
    return steps


def visual_axes(axes: Array, camera_from_head: Array, kappa: Array) -> Array:
    """Returns the visual axes, not of unit length. Kappa turns with the eye by Listing's law."""
    steps, halfway = kappa @ camera_from_head.mT, axes - camera_from_head[..., None, :, 2]
    return np.asarray(axes + steps - halfway * (2 * np.vecdot(steps, axes) / np.vecdot(halfway, halfway))[..., None])


def hit_surface(origins_mm: Array, directions: Array) -> Array:
    """Intersects rays with the surface, in its frame. A ray that leads away from it lands far off it."""
    reach = -origins_mm[..., 2:] / np.maximum(directions[..., 2:], GRAZING)
    return np.asarray(origins_mm[..., :2] + directions[..., :2] * reach)


def points_on_surface_mm(pose: Array, origins_mm: Array, axes: Array, camera_from_head: Array) -> Array:
    turn = surface_from_camera(pose).mT
    directions = visual_axes(axes, camera_from_head, kappa_in_head(pose)) @ turn
    return hit_surface(origins_mm @ turn + pose[..., None, SHIFT], directions)


def eye_shares(sigmas: Array, open_eyes: Array) -> Array:
    """Returns how much each eye counts in the point that both give."""
    weights = open_eyes / sigmas**2
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def square_to(direction: Array, roll: float = 0) -> tuple[float, float]:
    """Returns the tilt and pan of a surface with that roll, which a direction meets head-on."""
    x, y, z = (surface_from_camera(np.array([0, 0, roll])) @ direction).tolist()
    return math.atan2(y, math.hypot(x, z)), math.atan2(-x, z)


def facing(eyes_mm: Array, direction: Array, roll: float = 0) -> tuple[Array, Array]:
    """Returns the mean and sigmas of the prior for a surface that could be anywhere: square to the gaze."""
    pose, sigmas = PRIOR_MEAN.copy(), PRIOR_SIGMAS.copy()
    pose[TURN] = *square_to(direction, roll), roll
    pose[SHIFT] = (0, 0, -ARMS_LENGTH_MM) - surface_from_camera(pose) @ eyes_mm
    sigmas[TURN], sigmas[SHIFT] = np.radians([30, 30, 15]), 1000
    return pose, sigmas


def head_angles_deg(surface_from_head: Array) -> tuple[float, float, float]:
    """Returns the yaw to the person's right, the pitch upward, and the roll to their right."""
    (_, _, back_x), (left_y, down_y, back_y), (_, _, back_z) = surface_from_head.tolist()
    angles = math.atan2(-back_x, -back_z), math.atan2(back_y, math.hypot(back_x, back_z)), math.atan2(-left_y, down_y)
    return math.degrees(angles[0]), math.degrees(angles[1]), math.degrees(angles[2])
