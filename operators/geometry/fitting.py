"""Fits a model of where the eyes point to looks at known targets, by robust maximum a posteriori estimation.

A calibration has few targets and the model has many parameters, so every parameter has a Gaussian prior. The frames
of one look err together, so they are weighted down by Kish's design effect: however many there are, they never outweigh
the priors. Between Gauss-Newton steps, the noise and the width of the softer priors are estimated by MacKay's evidence
updates ("Bayesian interpolation", 1992). Those change the cost on the way, which scipy's solvers do not allow.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import Array, length

MAX_ITERATIONS, UNWEIGHTED_ITERATIONS = 40, 3
DIFFERENCE_STEP, TOLERANCE, STALE_JACOBIAN, MAX_STEP = 1e-5, 0.01, 0.2, 2  # in the priors' sigmas
LOOK_CORRELATION = 0.15  # between the errors of two frames of one look
PRIOR_NOISE, NOISE_SAMPLES = 0.65, 8  # in the frames' own sigmas, and counted as this many samples
SCALE_SAMPLES = 4  # the same for the width of the softer priors
DISAGREEMENT_WEIGHT = 0.6  # of half the gap between the eyes' points, against the error of their blend
OUTLIER_SIGMAS, RAYLEIGH_MEDIAN = 5, 1.18
CAUCHY_SIGMAS = 3.5


@dataclass(frozen=True)
class Fixations:
    """Holds the frames in which a person fixated known targets. Each array has a row for each frame."""

    targets_mm: Array
    numbers: Array  # counts from 0, with the same number for the frames that err together
    shares: Array  # of each eye
    sigmas_mm: Array  # the expected error
    settled: Array  # false for a frame in which the eyes had not yet arrived, or had left
    target_sigmas_mm: Array  # how far the look may have been from its target


class Prior(NamedTuple):
    mean: Array
    sigmas: Array  # 0 fixes a parameter
    soft: Array | bool = False  # which sigmas are only a guess, so that the data may widen them together


@dataclass(frozen=True)
class Fit:
    parameters: Array
    noise: float  # of a frame along each axis, in the frames' own sigmas


def fit_fixations(predict: Callable[[Array], Array], prior: Prior, fixations: Fixations) -> Fit:
    """Fits `predict`, which maps (tries, 1, parameters) to each eye's point, (tries, frames, 2, 2)."""
    free = np.flatnonzero(prior.sigmas)
    basis, identity = np.eye(len(prior.mean))[free] * prior.sigmas, np.eye(len(free))
    soft = np.broadcast_to(prior.soft, prior.mean.shape)[free]
    both_open = DISAGREEMENT_WEIGHT * (fixations.shares.min(1, keepdims=True) > 0)

    def residuals_mm(deviations: Array) -> Array:
        """Returns the error of the eyes' blend and their disagreement, as (tries, frames, 4)."""
        each_mm = predict((prior.mean + deviations @ basis)[:, None]) - fixations.targets_mm[:, None]
        blend_mm, gap_mm = (
            (fixations.shares[..., None] * each_mm).sum(-2),
            (each_mm[..., 0, :] - each_mm[..., 1, :]) / 2,
        )
        return np.concatenate([blend_mm, both_open * gap_mm], axis=-1)

    sure = fixations.target_sigmas_mm == 0
    correlations = np.where(sure, LOOK_CORRELATION, 1)
    frame_weights = 1 / (1 + correlations * (np.bincount(fixations.numbers)[fixations.numbers] - 1))
    deviation, linearised_at, precisions = np.zeros(len(free)), np.full(len(free), np.inf), np.ones(len(free))
    noise, inliers = np.full(2, PRIOR_NOISE), fixations.settled.astype(float)
    for iteration in range(MAX_ITERATIONS):
        now_mm = residuals_mm(deviation[None])[0]
        if abs(deviation - linearised_at).max() > STALE_JACOBIAN:  # it costs a hundred times as much as the residuals
            jacobian_mm = (residuals_mm(deviation + DIFFERENCE_STEP * identity) - now_mm) / DIFFERENCE_STEP
            linearised_at = deviation.copy()
        sigmas_mm = np.hypot(np.outer(fixations.sigmas_mm, noise), fixations.target_sigmas_mm[:, None])
        if robust := iteration >= UNWEIGHTED_ITERATIONS:
            inliers = _inliers(length(now_mm[:, :2] / sigmas_mm), fixations.settled)
        weights = frame_weights * inliers
        whitening = np.tile(np.sqrt(weights)[:, None] / sigmas_mm, 2)
        residuals, jacobian = now_mm * whitening, (jacobian_mm * whitening).reshape(len(free), -1)
        covariance = np.linalg.inv(jacobian @ jacobian.T + np.diag(precisions))
        step = -covariance @ (jacobian @ residuals.ravel() + precisions * deviation)
        deviation += step / max(1, abs(step).max() / MAX_STEP)  # far from the answer the linear step overshoots
        if robust:
            # Fitting uses up some of the samples, so the rest must speak for the noise.
            used = ((covariance @ jacobian) * jacobian).sum(0).reshape(residuals.shape)[sure, :2].sum(0)
            energy = (residuals[sure, :2] ** 2).sum(0) * noise**2 + NOISE_SAMPLES * PRIOR_NOISE**2
            noise = np.sqrt(energy / (np.maximum(weights[sure].sum() - used, 0) + NOISE_SAMPLES))
            determined, energy_in_prior = (
                (1 - precisions * covariance.diagonal())[soft].sum(),
                deviation[soft] @ deviation[soft],
            )
            precisions[soft] = min(1, (determined + SCALE_SAMPLES) / (energy_in_prior + SCALE_SAMPLES))
            if iteration > UNWEIGHTED_ITERATIONS + 1 and abs(step).max() < TOLERANCE:
                break
    return Fit(prior.mean + deviation @ basis, float(np.sqrt(np.mean(noise**2))))


def _inliers(distances: Array, settled: Array) -> Array:
    """Returns a weight near 0 for a frame whose residual is far above most, as when the person looked elsewhere."""
    limit = OUTLIER_SIGMAS * max(np.median(distances[settled]) / RAYLEIGH_MEDIAN, 0.7)
    return np.asarray(1 / (1 + (distances / limit) ** 4) ** 2)


def most_probable(residuals: Callable[[Array], Array], prior: Prior) -> Array:
    """Fits a model with no targets. `residuals` maps (tries, parameters) to (tries, any), in standard deviations."""
    deviation, identity = np.zeros(len(prior.mean)), np.eye(len(prior.mean))
    for _ in range(MAX_ITERATIONS):
        tries = residuals(prior.mean + prior.sigmas * (deviation + np.r_[[0 * deviation], DIFFERENCE_STEP * identity]))
        tries = tries / np.sqrt(1 + (tries[0] / CAUCHY_SIGMAS) ** 2)
        jacobian = (tries[1:] - tries[0]) / DIFFERENCE_STEP
        step = np.linalg.solve(jacobian @ jacobian.T + identity, -jacobian @ tries[0] - deviation)
        deviation += step / max(1, abs(step).max() / MAX_STEP)
        if abs(step).max() < TOLERANCE:
            break
    return np.asarray(prior.mean + prior.sigmas * deviation)
