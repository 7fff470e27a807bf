"""The iris network: the eye network's U-Net on a close-up, whose cells vote for points all round the limbus."""

import math
from pathlib import Path

import torch
from torch import Tensor, nn

from ...iris import CLOSE_UP_SIZE_PX, IRIS_OUTPUTS
from ..losses import asgaze_loss, cross_entropy, point_loss
from ..network import UNet
from ..weights import export
from .dataset import Batch

RIM_POINTS = 6
ELLIPSE_WEIGHTS = 0.3, 0.3, 0.2, 0.5, 0.5


class IrisNetwork(UNet):
    directions: Tensor

    def __init__(self) -> None:
        super().__init__(CLOSE_UP_SIZE_PX, channels=1, points=RIM_POINTS)
        angles = torch.arange(RIM_POINTS) * 2 * math.pi / RIM_POINTS
        self.register_buffer("directions", torch.stack([angles.cos(), angles.sin()]), False)

    def forward(self, close_ups: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        scores, rim_px, sigmas_px = self.decode(self.encode(close_ups))
        # For evenly spaced points, the least-squares ellipse is their first Fourier coefficient.
        outlines_px = torch.cat([rim_px.mean(1, keepdim=True), self.directions @ rim_px * (2 / RIM_POINTS)], 1)
        return scores, outlines_px, sigmas_px.flatten(1)[:, : len(ELLIPSE_WEIGHTS)]

    def save(self, path: Path) -> None:
        close_ups = torch.zeros(2, *CLOSE_UP_SIZE_PX[::-1], 1, dtype=torch.uint8)
        export(self, path, {"close_ups": close_ups}, list(IRIS_OUTPUTS))


class IrisLoss(nn.Module):
    """Gives ASGaze's losses plus one for the outline, and the mean error of the flattening in pixels."""

    weights: Tensor

    def __init__(self, network: IrisNetwork, *, plain: bool = False) -> None:
        super().__init__()
        self.network, self._plain = network, plain
        self.register_buffer("weights", torch.tensor(ELLIPSE_WEIGHTS), False)

    def forward(self, batch: Batch[Tensor], progress: float) -> tuple[Tensor, Tensor]:
        close_ups, shares, distances_px, truth_px = (column.flatten(0, 1) for column in batch)
        scores, outlines_px, sigmas_px = self.network(close_ups)
        x, y, xx, xy, yx, yy = outlines_px.flatten(1).unbind(1)
        errors_px = torch.stack([x, y, (xx + yy) / 2, (xx - yy) / 2, (xy + yx) / 2], 1) - truth_px
        # Turning both semi-diameters gives the same ellipse, so the pair that is not turned is asked for.
        outline = (point_loss(errors_px, sigmas_px) @ self.weights + 0.1 * (xy - yx).abs()).mean()
        scores, shares = scores.float(), shares / 255
        mask = cross_entropy(scores, shares) if self._plain else asgaze_loss(scores, shares, distances_px, progress)
        return outline + mask, errors_px[:, 3:].detach().norm(dim=1).mean()
