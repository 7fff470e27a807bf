import math

import numpy as np

from ...models.eye import CROP_MM_PER_PX, EYEBALL, LIMBUS
from ...pipeline import Operator
from ..messages import Limbus, Segments


class FindLimbus(Operator):
    """Places each limbus and eyeball in the picture, with the expected error of the offset between them."""

    def process(self, segments: Segments) -> Limbus:
        eyes = segments.eyes
        spreads_px = [math.hypot(*eye[LIMBUS], *eye[EYEBALL]) / math.sqrt(2) for eye in segments.spreads_px.tolist()]
        return Limbus(
            eyes.head, eyes.open, eyes.in_picture(segments.points_px), np.multiply(spreads_px, CROP_MM_PER_PX)
        )
