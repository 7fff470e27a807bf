import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import NonNegativeFloat

from ...models import CPU
from ...models.eye import (
    BACKGROUND,
    CROP_MM_PER_PX,
    IRIS,
    LIMBUS,
    LOWER,
    SCLERA,
    STEADY_WEIGHTS,
    STEEP_WEIGHTS,
    UPPER,
    WEIGHTS,
)
from ...models.iris import IRIS_WEIGHTS
from ...models.loader import Network
from ...pipeline import Missing, Operator
from ..geometry import Array
from ..geometry.head import Head
from ..messages import Eyes, Segments
from .close_up import close_ups

BUILT_IN = {
    "steady": [STEADY_WEIGHTS],
    "level": [WEIGHTS],
    "steep": [STEEP_WEIGHTS],
    "large": [STEEP_WEIGHTS, IRIS_WEIGHTS],
}
HIDDEN_RATIO = 4  # an eye that the network is this much less sure of than the other is covered, or in glare


class Segment(Operator):
    """Runs the eye network: background, sclera or iris for each pixel, and six points for each eye."""

    model: Literal["steady", "level", "steep", "large"] | Path = "steady"
    """Built-in weights, or a file from `gazepipe train`. `steady` is also told of the head's turn. `level` and `steep`
    are for a camera near eye level and far below it, and `large` is `steep` with a closer look at any large iris."""
    provider: str = CPU
    """onnxruntime's execution provider."""
    min_opening_mm: NonNegativeFloat = 2.4
    """Lids closer than this are shut. The face mesh misses many blinks that this catches."""
    min_iris_mm2: NonNegativeFloat = 8
    """With less of the iris in sight, the eye is covered or in glare, and the other is used."""

    built_in_weights: ClassVar[Sequence[Mapping[str, Any]]] = [{"model": name} for name in BUILT_IN]

    def open(self) -> None:
        self._network, *others = (Network(path, self.provider) for path in self.weights())
        self._iris_network = next(iter(others), None)
        self._steady = "facings" in self._network.inputs
        if isinstance(self.model, Path):
            self._network.check_like(STEADY_WEIGHTS if self._steady else WEIGHTS, counts=(2,))

    def weights(self) -> list[Path]:
        return BUILT_IN[self.model] if isinstance(self.model, str) else [self.model]

    def process(self, eyes: Eyes) -> Segments | Missing:
        inputs = (eyes.crops, facings(eyes.head)) if self._steady else (eyes.crops,)
        scores, points_px, sigmas_px = self._network(*inputs)
        # A head that is turned from the camera shows its eyes foreshortened.
        _, nod, slant = eyes.head.view_from_head[:, 2].tolist()
        min_opening_px = self.min_opening_mm * math.sqrt(1 - nod**2) / CROP_MM_PER_PX
        apart = [ys[LOWER] - ys[UPPER] >= min_opening_px for ys in points_px[..., 1].tolist()]
        irises = scores[:, IRIS] > np.maximum(scores[:, BACKGROUND], scores[:, SCLERA])
        shown = [int(np.count_nonzero(iris)) * CROP_MM_PER_PX**2 >= self.min_iris_mm2 * slant for iris in irises]
        totals_px = [sum(eye) for eye in sigmas_px[:, LIMBUS].tolist()]
        clear = [total_px <= HIDDEN_RATIO * min(totals_px) for total_px in totals_px]
        left, right = map(all, zip(apart, shown, clear, eyes.open, strict=True))
        if not (left or right):
            return Missing("no_iris" if all(apart) else "blink")
        closer = close_ups(self._iris_network, eyes, points_px[:, LIMBUS]) if self._iris_network else None
        if closer:
            points_px[:, LIMBUS] = closer.outlines_px[:, 0]
        return Segments(
            eyes if eyes.open == (left, right) else replace(eyes, open=(left, right)),
            scores,
            points_px,
            sigmas_px,
            self._steady,
            closer,
        )


def facings(head: Head) -> Array:
    """Returns the x and y of the direction in which the head faces, in the axes of each eye's crop."""
    (across_x, _, back_x), (across_y, _, back_y), _ = head.view_from_head.tolist()
    facing = -complex(back_x, back_y) * complex(across_x, -across_y) / abs(complex(across_x, across_y))
    return np.array([[facing.real, facing.imag], [-facing.real, facing.imag]], "f4")
