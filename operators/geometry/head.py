"""The head's pose, from a face mesh."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import median

import cv2
import numpy as np

from ...models import FOLDER
from . import Array
from .camera import Lens, camera_from_view

TEMPLATE_FILE = FOLDER / "face_template.csv"
EYEBALLS_MM = np.array([[31.5, 0, 0], [-31.5, 0, 0]])  # in the head
PLAUSIBLE_DISTANCE_MM = 400, 800  # a guessed lens that puts the person outside this is the wrong guess


@dataclass(frozen=True, slots=True)
class Head:
    """A pose that depends little on the focal length, which may be only a guess."""

    lens: Lens
    view_from_head: Array
    centre_px: Array  # between the eyeballs
    px_per_mm: float  # at the eyes' distance

    def picture_from_view(self) -> Array:
        """The homography from millimetres across the view, at the eyes.

        Away from the middle of a picture, a face is stretched and its outer side enlarged. Left in, that reads as a
        turn of the head.
        """
        lens, (x_px, y_px) = self.lens, self.centre_px.tolist()
        focal_px = lens.fx if lens.known else _plausible_mm(lens.fx / self.px_per_mm) * self.px_per_mm
        x, y = (x_px - lens.cx) / focal_px, (y_px - lens.cy) / focal_px
        secant = math.sqrt(1 + x * x + y * y)
        step, bend = self.px_per_mm / (focal_px * secant), 1 / (1 + secant)
        across, down, both = secant - x * x * bend, secant - y * y * bend, -x * y * bend
        rows = [[across * step, both * step, x], [both * step, down * step, y], [-x * step, -y * step, 1]]
        return np.array([[focal_px, 0, lens.cx], [0, focal_px, lens.cy], [0, 0, 1]]) @ rows


def project(homography: Array, points: Array) -> Array:
    return cv2.perspectiveTransform(points[None], homography)[0]  # type: ignore[no-any-return]


def eyeballs_mm(head: Head, lens: Lens) -> Array:
    """In the camera's frame, by the mesh alone."""
    ray = lens.rays(head.centre_px)
    return np.asarray(ray * (lens.fx / head.px_per_mm / ray[2]) + EYEBALLS_MM @ (camera_from_view(ray) @ head.view_from_head).T)


def plausible_lens(heads: Sequence[Head]) -> Lens:
    lens = heads[0].lens
    if lens.known:
        return lens
    distance_mm = lens.fx / median(head.px_per_mm for head in heads)
    return lens.zoomed(_plausible_mm(distance_mm) / distance_mm)


def _plausible_mm(distance_mm: float) -> float:
    return min(max(distance_mm, PLAUSIBLE_DISTANCE_MM[0]), PLAUSIBLE_DISTANCE_MM[1])


@cache
def _template() -> tuple[Array, Array]:
    table = np.loadtxt(TEMPLATE_FILE, delimiter=",", skiprows=1)
    return table[:, 0].astype(int), table[:, 1:]


def locate_head(landmarks_px: Array, lens: Lens) -> Head:
    indices, template_mm = _template()
    points_px = landmarks_px[indices]
    rough = Head(lens, *align(template_mm, points_px))
    picture_from_view = rough.picture_from_view()
    points_px[:, :2] = project(np.linalg.inv(picture_from_view), points_px[:, :2]) * rough.px_per_mm
    view_from_head, centre_px, px_per_mm = align(template_mm, points_px)
    return Head(lens, view_from_head, project(picture_from_view, centre_px[None] / rough.px_per_mm)[0], px_per_mm)


def align(template_mm: Array, points_px: Array) -> tuple[Array, Array, float]:
    """Procrustes: the rotation, the picture of the template's origin, and the scale that fit best."""
    middle_mm = template_mm.mean(0)
    centred_mm = template_mm - middle_mm
    strengths, left, right = cv2.SVDecomp(points_px.T @ centred_mm)
    rotation, px_per_mm = left @ right, float(strengths.sum() / np.vdot(centred_mm, centred_mm))
    return rotation, points_px[:, :2].mean(0) - px_per_mm * rotation[:2] @ middle_mm, px_per_mm
