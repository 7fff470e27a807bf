"""Trains the eye network from nothing, or tunes existing weights."""

import copy
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from ..eye import EYEBALL, LIMBUS
from .dataset import Augmented, Batch, LabelledEye, echoed
from .losses import asgaze_loss, cross_entropy, point_loss
from .muon import Muon, descend
from .network import EyeNetwork
from .weights import best_device

BATCH_SIZE = 32
TUNING_PACE = 0.05
GPU_BATCH_SIZE, GPU_FRESH_SIZE = 768, 64
POINT_WEIGHTS = 1, 2, 0.15, 0.15, 0.3, 0.15


class Trainer:
    def __init__(
        self, eyes: list[LabelledEye], *, start: Path | None = None, plain_loss: bool = False, seed: int = 0
    ) -> None:
        self._device, self._plain_loss = best_device(), plain_loss
        self._fresh = Augmented(eyes, BATCH_SIZE if self._device.type == "cpu" else GPU_FRESH_SIZE, seed)
        self.network = EyeNetwork.load(start) if start else EyeNetwork()
        self.network.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # Eyes without points are held to the points that the starting weights give, so that tuning keeps them.
        taught = start and not all(eye.has_points for eye in eyes)
        self._teacher = copy.deepcopy(self.network) if taught else None
        self._point_weights = torch.tensor(POINT_WEIGHTS, device=self._device)[:, None] / len(POINT_WEIGHTS)
        self._pace = TUNING_PACE if start else 1
        # No picture shows just where an eyeball sits behind its lids, and calibration finds that out anyway.
        # So each eye may keep an offset of its own, and the network learns to be steady instead of guessing.
        self._offsets_mm = torch.zeros(self._fresh.owners.max() + 1, 3, device=self._device, requires_grad=True)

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
        for step, batch in enumerate(self._batches(count)):
            # An offset that all eyes shared would only move the point to the skin, where it is easier to find.
            offsets_mm = (self._offsets_mm - self._offsets_mm.mean(0))[batch.owners]
            loss, errors_px = self._loss(batch, offsets_mm, step / count)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2)
            descend(optimisers, step, count)
            mean_px = errors_px.detach().norm(dim=-1).mean(0)
            yield float(mean_px[LIMBUS]), float(mean_px[EYEBALL])

    def _batches(self, count: int) -> Iterable[Batch]:
        if self._device.type == "cpu":
            return map(self._fresh.__getitem__, range(count))
        workers = max(1, (os.cpu_count() or 1) - 2)
        fresh = DataLoader(self._fresh, None, sampler=range(count), num_workers=workers, pin_memory=True)
        return echoed(fresh, GPU_BATCH_SIZE, self._device)

    def _loss(self, batch: Batch, offsets_mm: Tensor, progress: float) -> tuple[Tensor, Tensor]:
        scores, points_px, spreads_px = self.network(batch.crops)
        with torch.no_grad():
            unlabelled_px = self._teacher(batch.crops)[1] if self._teacher else points_px
        truth_px = torch.where(batch.points_px.isnan(), unlabelled_px, batch.points_px)
        truth_px[:, EYEBALL] += (offsets_mm[:, :, None] * batch.head_axes_px.nan_to_num()).sum(1)
        errors_px = points_px - truth_px
        points = (self._point_weights * point_loss(errors_px, spreads_px)).sum((1, 2)).mean()
        points, shares = points + 0.09 * offsets_mm.square().mean(), batch.shares / 255
        if self._plain_loss:
            return points + cross_entropy(scores, shares), errors_px
        return points + asgaze_loss(scores, shares, batch.distances_px, progress), errors_px
