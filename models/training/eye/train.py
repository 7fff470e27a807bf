"""Trains the eye network from nothing, or tunes existing weights."""

import copy
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from ...eye import EYEBALL, LIMBUS
from ..losses import asgaze_loss, cross_entropy, point_loss
from ..network import EyeNetwork
from ..trainer import Trainer
from .dataset import Batch, LabelledEye, make_batch

FRESH_PACE, TUNING_PACE = 2.4, 0.12
POINT_WEIGHTS = torch.tensor([1, 2, 0.15, 0.15, 0.3, 0.15])[:, None] / 6


def train(
    network: EyeNetwork, eyes: list[LabelledEye], steps: int, *, tune: bool, plain_loss: bool, seed: int
) -> Iterator[float]:
    """Yields each step's mean error of the limbus's centre, in pixels."""
    owners = np.unique([eye.owner for eye in eyes], return_inverse=True)[1]
    # Eyes without points are held to the points that the starting weights give, so that tuning keeps them.
    teacher = copy.deepcopy(network).requires_grad_(False) if tune and not all(eye.has_points for eye in eyes) else None
    objective = EyeLoss(network, teacher, owners.max() + 1, plain=plain_loss)
    draw = partial(make_batch, np.random.default_rng(seed), eyes, owners)
    trainer = Trainer(objective, draw, pace=TUNING_PACE if tune else FRESH_PACE)
    return (trainer.learn(step / steps) for step in range(steps))


class EyeLoss(nn.Module):
    """Gives the network's loss, and its mean error of the limbus's centre in pixels.

    No picture shows just where an eyeball sits behind its lids, and calibration finds that out anyway. So each eye may
    keep an offset of its own, and the network learns to be steady instead of guessing.
    """

    def __init__(self, network: EyeNetwork, teacher: EyeNetwork | None, owners: int, *, plain: bool) -> None:
        super().__init__()
        self.network, self.teacher, self._plain = network, teacher, plain
        self.offsets_mm = nn.Parameter(torch.zeros(owners, 3))

    def forward(self, batch: Batch, progress: float) -> tuple[Tensor, Tensor]:
        scores, points_px, sigmas_px = self.network(batch.crops)
        unlabelled_px = self.teacher(batch.crops)[1] if self.teacher else points_px.detach()
        truth_px = torch.where(batch.points_px.isnan(), unlabelled_px, batch.points_px)
        # An offset that all eyes shared would only move the point to the skin, where it is easier to find.
        offsets_mm = (self.offsets_mm - self.offsets_mm.mean(0))[batch.owners]
        truth_px[:, EYEBALL] += (offsets_mm[:, :, None] * batch.head_axes_px.nan_to_num()).sum(1)
        errors_px = points_px - truth_px
        loss = (POINT_WEIGHTS * point_loss(errors_px, sigmas_px)).sum((1, 2)).mean() + 0.09 * offsets_mm.square().mean()
        if self._plain:
            loss += cross_entropy(scores, batch.shares)
        else:
            loss += asgaze_loss(scores, batch.shares, batch.distances_px, progress)
        return loss, errors_px.detach()[:, LIMBUS].norm(dim=-1).mean()
