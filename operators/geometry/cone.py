"""The two circles in space whose picture is a given ellipse (Safaee-Rad et al., 1992).

Ellipses lie in the plane z = 1, as `ellipse` lays them out, and may have any leading axes.
"""

import numpy as np

from . import Array, unit
from .ellipse import shape_matrix

LIMBUS_RADIUS_MM = 5.9
OVALITY_SIGMA = 0.02  # what calibration leaves unknown of it, since the lids hide the limbus's top and bottom
SIDES = np.array([1.0, -1])[:, None]


def rounded(ellipse: Array, downward: Array, ovality: Array) -> Array:
    """Returns the quadratic form that a limbus `ovality` times wider than high would give if it were round."""
    squeeze = np.eye(2) + (1 / ovality[..., None, None] - 1) * downward[..., :, None] * downward[..., None, :]
    to_circle = shape_matrix(ellipse) @ squeeze
    return np.asarray(to_circle.mT @ to_circle)


def circles(centre: Array, form: Array) -> tuple[Array, Array]:
    """Returns the centres and normals of both unit circles that appear as (p - centre)' form (p - centre) = 1.

    Each is (..., 2, 3). The normals face the camera.
    """
    cone = np.empty((*form.shape[:-2], 3, 3))
    cone[..., :2, :2] = form
    cone[..., :2, 2] = cone[..., 2, :2] = -np.matvec(form, centre)
    cone[..., 2, 2] = -np.vecdot(cone[..., 2, :2], centre) - 1
    values, vectors = np.linalg.eigh(cone)
    low, middle, high = (values[..., index, None, None] for index in range(3))
    axis, across = vectors[..., None, :, 0], vectors[..., None, :, 2]
    axis = axis * np.sign(axis[..., 2:])
    sideways, forward = SIDES * np.sqrt((high - middle) / (high - low)), np.sqrt((middle - low) / (high - low))
    centres = (low * sideways * across + high * forward * axis) / np.sqrt(-low * high)
    return centres, -(sideways * across + forward * axis)


def normal_sigma_rad(ellipse: Array, covariance: Array) -> Array:
    """Returns the error of a circle's tilt. The axes' ratio is its cosine, so it is greatest head-on."""
    xx, xy, yy = ellipse[..., 2], ellipse[..., 3], ellipse[..., 4]
    variance = covariance[..., 2, 2] - 2 * covariance[..., 2, 4] + covariance[..., 4, 4] + 4 * covariance[..., 3, 3]
    ratio_sigma = np.hypot(np.sqrt(2 * variance) / (xx + yy), OVALITY_SIGMA)
    flattening = np.hypot(xx - yy, 2 * xy) / (xx + yy)
    return np.asarray(ratio_sigma / np.sqrt(4 * flattening + ratio_sigma))


def toward_eyeball(centres: Array, normals: Array, eyeball_ray: Array) -> Array:
    """Tells which circle leans away from the eyeball's centre, as a limbus must: 0 or 1."""
    lean = np.vecdot(normals, unit(centres) - eyeball_ray[..., None, :])
    return np.asarray(lean.argmax(-1))


def pick(pairs: Array, sides: Array) -> Array:
    return np.take_along_axis(pairs, sides[..., None, None], axis=-2)[..., 0, :]
