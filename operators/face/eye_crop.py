import math

import cv2
import numpy as np

from ...models.eye import CROP_MM_PER_PX, CROP_SIZE_PX
from ...pipeline import Operator
from ..geometry import Array
from ..messages import Eyes, Face, Frame

CORNERS = np.array([[362, 263], [133, 33]])
MIDDLE_PX = (np.array(CROP_SIZE_PX) - 1) / 2


class EyeCrop(Operator):
    """Cuts out each eye, level and at a fixed size in millimetres. The right one is mirrored to look like a left."""

    def process(self, frame: Frame, face: Face) -> Eyes:
        middles_px = face.landmarks_px[CORNERS, :2].mean(1)
        step_px = face.head.px_per_mm * CROP_MM_PER_PX
        across = middles_px[0] - middles_px[1]
        x, y = across * (step_px / math.hypot(*across))
        turns = np.array([[[x, -y], [y, x]], [[-x, -y], [-y, x]]])
        picture_from_crop = np.dstack([turns, middles_px - turns @ MIDDLE_PX])
        # Where the picture is much finer than the crop, single samples would alias.
        fineness = min(math.ceil(step_px / 1.3), 4)
        fine = [_cut(frame.image, affine, fineness) for affine in picture_from_crop]
        crops = np.array([cv2.resize(each, CROP_SIZE_PX, interpolation=cv2.INTER_AREA) for each in fine])
        greys = np.array([cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in fine])
        return Eyes(face.head, face.open, crops, picture_from_crop, greys)


def _cut(image: Array, picture_from_crop: Array, fineness: int) -> Array:
    step, corner = 1 / fineness, (1 / fineness - 1) / 2
    picture_from_fine = picture_from_crop @ np.array([[step, 0, corner], [0, step, corner], [0, 0, 1]])
    size_px = CROP_SIZE_PX[0] * fineness, CROP_SIZE_PX[1] * fineness
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, picture_from_fine, size_px, flags=flags, borderMode=cv2.BORDER_REPLICATE)
