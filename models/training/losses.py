"""The segmentation losses of ASGaze (Cao et al., SenSys 2022, section 3.2), and a loss for points."""

import math

import torch
from torch import Tensor

from ..eye import IRIS, SCLERA

LIMBUS_WEIGHT = 20  # the paper's w
FOCUS = 2  # its gamma


def cross_entropy(scores: Tensor, truth: Tensor) -> Tensor:
    """Returns the loss of the paper's baseline."""
    return -(truth * scores.log_softmax(1)).sum(1).mean()


def asgaze_loss(scores: Tensor, truth: Tensor, distances_px: Tensor, progress: float) -> Tensor:
    """Returns the loss of equation 7. `truth` holds the share of each pixel that each class covers."""
    log_odds = scores.log_softmax(1)
    odds = log_odds.exp()
    on_limbus = (truth[:, IRIS] > 0) & (truth[:, SCLERA] > 0)
    # Equation 3 weighs by 1 - p. The distance from the true share is the same for a whole pixel,
    # and lets a pixel that the limbus crosses settle on its share.
    missing = -(((truth - odds).abs().sum(1) / 2) ** FOCUS) * (truth * log_odds).sum(1)
    missing = (missing * torch.where(on_limbus, LIMBUS_WEIGHT, 1)).mean()

    # Equation 5 is constant as printed. Each class has its own signed distance, as in Kervadec's boundary loss.
    distance = (distances_px * (odds - truth)).mean()

    class_weights = 1 / (truth.sum((0, 2, 3)) + 1) ** 2
    overlap = class_weights @ (truth * odds).sum((0, 2, 3))
    dice = 1 - 2 * overlap / (class_weights @ (truth * truth + odds * odds).sum((0, 2, 3)))
    alpha = 1 - progress / 2
    return missing + (1 - alpha) * distance + alpha * dice


def point_loss(errors_px: Tensor, sigmas_px: Tensor) -> Tensor:
    """Returns the Laplace loss, times the root of sigma so that hard eyes still teach (Seitzer et al., 2022)."""
    return (errors_px.abs() / sigmas_px + sigmas_px.log()) * sigmas_px.detach().sqrt()


def without_bias(errors: Tensor, sigmas: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the errors that are left after calibration, and each person's bias. The frames are the second axis."""
    weights, frames = 1 / sigmas.detach(), errors.shape[1]
    biases = (errors * weights).sum(1, keepdim=True) / weights.sum(1, keepdim=True)
    return (errors - biases) * math.sqrt(frames / (frames - 1)), biases
