"""The eye network: a small U-Net with a head that votes for points."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..eye import CROP_SIZE_PX, OUTPUTS, POINTS
from .weights import Layer, export, restore

WIDTHS = 16, 32, 64, 96
VOTE_STRIDE_PX, VOTE_SIZE = 4, 5


def standardised(pictures: Tensor, size_px: tuple[int, int], channels: int = 3) -> Tensor:
    """Turns bytes into channels first, without their mean colour and with a like contrast."""
    height_px, width_px = size_px[::-1]
    # Flat, or onnxruntime would do this channels-last, at a tenth of the whole network's cost.
    features = pictures.permute(0, 3, 1, 2).reshape(-1, channels, height_px * width_px).float()
    features = features - features.mean(2, keepdim=True)
    return (features / (features.abs().mean((1, 2), keepdim=True) + 2)).reshape(-1, channels, height_px, width_px)


def full_precision(features: Tensor) -> torch.autocast:
    """Returns a context for the layers whose answer needs more digits than bfloat16 has."""
    return torch.autocast(features.device.type, enabled=False)


class Tally(nn.Module):
    """Averages the cells' votes for each point: a weight, an offset and a sigma. The mean is finer than any cell."""

    cells_px: Tensor

    def __init__(self, size_px: tuple[int, int], points: int) -> None:
        super().__init__()
        self._points = points
        axes = (torch.arange(0, length_px, VOTE_STRIDE_PX) for length_px in size_px)
        self.register_buffer("cells_px", torch.stack(torch.meshgrid(*axes, indexing="xy")).flatten(1).float(), False)

    def forward(self, votes: Tensor) -> tuple[Tensor, Tensor]:
        votes = votes.reshape(-1, self._points, VOTE_SIZE, self.cells_px.shape[1])
        weights = votes[:, :, :1].softmax(-1)
        points_px = (weights * (self.cells_px + VOTE_STRIDE_PX * votes[:, :, 1:3])).sum(-1)
        return points_px, (weights * votes[:, :, 3:]).sum(-1).exp()


class UNet(nn.Module):
    """Gives class scores for each pixel, then each point and its expected error in pixels."""

    def __init__(self, size_px: tuple[int, int], channels: int, points: int, mask_level: int = 0) -> None:
        super().__init__()
        self._size_px, self._channels, self._mask_level = size_px, channels, mask_level
        self.down = nn.ModuleList(nn.Sequential(Layer(a, b, 2), Layer(b, b)) for a, b in pairwise((channels, *WIDTHS)))
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(WIDTHS[mask_level:]))
        self.up = nn.ModuleList(Layer(width, width) for width in WIDTHS[mask_level:-1])
        self.classes = nn.Conv2d(WIDTHS[mask_level], 3 * 4 ** (mask_level + 1), 1)
        self.votes = nn.Conv2d(WIDTHS[1], points * VOTE_SIZE, 1)
        nn.init.normal_(self.votes.weight, std=0.01)
        self.tally = Tally(size_px, points)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.decode(self.encode(crops))

    def encode(self, crops: Tensor) -> list[Tensor]:
        """Returns the features at each level, from the finest."""
        levels = [standardised(crops, self._size_px, self._channels)]
        for down in self.down:
            levels.append(down(levels[-1]))
        return levels[1:]

    def decode(self, levels: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        levels = levels.copy()
        for level, (narrow, up) in reversed(list(enumerate(zip(self.narrow, self.up, strict=True), self._mask_level))):
            levels[level] = up(levels[level] + functional.interpolate(narrow(levels[level + 1]), scale_factor=2.0))
        with full_precision(levels[1]):
            points_px, sigmas_px = self.tally(self.votes(levels[1].float()))
        scores = functional.pixel_shuffle(self.classes(levels[self._mask_level]), 2 ** (self._mask_level + 1))
        return scores, points_px, sigmas_px


class EyeNetwork(UNet):
    def __init__(self) -> None:
        super().__init__(CROP_SIZE_PX, channels=3, points=len(POINTS))

    def save(self, path: Path) -> None:
        crops = torch.zeros(2, CROP_SIZE_PX[1], CROP_SIZE_PX[0], 3, dtype=torch.uint8)
        export(self, path, {"crops": crops}, list(OUTPUTS))

    @classmethod
    def load(cls, path: Path) -> "EyeNetwork":
        return restore(cls(), path)
