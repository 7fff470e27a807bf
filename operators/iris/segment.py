from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat

from ...models import CPU
from ...models.eye import BACKGROUND, CROP_MM_PER_PX, IRIS, LIMBUS, LOWER, SCLERA, STEEP_WEIGHTS, UPPER, WEIGHTS
from ...models.loader import Network
from ...pipeline import Missing, Operator
from ..messages import Eyes, Segments

HIDDEN_RATIO = 4  # an eye that the network is this much less sure of than the other is covered, or in glare


class Segment(Operator):
    """Runs the eye network: background, sclera or iris for each pixel, and six points for each eye."""

    model: Literal["level", "steep"] | Path = "level"
    """Built-in weights for a camera near eye level or far below it, or a file from `gazepipe train`."""
    provider: str = CPU
    """onnxruntime's execution provider."""
    min_opening_mm: NonNegativeFloat = 2.4
    """Lids closer than this are shut. The face mesh misses many blinks that this catches."""
    min_iris_mm2: NonNegativeFloat = 8
    """With less of the iris in sight, the eye is covered or in glare, and the other is used."""

    def open(self) -> None:
        self._network = Network(self.weights()[0], self.provider)

    def weights(self) -> list[Path]:
        return [{"level": WEIGHTS, "steep": STEEP_WEIGHTS}[self.model] if isinstance(self.model, str) else self.model]

    def process(self, eyes: Eyes) -> Segments | Missing:
        scores, points_px, spreads_px = self._network(eyes.crops)
        apart = [(ys[LOWER] - ys[UPPER]) * CROP_MM_PER_PX >= self.min_opening_mm for ys in points_px[..., 1].tolist()]
        irises = scores[:, IRIS] > np.maximum(scores[:, BACKGROUND], scores[:, SCLERA])
        shown = [int(np.count_nonzero(iris)) * CROP_MM_PER_PX**2 >= self.min_iris_mm2 for iris in irises]
        doubts_px = [sum(eye) for eye in spreads_px[:, LIMBUS].tolist()]
        clear = [doubt_px <= HIDDEN_RATIO * min(doubts_px) for doubt_px in doubts_px]
        left, right = map(all, zip(apart, shown, clear, eyes.open, strict=True))
        if not (left or right):
            return Missing("no_iris" if all(apart) else "blink")
        return Segments(
            eyes if eyes.open == (left, right) else replace(eyes, open=(left, right)), scores, points_px, spreads_px
        )
