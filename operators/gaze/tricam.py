from pathlib import Path

import numpy as np

from ...models import CPU
from ...models.loader import Network
from ...models.tricam import ABSENT, EYE_SIZE_PX, WEIGHTS, place, small_eye
from ...pipeline import Missing, Operator
from ..geometry import Array
from ..messages import Estimate, Eyes
from .cameras import best_reason

NOT_CONNECTED = Missing("no_camera")


class TricamNetwork(Operator):
    """Runs the network of Tri-Cam (Yang and Du) on six small eye images and the eyes' places in three pictures."""

    model: Path | None = None
    """Weights from `gazepipe train --network tricam`, in place of the built-in ones."""
    provider: str = CPU
    """onnxruntime's execution provider."""

    def open(self) -> None:
        self._network = Network(self.weights()[0], self.provider)
        self._network.check_like(WEIGHTS, outputs=2)

    def weights(self) -> list[Path]:
        return [self.model or WEIGHTS]

    def process(
        self,
        centre: Eyes | Missing = NOT_CONNECTED,
        left: Eyes | Missing = NOT_CONNECTED,
        right: Eyes | Missing = NOT_CONNECTED,
    ) -> Estimate | Missing:
        views = {"centre": centre, "left": left, "right": right}
        if not (heads := {name: view.head for name, view in views.items() if isinstance(view, Eyes)}):
            return best_reason(views.values())
        point_mm, adjustments_mm, *_ = self._network(*(part[None] for part in network_inputs(left, centre, right)))
        return Estimate(point_mm[0].astype(float), adjustments_mm[0].astype(float), heads)


def network_inputs(*views: object) -> tuple[Array, Array]:
    """Returns the eye images and their places, from the left, centre and right cameras."""
    images, places = np.zeros((3, 2, *EYE_SIZE_PX[::-1]), "u1"), np.full((3, 2, 2), ABSENT, "f4")
    for camera, eyes in enumerate(views):
        if isinstance(eyes, Eyes):
            images[camera] = [small_eye(crop) for crop in eyes.crops]
            places[camera] = place(eyes.middles_px, eyes.head.lens.size_px)
    return images, places
