import math

import numpy as np

from ...models.eye import CROP_MM_PER_PX, EYEBALL, LIMBUS
from ...pipeline import Operator
from ..messages import Limbus, Segments
from .appearance import appearance


class FindLimbus(Operator):
    """Places each limbus and eyeball in the picture, with the expected error of the offset between them."""

    def process(self, segments: Segments) -> Limbus:
        eyes = segments.eyes
        sigmas_px = [math.hypot(*eye[LIMBUS], *eye[EYEBALL]) / math.sqrt(2) for eye in segments.sigmas_px.tolist()]
        return Limbus(
            eyes.head,
            eyes.open,
            eyes.in_picture(segments.points_px),
            np.multiply(sigmas_px, CROP_MM_PER_PX),
            segments.steady,
            appearance(eyes.crops, segments.points_px) if all(eyes.open) else None,
        )
