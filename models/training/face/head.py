"""The head network, which follows a face from its strip, and its loss."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...strip import FACING, STRIP_EYES_PX, STRIP_SIZE_PX
from ..losses import point_loss, without_bias
from ..network import full_precision, standardised
from ..weights import Layer, export
from .dataset import StripBatch

LAYERS = (3, 16, 2), (16, 32, 2), (32, 32, 1), (32, 48, 2), (48, 48, 1), (48, 64, 2)  # channels in and out, and stride
CELLS, HIDDEN = 12, 128
# For each number of a pose: its usual value, how far it strays, and its weight in the loss.
MEANS = *STRIP_EYES_PX.tolist(), 36, 0, 0, 0, 5, 5, 37
SCALES = 2, 2, 2, 2, 0.25, 0.25, 1.5, 1.5, 2
WEIGHTS = 1, 1, 0.7, 0.7, 2, 2, 0.3, 0.3, 1
BIAS_WEIGHT = 0.3


class HeadNetwork(nn.Module):
    """Gives a pose for each strip, and the sigma of each of its numbers."""

    means: Tensor
    scales: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(Layer(*each) for each in LAYERS), nn.Flatten())
        self.hidden = nn.Linear(LAYERS[-1][1] * CELLS, HIDDEN)
        self.pose, self.sigmas = nn.Linear(HIDDEN, len(MEANS)), nn.Linear(HIDDEN, len(MEANS))
        self.register_buffer("means", torch.tensor(MEANS), False)
        self.register_buffer("scales", torch.tensor(SCALES), False)

    def forward(self, strips: Tensor) -> tuple[Tensor, Tensor]:
        features = self.layers(standardised(strips, STRIP_SIZE_PX))
        with full_precision(features):
            hidden = functional.relu(self.hidden(features.float()))
            return self.means + self.scales * self.pose(hidden), self.scales * self.sigmas(hidden).exp()

    def save(self, path: Path) -> None:
        export(self, path, {"strips": torch.zeros(1, *STRIP_SIZE_PX[::-1], 3, dtype=torch.uint8)}, ["poses", "sigmas"])


class PoseLoss(nn.Module):
    """Gives the network's loss, and its mean error of the head's turn in degrees.

    Tracking uses only how a pose has changed, so an error that all of a person's frames share costs little.
    """

    weights: Tensor

    def __init__(self, network: HeadNetwork) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("weights", torch.tensor(WEIGHTS), False)

    def forward(self, batch: StripBatch[Tensor], _progress: float) -> tuple[Tensor, Tensor]:
        poses, sigmas = (each.view_as(batch.poses) for each in self.network(batch.strips.flatten(0, 1)))
        (errors, biases), scales = without_bias(poses - batch.poses, sigmas), self.network.scales
        loss = (point_loss(errors / scales, sigmas / scales) + BIAS_WEIGHT * biases.abs() / scales) @ self.weights
        return loss.mean(), errors.detach()[..., FACING].abs().mean().rad2deg()
