import numpy as np
from pydantic import NonNegativeFloat

from ...models.eye import CROP_SIZE_PX, CROP_WIDTH_MM, EYEBALL, IRIS, LIMBUS, LOWER, UPPER
from ...pipeline import Missing, Operator
from ..messages import Limbus, Segments

MM_PER_PX = CROP_WIDTH_MM / CROP_SIZE_PX[0]


class FindLimbus(Operator):
    """Places each limbus and eyeball in the picture, and drops an eye whose iris cannot be seen."""

    min_opening_mm: NonNegativeFloat = 2.4
    """Lids closer than this are shut. The face mesh misses many blinks that this catches."""
    min_iris_mm2: NonNegativeFloat = 8
    """With less of the iris in sight, the eye is covered or in glare."""

    def process(self, segments: Segments) -> Limbus | Missing:
        eyes, points_px, scores = segments.eyes, segments.points_px, segments.scores
        apart = (points_px[:, LOWER, 1] - points_px[:, UPPER, 1]) * MM_PER_PX >= self.min_opening_mm
        irises_mm2 = (scores[:, IRIS] > np.maximum(scores[:, 0], scores[:, 1])).sum((1, 2)) * MM_PER_PX**2
        left, right = (apart & (irises_mm2 >= self.min_iris_mm2) & eyes.open).tolist()
        if not (left or right):
            return Missing("no_iris" if apart.all() else "blink")
        affine = eyes.picture_from_crop
        in_picture_px = points_px @ affine[:, :, :2].mT + affine[:, None, :, 2]
        spreads_mm = (
            np.sqrt(np.square(segments.spreads_px[:, [LIMBUS, EYEBALL]], dtype=float).sum((1, 2)) / 2) * MM_PER_PX
        )
        return Limbus(eyes.head, (left, right), in_picture_px, spreads_mm)
