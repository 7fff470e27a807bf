from pathlib import Path

from ...models import CPU
from ...models.eye import WEIGHTS
from ...models.loader import Network
from ...pipeline import Operator
from ..messages import Eyes, Segments


class Segment(Operator):
    """Runs the eye network: background, sclera or iris for each pixel, and six points for each eye."""

    model: Path | None = None
    """Weights from `gazepipe train`, in place of the built-in ones."""
    provider: str = CPU
    """onnxruntime's execution provider."""

    def open(self) -> None:
        self._network = Network(self.model or WEIGHTS, self.provider)

    def weights(self) -> list[Path]:
        return [self.model or WEIGHTS]

    def process(self, eyes: Eyes) -> Segments:
        return Segments(eyes, *self._network(eyes.crops))
