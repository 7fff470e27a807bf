"""Fits a model of where the eyes point to looks at known targets: robust, and held near sensible values.

A calibration has few targets and the model has many parameters, so every parameter has a Gaussian prior and the fit
is the most probable one. scipy's solvers are not used because the noise and the outliers are estimated on the way.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import Array

MAX_ROUNDS, TRUSTING_ROUNDS = 30, 3
SHARED_ERROR = 0.15  # the share of a frame's error variance that the whole look has in common
USUAL_NOISE, USUAL_NOISE_WEIGHT = 0.65, 8  # in the frames' own spreads, and counted as this many samples
DISAGREEMENT_WEIGHT = 0.3  # of half the gap between the eyes' points, against the error of their blend
OUTLIER_SPREADS = 3.5


@dataclass(frozen=True)
class Looks:
    """One row a frame."""

    targets_mm: Array
    look: Array  # the same number for consecutive frames with the same target
    shares: Array  # of each eye
    spreads_mm: Array  # the expected error
    settled: Array  # false for a frame in which the eyes had not yet arrived, or had left


@dataclass(frozen=True)
class Fit:
    parameters: Array
    noise: Array  # along x and y, in the frames' own spreads
    trust: Array  # for each frame, from 0 to 1


def fit_looks(predict: Callable[[Array], Array], usual: Array, spreads: Array, looks: Looks) -> Fit:
    """`predict` maps (tries, 1, parameters) to each eye's point, (tries, frames, 2, 2). A spread of 0 fixes a value."""
    free = np.flatnonzero(spreads)
    basis = np.eye(len(usual))[free] * spreads
    members = (looks.look == np.unique(looks.look)[:, None]).astype(float)
    both_open = DISAGREEMENT_WEIGHT * (looks.shares.min(1, keepdims=True) > 0)

    def misses(deviations: Array) -> Array:
        """(tries, frames, 4): the blend's miss and the eyes' disagreement, in spreads."""
        each_mm = predict((usual + deviations @ basis)[:, None]) - looks.targets_mm[:, None]
        blend_mm, gap_mm = (looks.shares[..., None] * each_mm).sum(-2), (each_mm[..., 0, :] - each_mm[..., 1, :]) / 2
        return np.asarray(np.concatenate([blend_mm, both_open * gap_mm], axis=-1) / looks.spreads_mm[:, None])

    step_size, identity = 1e-5, np.eye(len(free))
    deviation, noise, trust = np.zeros(len(free)), np.full(2, USUAL_NOISE), looks.settled.astype(float)
    for round_number in range(MAX_ROUNDS):
        tries = misses(deviation + np.r_[np.zeros((1, len(free))), step_size * identity])
        if round_number >= TRUSTING_ROUNDS:
            trust = _trust(tries[0, :, :2], noise, looks.settled)
        whitened = _whiten(tries / np.tile(noise, 2), trust, members)
        residuals, jacobian = whitened[0], (whitened[1:] - whitened[0]) / step_size
        flat = jacobian.reshape(len(free), -1)
        covariance = np.linalg.inv(flat @ flat.T + identity)
        step = -covariance @ (flat @ residuals.ravel() + deviation)
        deviation += step / max(1, abs(step).max() / 2)  # far from the answer the linear step overshoots
        if round_number >= TRUSTING_ROUNDS:
            # Fitting uses up some of the samples, so the rest must speak for the noise.
            used = ((covariance @ flat) * flat).sum(0).reshape(residuals.shape)[:, :2].sum(0)
            energy = (residuals[:, :2] ** 2).sum(0) * noise**2 + USUAL_NOISE_WEIGHT * USUAL_NOISE**2
            noise = np.sqrt(energy / (np.maximum(trust.sum() - used, 0) + USUAL_NOISE_WEIGHT))
            if round_number > TRUSTING_ROUNDS + 1 and abs(step).max() < 0.02:
                break
    return Fit(usual + deviation @ basis, noise, trust)


def _trust(misses: Array, noise: Array, settled: Array) -> Array:
    """Low for a frame that misses by far more than most, as when the person looked elsewhere."""
    distances = np.sqrt(((misses / noise) ** 2).sum(1))
    scale = OUTLIER_SPREADS * np.clip(np.median(distances[settled]) / 1.18, 0.7, None)
    return np.asarray(1 / (1 + (distances / scale) ** 4) ** 2)


def _whiten(misses: Array, trust: Array, members: Array) -> Array:
    """Frames of one look err together, so a long look counts for less than its number of frames."""
    counts = members @ trust + 1e-9
    discount = 1 - np.sqrt((1 - SHARED_ERROR) / (1 - SHARED_ERROR + counts * SHARED_ERROR))
    shared = members.T @ ((members * trust * (discount / counts)[:, None]) @ misses)
    return np.asarray((misses - shared) * np.sqrt(trust / (1 - SHARED_ERROR))[:, None])
