"""The eye network: a small U-Net with a head that votes for points."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..eye import CROP_SIZE_PX, POINTS
from .weights import Layer, export, restore

WIDTHS = 16, 32, 64, 96
VOTE_STRIDE_PX = 4


class EyeNetwork(nn.Module):
    """Gives class scores for each pixel, then each point and its expected error in pixels."""

    cells_px: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(nn.Sequential(Layer(a, b, 2), Layer(b, b)) for a, b in pairwise((3, *WIDTHS)))
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(WIDTHS))
        self.up = nn.ModuleList(Layer(width, width) for width in WIDTHS[:-1])
        self.classes = nn.Conv2d(WIDTHS[0], 3 * 4, 1)
        self.votes = nn.Conv2d(WIDTHS[1], len(POINTS) * 5, 1)
        nn.init.normal_(self.votes.weight, std=0.01)
        axes = (torch.arange(0, size_px, VOTE_STRIDE_PX) for size_px in CROP_SIZE_PX)
        self.register_buffer("cells_px", torch.stack(torch.meshgrid(*axes, indexing="xy")).flatten(1).float(), False)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # Flat, or onnxruntime would do this channels-last, at a tenth of the whole network's cost.
        features = crops.permute(0, 3, 1, 2).reshape(-1, 3, CROP_SIZE_PX[0] * CROP_SIZE_PX[1]).float()
        features = features - features.mean(2, keepdim=True)
        features = (features / (features.abs().mean((1, 2), keepdim=True) + 2)).unflatten(2, CROP_SIZE_PX[::-1])
        levels = []
        for down in self.down:
            features = down(features)
            levels.append(features)
        for level in reversed(range(len(self.up))):
            coarse = functional.interpolate(self.narrow[level](levels[level + 1]), scale_factor=2.0)
            levels[level] = self.up[level](levels[level] + coarse)

        # Each cell votes for each point: a weight, an offset and a spread. Their mean is finer than any cell.
        votes = self.votes(levels[1]).reshape(-1, len(POINTS), 5, self.cells_px.shape[1])
        weights = votes[:, :, :1].softmax(-1)
        points_px = (weights * (self.cells_px + VOTE_STRIDE_PX * votes[:, :, 1:3])).sum(-1)
        spreads_px = (weights * votes[:, :, 3:]).sum(-1).exp()
        return functional.pixel_shuffle(self.classes(levels[0]), 2), points_px, spreads_px

    def save(self, path: Path) -> None:
        crops = torch.zeros(2, CROP_SIZE_PX[1], CROP_SIZE_PX[0], 3, dtype=torch.uint8)
        export(self, path, {"crops": crops}, ["scores", "points_px", "spreads_px"])

    @classmethod
    def load(cls, path: Path) -> "EyeNetwork":
        return restore(cls(), path)
