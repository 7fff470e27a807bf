import math

import cv2
import numpy as np

from ...models.eye import CROP_MIDDLE_PX, CROP_MM_PER_PX, CROP_SIZE_PX
from ...pipeline import Operator
from ..geometry import Array
from ..geometry.head import Head, project
from ..messages import Eyes, Face, Frame

CORNERS = np.array([[362, 263], [133, 33]])
MIDDLE_PX = CROP_MIDDLE_PX.tolist()
MAX_FINENESS, ALIASING_STEP_PX = 3, 1.3


class EyeCrop(Operator):
    """Cuts out each eye, level, at a fixed size in millimetres, and as if the camera were aimed at the face.

    The right one is mirrored to look like a left.
    """

    def process(self, frame: Frame, face: Face) -> Eyes:
        corners_px = face.landmarks_px[CORNERS, :2]
        homographies = picture_from_crops(face.head, (corners_px[:, 0] + corners_px[:, 1]) / 2)
        # Where the picture is much finer than the crop, single samples would alias.
        fineness = min(math.ceil(face.head.px_per_mm * CROP_MM_PER_PX / ALIASING_STEP_PX), MAX_FINENESS)
        fine = np.concatenate([cut(frame.image, each, fineness) for each in homographies])
        crops = cv2.resize(fine, None, fx=1 / fineness, fy=1 / fineness, interpolation=cv2.INTER_AREA)
        greys = cv2.cvtColor(fine, cv2.COLOR_BGR2GRAY)
        maps = np.array([_split(each) for each in homographies.tolist()])
        crops, greys = (both.reshape(2, -1, *both.shape[1:]) for both in (crops, greys))
        return Eyes(face.head, face.open, crops, maps[:, :2], greys, maps[:, 2, :2])


def picture_from_crops(head: Head, middles_px: Array) -> Array:
    """The homography of each eye's crop."""
    picture_from_view = head.picture_from_view()
    left_mm, right_mm = (complex(*each) for each in project(cv2.invert(picture_from_view)[1], middles_px).tolist())
    across = (left_mm - right_mm) * CROP_MM_PER_PX / abs(left_mm - right_mm)
    maps = []
    for middle_mm, x_step in ((left_mm, across), (right_mm, -across)):
        y_step = 1j * across
        corner_mm = middle_mm - x_step * MIDDLE_PX[0] - y_step * MIDDLE_PX[1]
        maps.append([[x_step.real, y_step.real, corner_mm.real], [x_step.imag, y_step.imag, corner_mm.imag], [0, 0, 1]])
    return np.asarray(picture_from_view @ maps)


def cut(image: Array, picture_from_crop: Array, fineness: int) -> Array:
    step, corner = 1 / fineness, (1 / fineness - 1) / 2
    picture_from_fine = picture_from_crop @ [[step, 0, corner], [0, step, corner], [0, 0, 1]]
    size_px = CROP_SIZE_PX[0] * fineness, CROP_SIZE_PX[1] * fineness
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, picture_from_fine, size_px, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _split(homography: list[list[float]]) -> list[list[float]]:
    """Two rows of the affine map at the crop's middle, and a third for the perspective that it lacks."""
    (x, y), (*rows, (across, down, rest)) = MIDDLE_PX, homography
    depth, affine = across * x + down * y + rest, []
    for by_x, by_y, offset in rows:
        middle_px = (by_x * x + by_y * y + offset) / depth
        slopes = (by_x - middle_px * across) / depth, (by_y - middle_px * down) / depth
        affine.append([*slopes, middle_px - slopes[0] * x - slopes[1] * y])
    return [*affine, [across / depth, down / depth, 0]]
