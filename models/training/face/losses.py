"""What the face network is trained for."""

import math

import torch
from torch import Tensor, nn

from ...eye import EYEBALL, LIMBUS
from ..losses import point_loss
from .dataset import FRAMES_A_PERSON, Batch

POINT_WEIGHTS = 1, 0, 0.2, 0.2, 0.3, 0.2
GAZE_WEIGHT, BIAS_WEIGHT, FACING_WEIGHT, MASK_WEIGHT = 2.5, 0.15, 12, 6


class GazeLoss(nn.Module):
    """Gives a network's loss, and its mean error of gaze in pixels.

    No picture shows just where an eyeball sits behind its lids, and calibration finds that out anyway. So an error
    that all of a person's frames share costs little, and the network learns to be steady instead of guessing.
    """

    point_weights: Tensor

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("point_weights", torch.tensor(POINT_WEIGHTS)[:, None], False)

    def forward(self, batch: Batch[Tensor], _progress: float) -> tuple[Tensor, Tensor]:
        *of_eyes, facings = self.network(batch.crops.flatten(0, 2), batch.strips.flatten(0, 1))
        scores, points_px, sigmas_px = (each.unflatten(0, batch.crops.shape[:3]) for each in of_eyes)
        errors_px = points_px - batch.points_px
        points = (self.point_weights * point_loss(errors_px, sigmas_px)).sum(-2).mean()

        gaze_sigmas_px = torch.hypot(sigmas_px[..., LIMBUS, :].detach(), sigmas_px[..., EYEBALL, :])
        gaze_px, bias_px = without_bias(errors_px[..., LIMBUS, :] - errors_px[..., EYEBALL, :], gaze_sigmas_px.detach())
        gaze = GAZE_WEIGHT * point_loss(gaze_px, gaze_sigmas_px).mean() + BIAS_WEIGHT * bias_px.abs().mean()

        facing_errors = facings.view_as(batch.facings) - batch.facings
        facing_bias = facing_errors.mean(1, keepdim=True)
        facing = (facing_errors - facing_bias).abs().mean() + 0.25 * facing_bias.abs().mean()

        loss = points + gaze + FACING_WEIGHT * facing + MASK_WEIGHT * _cross_entropy(scores, batch.shares)
        return loss, gaze_px.detach().norm(dim=-1).mean()


def without_bias(errors_px: Tensor, sigmas_px: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the errors that are left after calibration, and each person's bias. The frames are the second axis."""
    bias_px = (errors_px / sigmas_px).sum(1, keepdim=True) / (1 / sigmas_px).sum(1, keepdim=True)
    return (errors_px - bias_px) * math.sqrt(FRAMES_A_PERSON / (FRAMES_A_PERSON - 1)), bias_px


def _cross_entropy(scores: Tensor, shares: Tensor) -> Tensor:
    """Returns the mask's loss. `shares` lacks the background, which has what the sclera and the iris leave."""
    logits = scores[..., 1:, :, :].float() - scores[..., :1, :, :]
    total = torch.logaddexp(nn.functional.softplus(logits[..., 0, :, :]), logits[..., 1, :, :])
    return (total - (shares * logits).sum(-3) / 255).mean()
