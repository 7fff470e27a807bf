"""Fits an ellipse to points: directly (Fitzgibbon et al., 1999), then robustly, with its uncertainty.

An ellipse is five numbers: its centre c, and the entries xx, xy and yy of the symmetric matrix S that takes it to
the unit circle, so that |S (p - c)| = 1. Unlike axes and an angle, these stay well behaved for a circle.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from . import Array, length, middle

ROUNDS, SETTLED = 5, 0.003  # a step smaller than that, over the radius, is the last
INDEPENDENT_POINTS = 25  # neighbours on a boundary err together, so more points than this add little
LEAST_NOISE, FIRST_NOISE = 0.003, 0.02  # over the radius
PLAUSIBLE_RADII = 0.45, 1.3  # over the expected one
_IDENTITY, _SHAPE = np.eye(5), np.array([[2, 3], [3, 4]])
Estimate = tuple[Array, Array]  # an ellipse and its covariance


class EllipsePrior(NamedTuple):
    """Holds what is known without the points, which matters when the lids leave only one short arc."""

    centre: Array
    centre_sigma: float
    radius: float  # the longer one, which tilting does not change
    radius_sigma: float


def shape_matrix(ellipse: Array) -> Array:
    return ellipse.take(_SHAPE, axis=-1)


def fit_ellipse(points: Array, expected: EllipsePrior, outlined: Estimate | None = None) -> Estimate | None:
    """Returns the ellipse and its covariance, or None if the points do not make a plausible one.

    `outlined` is a prior for the whole ellipse, from which the fit then starts.
    """
    points, crowding = (points - expected.centre) / expected.radius, max(1, len(points) / INDEPENDENT_POINTS)
    origin, units = np.array([*expected.centre, 0, 0, 0]), expected.radius ** np.array([1.0, 1, -1, -1, -1])
    ellipse = start = (outlined[0] - origin) / units if outlined else _direct(points)
    information = np.linalg.inv(outlined[1] / np.outer(units, units)) if outlined else np.zeros((5, 5))
    precisions = (
        expected.radius / np.array([expected.centre_sigma, expected.centre_sigma, expected.radius_sigma])
    ) ** 2
    # A row for each point, then for the centre's x and y and for the longer radius.
    jacobian, noise = np.zeros((len(points) + 3, 5)), FIRST_NOISE
    jacobian[-3, 0] = jacobian[-2, 1] = 1
    for number in range(ROUNDS):
        shape, offsets = shape_matrix(ellipse), points - ellipse[:2]
        on_circle = offsets @ shape
        radii = length(on_circle) + 1e-9
        outward = on_circle / radii[:, None]
        jacobian[:-3, :2], jacobian[:-3, 2::2] = -outward @ shape, outward * offsets
        jacobian[:-3, 3] = np.vecdot(outward, offsets[:, ::-1])
        least, _, jacobian[-1, 2:] = _eigenvalues(ellipse)
        residuals = np.concatenate([radii - 1, ellipse[:2], [least - 1]])
        weights = 1 / (noise**2 + (residuals[:-3] / 2.4) ** 2) / crowding  # Cauchy
        weighted = jacobian.T * np.concatenate([weights, precisions])
        covariance = cv2.invert(weighted @ jacobian + information + _IDENTITY)[1]
        step = -covariance @ (weighted @ residuals + information @ (ellipse - start))
        ellipse = ellipse + step
        if number and step @ step < SETTLED**2:
            break
        noise = max(1.48 * middle(abs(residuals + jacobian @ step)[:-3]), LEAST_NOISE)
    if not _plausible(ellipse):
        return None
    return ellipse * units + origin, covariance * np.outer(units, units)


def outlined_ellipse(outline: Array, sigmas: Array) -> Estimate:
    """Takes a centre and the ends of two conjugate semi-diameters, with the sigmas of models/iris.py in radii."""
    semi_diameters = outline[1:] - outline[0]
    turn, radii, _ = np.linalg.svd(semi_diameters.T)
    (xx, xy), (_, yy) = (turn / radii @ turn.T).tolist()
    x, y, size, along, diagonal = sigmas.tolist()
    steps = np.zeros((5, 5))
    steps[:2, :2] = semi_diameters * [[x], [y]]
    steps[2:, 2:] = np.array([[size, 0, size], [along, 0, -along], [0, diagonal, 0]]) * (xx + yy) / 2
    return np.array([*outline[0], xx, xy, yy]), steps.T @ steps


def longer_radius(ellipse: Array) -> float:
    return 1 / _eigenvalues(ellipse)[0]


def _direct(points: Array) -> Array:
    """Returns the direct fit, or the expected circle where that is far off."""
    centre, diameters, turn_deg = cv2.fitEllipseDirect(points.astype("f4") * 100)
    if min(diameters) > 0 and math.hypot(*centre) < 10:
        cos, sin = math.cos(math.radians(turn_deg)), math.sin(math.radians(turn_deg))
        axes = np.array([[cos, -sin], [sin, cos]])
        ellipse = np.concatenate(
            [np.divide(centre, 100), (axes * np.divide(200, diameters) @ axes.T).ravel()[[0, 1, 3]]]
        )
        if _plausible(ellipse):
            return ellipse
    return np.array([0, 0, 1, 0, 1.0])


def _eigenvalues(ellipse: Array) -> tuple[float, float, tuple[float, float, float]]:
    """Returns the eigenvalues of S, which are the inverse radii, and the gradient of the lesser."""
    xx, xy, yy = ellipse[2:].tolist()
    gap = math.hypot((xx - yy) / 2, xy, 1e-3)
    lean = (xx - yy) / (4 * gap)
    return (xx + yy) / 2 - gap, (xx + yy) / 2 + gap, (0.5 - lean, -xy / gap, 0.5 + lean)


def _plausible(ellipse: Array) -> bool:
    least, most, _ = _eigenvalues(ellipse)
    return 1 / PLAUSIBLE_RADII[1] < least and most < 1 / PLAUSIBLE_RADII[0]
