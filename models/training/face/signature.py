"""The signature network, which tells one face from another and from its own mirror image."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...strip import EVEN, MIRROR, ODD, STRIP_SIZE_PX
from ..network import standardised
from ..weights import Layer, export
from .dataset import StripBatch

LAYERS = (3, 16, 2), (16, 32, 2), (32, 32, 1), (32, 64, 2), (64, 64, 1)  # channels in and out, and the stride
CELLS = 48
SHARPNESS, MARGIN, MEMORY = 20, 0.15, 0.6


class SignatureNetwork(nn.Module):
    """Gives a unit vector for each strip. A mirror changes the sign of its last ODD numbers, and nothing else."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(Layer(*each) for each in LAYERS), nn.Flatten(), nn.Dropout(0.15))
        self.embedding = nn.Linear(LAYERS[-1][1] * CELLS, EVEN + ODD)

    def forward(self, strips: Tensor) -> Tensor:
        return functional.normalize(self.embedding(self.layers(standardised(strips, STRIP_SIZE_PX))).float())

    def save(self, path: Path) -> None:
        export(self, path, {"strips": torch.zeros(2, *STRIP_SIZE_PX[::-1], 3, dtype=torch.uint8)}, ["signatures"])


class MatchingLoss(nn.Module):
    """Gives the loss of online instance matching (Xiao et al., 2017), with each mirror image as one more person."""

    gallery: Tensor
    signs: Tensor

    def __init__(self, network: SignatureNetwork, people: int) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("gallery", functional.normalize(torch.randn(people, EVEN + ODD)))
        self.register_buffer("signs", torch.tensor(MIRROR, dtype=torch.float32), False)

    def forward(self, batch: StripBatch[Tensor], _progress: float) -> tuple[Tensor, Tensor]:
        signatures = self.network(batch.strips.flatten(0, 1)).unflatten(0, batch.people.shape)
        signatures = torch.where(batch.mirrored[..., None], signatures * self.signs, signatures)
        people = batch.people % len(self.gallery)
        cosines = signatures.flatten(0, 1) @ torch.cat([self.gallery, self.gallery * self.signs]).T
        margins = torch.zeros_like(cosines).scatter(1, people.reshape(-1, 1), MARGIN)
        loss = functional.cross_entropy(SHARPNESS * (cosines - margins), people.flatten())
        rows = people[:, 0]
        self.gallery[rows] = functional.normalize(signatures.detach().mean(1).lerp(self.gallery[rows], MEMORY))
        return loss, loss.detach()
