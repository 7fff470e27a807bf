from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import PositiveFloat

from ...pipeline import InputError, Missing, Operator
from ..geometry import Array, length, unit
from ..geometry.uncertainty import blended_sigma
from ..messages import IRIS_TOO_SMALL, Rays, Target

DISAGREEMENT_RAD = np.radians(5)  # well beyond this, the shape has been misread


class Blend(Operator):
    """Joins the axes from the iris's shape and from its position, each by its precision. It learns their offset.

    The lids often leave too little of the limbus to read its shape. Then the position counts alone.
    """

    shape_doubt: PositiveFloat = 0.8
    """Multiplies the shape's sigma before it is set against the position's."""
    state: Array | None = None

    def fit(self, inputs: Sequence[dict[str, Any]], targets: Sequence[Target]) -> None:
        if inputs and all(_too_small(each["shape"]) for each in inputs):
            raise InputError("The iris is too small in every frame. Zoom in, come closer, or use the webcam graph.")
        pairs = [(each["position"], each["shape"]) for each in inputs if isinstance(each["shape"], Rays)]
        gaps = np.reshape([shape.axes - position.axes for position, shape in pairs], (-1, 2, 3))
        weights = np.reshape([self._shares(position, shape) for position, shape in pairs], (-1, 2, 1))
        self.state = (weights * gaps).sum(0) / (weights.sum(0) + 1e-9)

    def process(self, position: Rays, shape: Rays | Missing) -> Rays | Missing:
        if isinstance(shape, Missing):
            return shape if _too_small(shape) else position
        gaps = shape.axes - position.axes - (0 if self.state is None else self.state)
        shares = self._shares(position, shape) / (1 + (length(gaps) / DISAGREEMENT_RAD) ** 4)
        axes = unit(position.axes + shares[:, None] * gaps)
        return replace(position, axes=axes, sigmas_rad=position.sigmas_rad * list(map(blended_sigma, shares.tolist())))

    def _shares(self, position: Rays, shape: Rays) -> Array:
        return np.asarray(shape.open / (1 + (self.shape_doubt * shape.sigmas_rad / position.sigmas_rad) ** 2))


def _too_small(shape: Rays | Missing) -> bool:
    return isinstance(shape, Missing) and shape == IRIS_TOO_SMALL
