"""The eye network: a small U-Net with a head that votes for points."""

import copy
import warnings
from itertools import pairwise
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from ..eye import CROP_SIZE_PX, POINTS

WIDTHS = 16, 32, 64, 96
VOTE_STRIDE_PX = 4


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(self.norm(self.conv(features)))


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
        features = crops.float().permute(0, 3, 1, 2)
        features = features - features.mean((2, 3), keepdim=True)
        features = features / (features.abs().mean((1, 2, 3), keepdim=True) + 2)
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

    def folded(self) -> "EyeNetwork":
        """A copy with each normalisation folded into its convolution."""
        network = copy.deepcopy(self).eval()
        for layer in network.modules():
            if isinstance(layer, Layer) and isinstance(layer.norm, nn.BatchNorm2d):
                layer.conv, layer.norm = fuse_conv_bn_eval(layer.conv, layer.norm), nn.Identity()
        return network

    def save(self, path: Path) -> None:
        crops = torch.zeros(2, CROP_SIZE_PX[1], CROP_SIZE_PX[0], 3, dtype=torch.uint8)
        names = ["crops", "scores", "points_px", "spreads_px"]
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            # The tracing exporter keeps the weights' names, which `load` needs.
            torch.onnx.export(
                self.folded(), (crops,), path, input_names=names[:1], output_names=names[1:],
                dynamic_axes={name: {0: "eyes"} for name in names}, opset_version=17, dynamo=False,
            )  # fmt: skip

    @classmethod
    def load(cls, path: Path) -> "EyeNetwork":
        network = cls().folded()
        stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer}
        network.load_state_dict({name: torch.tensor(stored[name]) for name in network.state_dict()})
        return network
