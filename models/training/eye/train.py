"""Trains the eye network from nothing, or tunes existing weights."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...eye import EYEBALL, LIMBUS
from ..losses import asgaze_loss, cross_entropy, point_loss
from ..muon import Muon, descend, rate_share
from ..network import EyeNetwork
from .dataset import Batch, LabelledEye, make_batch

BATCH_SIZE = 32
TUNING_PACE = 0.05
POINT_WEIGHTS = torch.tensor([1, 2, 0.15, 0.15, 0.3, 0.15])[:, None] / 6


class EyeTrainer:
    def __init__(
        self, eyes: list[LabelledEye], *, start: Path | None = None, plain_loss: bool = False, seed: int = 0
    ) -> None:
        self._rng = np.random.default_rng(seed)
        self._eyes, self._plain_loss = eyes, plain_loss
        self.network = (EyeNetwork.load(start) if start else EyeNetwork()).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        # Eyes without points are held to the points that the starting weights give, so that tuning keeps them.
        self._teacher = EyeNetwork.load(start) if start and not all(eye.has_points for eye in eyes) else None
        self._pace = TUNING_PACE if start else 1
        self._owners = torch.from_numpy(np.unique([eye.owner for eye in eyes], return_inverse=True)[1])
        # No picture shows just where an eyeball sits behind its lids, and calibration finds that out anyway.
        # So each eye may keep an offset of its own, and the network learns to be steady instead of guessing.
        self._offsets_mm = torch.zeros(int(self._owners.max()) + 1, 3, requires_grad=True)

    def steps(self, count: int) -> Iterator[tuple[float, float]]:
        """Trains, and yields each step's mean error in pixels for the centres of the limbus and the eyeball."""
        kernels = [weight for weight in self.network.parameters() if weight.shape[2:] == (3, 3)]
        others = [weight for weight in self.network.parameters() if weight.shape[2:] != (3, 3)]
        optimisers = {
            Muon(kernels, weight_decay=0.02): 0.012 * self._pace,
            torch.optim.AdamW(others, weight_decay=0.01, fused=True): 0.003 * self._pace,
            torch.optim.Adam([self._offsets_mm]): 0.004,
        }
        self.network.train()
        for step in range(count):
            chosen = self._rng.integers(len(self._eyes), size=BATCH_SIZE)
            batch = make_batch(self._rng, [self._eyes[index] for index in chosen])
            # An offset that all eyes shared would only move the point to the skin, where it is easier to find.
            offsets_mm = (self._offsets_mm - self._offsets_mm.mean(0))[self._owners[chosen]]
            loss, errors_px = self._loss(batch, offsets_mm, step / count)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2)
            descend(optimisers, rate_share(step, step / count))
            mean_px = errors_px.detach().norm(dim=-1).mean(0)
            yield float(mean_px[LIMBUS]), float(mean_px[EYEBALL])

    def _loss(self, batch: Batch, offsets_mm: Tensor, progress: float) -> tuple[Tensor, Tensor]:
        scores, points_px, sigmas_px = self.network(batch.crops)
        with torch.no_grad():
            unlabelled_px = self._teacher(batch.crops)[1] if self._teacher else points_px
        truth_px = torch.where(batch.points_px.isnan(), unlabelled_px, batch.points_px)
        truth_px[:, EYEBALL] += (offsets_mm[:, :, None] * batch.head_axes_px.nan_to_num()).sum(1)
        errors_px = points_px - truth_px
        points = (POINT_WEIGHTS * point_loss(errors_px, sigmas_px)).sum(
            (1, 2)
        ).mean() + 0.09 * offsets_mm.square().mean()
        if self._plain_loss:
            return points + cross_entropy(scores, batch.shares), errors_px
        return points + asgaze_loss(scores, batch.shares, batch.distances_px, progress), errors_px
