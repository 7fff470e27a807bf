from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import NonNegativeFloat

from ...models import CPU
from ...models.eye import BACKGROUND, CROP_MM_PER_PX, IRIS, LOWER, SCLERA, UPPER, WEIGHTS
from ...models.loader import Network
from ...pipeline import Missing, Operator
from ..messages import Eyes, Segments


class Segment(Operator):
    """Runs the eye network: background, sclera or iris for each pixel, and six points for each eye."""

    model: Path | None = None
    """Weights from `gazepipe train`, in place of the built-in ones."""
    provider: str = CPU
    """onnxruntime's execution provider."""
    min_opening_mm: NonNegativeFloat = 2.4
    """Lids closer than this are shut. The face mesh misses many blinks that this catches."""
    min_iris_mm2: NonNegativeFloat = 8
    """With less of the iris in sight, the eye is covered or in glare, and the other is used."""

    def open(self) -> None:
        self._network = Network(self.model or WEIGHTS, self.provider)

    def weights(self) -> list[Path]:
        return [self.model or WEIGHTS]

    def process(self, eyes: Eyes) -> Segments | Missing:
        scores, points_px, spreads_px = self._network(eyes.crops)
        apart = (points_px[:, LOWER, 1] - points_px[:, UPPER, 1]) * CROP_MM_PER_PX >= self.min_opening_mm
        irises_px2 = (scores[:, IRIS] > np.maximum(scores[:, BACKGROUND], scores[:, SCLERA])).sum((1, 2))
        left, right = (apart & (irises_px2 * CROP_MM_PER_PX**2 >= self.min_iris_mm2) & eyes.open).tolist()
        if not (left or right):
            return Missing("no_iris" if apart.all() else "blink")
        return Segments(replace(eyes, open=(left, right)), scores, points_px, spreads_px)
