import math

import cv2
import numpy as np

from ...models.eye import CROP_MIDDLE_PX, CROP_MM_PER_PX, CROP_SIZE_PX
from ...models.warp import cut, placed
from ...pipeline import Missing, Operator
from ..geometry import Array
from ..geometry.head import Head, eye_middles_px, project
from ..messages import Eyes, Face, Frame

MIDDLE_PX = CROP_MIDDLE_PX.tolist()
MAX_FINENESS, ALIASING_STEP_PX = 3, 1.3
OPENING = np.s_[14:34, 12:52]  # the middle 26 by 13 mm of a crop
MIN_CONTRAST, DARK_LEVEL = 1.5, 8  # in grey levels


class EyeCrop(Operator):
    """Cuts out each eye: level, at a fixed size in millimetres, and as if the camera faced the person.

    The right eye is mirrored to look like a left. An eye whose crop shows next to nothing is marked as not open.
    """

    def process(self, frame: Frame, face: Face) -> Eyes | Missing:
        image = (frame.mirrored() if face.mirrored else frame).image
        homographies = picture_from_crops(face.head, eye_middles_px(face.landmarks_px))
        # Where the picture is much finer than the crop, single samples would alias.
        fineness = min(math.ceil(face.head.px_per_mm * CROP_MM_PER_PX / ALIASING_STEP_PX), MAX_FINENESS)
        fine = np.concatenate([cut(image, each, CROP_SIZE_PX, fineness) for each in homographies])
        crops = cv2.resize(fine, None, fx=1 / fineness, fy=1 / fineness, interpolation=cv2.INTER_AREA)
        if max(cv2.mean(crops)) < DARK_LEVEL:
            return Missing("too_dark")
        greys = cv2.cvtColor(fine, cv2.COLOR_BGR2GRAY)
        maps = np.array([_split(each) for each in homographies.tolist()])
        crops, greys = (both.reshape(2, -1, *both.shape[1:]) for both in (crops, greys))
        left, right = (is_open and _has_contrast(crop) for is_open, crop in zip(face.open, crops, strict=True))
        if not (left or right):
            return Missing("no_iris")
        return Eyes(face.head, (left, right), crops, maps[:, :2], greys, maps[:, 2, :2])


def _has_contrast(crop: Array) -> bool:
    """Tells whether the eye's opening shows anything, once the sensor's noise is averaged out."""
    opening = cv2.resize(crop[OPENING], None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return bool(cv2.meanStdDev(opening)[1].max() >= MIN_CONTRAST)


def picture_from_crops(head: Head, middles_px: Array) -> Array:
    """Returns the homography of each eye's crop."""
    picture_from_view = head.picture_from_view()
    left_mm, right_mm = (complex(*each) for each in project(cv2.invert(picture_from_view)[1], middles_px).tolist())
    step_mm = (left_mm - right_mm) * CROP_MM_PER_PX / abs(left_mm - right_mm)
    maps = placed(left_mm, step_mm, 1, CROP_MIDDLE_PX), placed(right_mm, step_mm, -1, CROP_MIDDLE_PX)
    return np.asarray(picture_from_view @ maps)


def _split(homography: list[list[float]]) -> list[list[float]]:
    """Returns two rows of the affine map at the crop's middle, and a third for the perspective that it lacks."""
    (x, y), (*rows, (across, down, rest)) = MIDDLE_PX, homography
    depth, affine = across * x + down * y + rest, []
    for by_x, by_y, offset in rows:
        middle_px = (by_x * x + by_y * y + offset) / depth
        jacobian = (by_x - middle_px * across) / depth, (by_y - middle_px * down) / depth
        affine.append([*jacobian, middle_px - jacobian[0] * x - jacobian[1] * y])
    return [*affine, [across / depth, down / depth, 0]]
