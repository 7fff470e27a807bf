"""Fits a model of where the eyes point to looks at known targets: robust, and held near sensible values.

A calibration has few targets and the model has many parameters, so every parameter has a Gaussian prior and the fit
is the most probable one. scipy's solvers are not used because the noise and the outliers are estimated on the way.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from . import Array

MAX_ROUNDS, TRUSTING_ROUNDS = 30, 3
STEP_SIZE, SETTLED_STEP, STALE_SLOPES = 1e-5, 0.02, 0.3  # in the priors' spreads
SHARED_ERROR = 0.15  # the share of a frame's error variance that the whole look has in common
USUAL_NOISE, USUAL_NOISE_WEIGHT = 0.65, 8  # in the frames' own spreads, and counted as this many samples
DISAGREEMENT_WEIGHT = 0.3  # of half the gap between the eyes' points, against the error of their blend
OUTLIER_SPREADS = 3.5
CAUTION = 3  # with doubtful targets, mere agreement among frames would otherwise decide the fit


@dataclass(frozen=True)
class Looks:
    """One row a frame."""

    targets_mm: Array
    look: Array  # counts from 0, with the same number for consecutive frames with the same target
    shares: Array  # of each eye
    spreads_mm: Array  # the expected error
    settled: Array  # false for a frame in which the eyes had not yet arrived, or had left
    doubts_mm: Array  # how far the look may have been from its target

    @cached_property
    def starts(self) -> Array:
        """The first row of each look."""
        return np.flatnonzero(np.diff(self.look, prepend=-1))


@dataclass(frozen=True)
class Fit:
    parameters: Array
    noise: Array  # along x and y, in the frames' own spreads
    trust: Array  # for each frame, from 0 to 1


def fit_looks(predict: Callable[[Array], Array], usual: Array, spreads: Array, looks: Looks) -> Fit:
    """`predict` maps (tries, 1, parameters) to each eye's point, (tries, frames, 2, 2). A spread of 0 fixes a value."""
    free = np.flatnonzero(spreads)
    basis = np.eye(len(usual))[free] * spreads
    both_open = DISAGREEMENT_WEIGHT * (looks.shares.min(1, keepdims=True) > 0)

    # A doubtful target adds an error that its whole look shares. It does not part the eyes, though.
    sure = looks.doubts_mm == 0
    own_mm = looks.spreads_mm * np.where(sure, 1, CAUTION)
    blend_mm = np.hypot(own_mm, looks.doubts_mm / USUAL_NOISE)
    blend_shared = 1 - (1 - SHARED_ERROR) * (own_mm / blend_mm) ** 2
    spreads_mm = np.stack([blend_mm, own_mm], axis=1).repeat(2, axis=1)

    def misses(deviations: Array) -> Array:
        """(tries, frames, 4): the blend's miss and the eyes' disagreement, in spreads."""
        each_mm = predict((usual + deviations @ basis)[:, None]) - looks.targets_mm[:, None]
        blend_mm, gap_mm = (looks.shares[..., None] * each_mm).sum(-2), (each_mm[..., 0, :] - each_mm[..., 1, :]) / 2
        return np.asarray(np.concatenate([blend_mm, both_open * gap_mm], axis=-1) / spreads_mm)

    identity, sloped_at = np.eye(len(free)), np.full(len(free), np.inf)
    deviation, noise, trust = np.zeros(len(free)), np.full(2, USUAL_NOISE), looks.settled.astype(float)
    for round_number in range(MAX_ROUNDS):
        now = misses(deviation[None])
        if abs(deviation - sloped_at).max() > STALE_SLOPES:  # they cost a hundred times as much as the misses
            sloped_at, slopes = deviation.copy(), (misses(deviation + STEP_SIZE * identity) - now) / STEP_SIZE
        if round_number >= TRUSTING_ROUNDS:
            trust = _trust(now[0, :, :2], noise, looks.settled)
        tries = np.concatenate([now, slopes - _flattery(now[0], slopes, spreads_mm, trust, looks)])
        blends = _whiten(tries[..., :2] / noise, trust, looks, blend_shared)
        whitened = np.concatenate([blends, _whiten(tries[..., 2:] / noise, trust, looks, SHARED_ERROR)], axis=-1)
        residuals, jacobian = whitened[0], whitened[1:]
        flat = jacobian.reshape(len(free), -1)
        covariance = np.linalg.inv(flat @ flat.T + identity)
        step = -covariance @ (flat @ residuals.ravel() + deviation)
        deviation += step / max(1, abs(step).max() / 2)  # far from the answer the linear step overshoots
        if round_number >= TRUSTING_ROUNDS:
            # Fitting uses up some of the samples, so the rest must speak for the noise.
            used = ((covariance @ flat) * flat).sum(0).reshape(residuals.shape)[sure, :2].sum(0)
            energy = (residuals[sure, :2] ** 2).sum(0) * noise**2 + USUAL_NOISE_WEIGHT * USUAL_NOISE**2
            noise = np.sqrt(energy / (np.maximum(trust[sure].sum() - used, 0) + USUAL_NOISE_WEIGHT))
            if round_number > TRUSTING_ROUNDS + 1 and abs(step).max() < SETTLED_STEP:
                break
    return Fit(usual + deviation @ basis, noise, trust)


def _trust(misses: Array, noise: Array, settled: Array) -> Array:
    """Low for a frame that misses by far more than most, as when the person looked elsewhere."""
    distances = np.sqrt(((misses / noise) ** 2).sum(1))
    scale = OUTLIER_SPREADS * np.clip(np.median(distances[settled]) / 1.18, 0.7, None)
    return np.asarray(1 / (1 + (distances / scale) ** 4) ** 2)


def _flattery(misses: Array, slopes: Array, spreads_mm: Array, trust: Array, looks: Looks) -> Array:
    """The part of the slopes that comes from shrinking all points toward their middle, and the noise with them.

    That looks like a better fit within each look. Where the targets are doubtful, it would outweigh them.
    """
    points_mm = misses[:, :2] * spreads_mm[:, :2] + looks.targets_mm
    points_mm -= trust @ points_mm / trust.sum()
    weighted_mm = points_mm * trust[:, None]
    gains = np.einsum("pfa,fa->pa", slopes[..., :2], spreads_mm[:, :2] * weighted_mm) / (weighted_mm * points_mm).sum(0)
    starts = looks.starts
    misses_mm, totals = misses * spreads_mm, np.add.reduceat(trust, starts) + 1e-12
    misses_mm[:, :2] -= (np.add.reduceat(misses_mm[:, :2] * trust[:, None], starts) / totals[:, None])[looks.look]
    return np.asarray(np.tile(gains, 2)[:, None] * (misses_mm / spreads_mm))


def _whiten(misses: Array, trust: Array, looks: Looks, shared: Array | float) -> Array:
    """Frames of one look err together, so a long look counts for less than its number of frames."""
    starts, look = looks.starts, looks.look
    within_look = trust / (np.maximum.reduceat(trust, starts)[look] + 1e-12)  # a wrong look is wrong as a whole
    scale, common = np.sqrt(trust / (1 - shared)), np.sqrt(within_look * shared / (1 - shared))
    strengths = np.add.reduceat(common**2, starts) + 1e-9
    discounts = (1 - 1 / np.sqrt(1 + strengths)) / strengths
    scaled = misses * scale[:, None]
    sums = np.add.reduceat(scaled * common[:, None], starts, axis=-2) * discounts[:, None]
    return np.asarray(scaled - common[:, None] * sums[..., look, :])


def most_probable(misses: Callable[[Array], Array], usual: Array, spreads: Array) -> Array:
    """For a model with no targets. `misses` maps (tries, parameters) to (tries, any), in standard deviations."""
    deviation, identity = np.zeros(len(usual)), np.eye(len(usual))
    for _ in range(MAX_ROUNDS):
        tries = misses(usual + spreads * (deviation + np.r_[[0 * deviation], STEP_SIZE * identity]))
        tries = tries / np.sqrt(1 + (tries[0] / OUTLIER_SPREADS) ** 2)
        jacobian = (tries[1:] - tries[0]) / STEP_SIZE
        step = np.linalg.solve(jacobian @ jacobian.T + identity, -jacobian @ tries[0] - deviation)
        deviation += step / max(1, abs(step).max() / 2)
        if abs(step).max() < SETTLED_STEP:
            break
    return np.asarray(usual + spreads * deviation)
