"""The head's pose, from a face mesh."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from ...models import FOLDER
from . import Array
from .camera import Lens

TEMPLATE_FILE = FOLDER / "face_template.csv"
EYEBALLS_MM = np.array([[31.5, 0, 0], [-31.5, 0, 0]])  # in the head


@dataclass(frozen=True, slots=True)
class Head:
    """A pose that does not depend on the focal length, which may be only a guess."""

    lens: Lens
    view_from_head: Array
    centre_px: Array  # between the eyeballs
    px_per_mm: float  # at the eyes' distance


@cache
def _template() -> tuple[Array, Array]:
    table = np.loadtxt(TEMPLATE_FILE, delimiter=",", skiprows=1)
    return table[:, 0].astype(int), table[:, 1:]


def locate_head(landmarks_px: Array, lens: Lens) -> Head:
    indices, template_mm = _template()
    return Head(lens, *align(template_mm, landmarks_px[indices]))


def align(template_mm: Array, points_px: Array) -> tuple[Array, Array, float]:
    """Procrustes: the rotation, the picture of the template's origin, and the scale that fit best."""
    middle_mm = template_mm.mean(0)
    centred_mm = template_mm - middle_mm
    strengths, left, right = cv2.SVDecomp(points_px.T @ centred_mm)
    rotation, px_per_mm = left @ right, float(strengths.sum() / np.vdot(centred_mm, centred_mm))
    return rotation, points_px[:, :2].mean(0) - px_per_mm * rotation[:2] @ middle_mm, px_per_mm
