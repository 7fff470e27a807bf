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
OUTER_CORNERS, OUTER_CORNERS_MM = [33, 263], 90  # the landmarks of the eyes' outer corners, and how far apart they are
EYE_CORNERS = np.array([[362, 263], [133, 33]])
FACING_THE_CAMERA = np.eye(3)
PLAUSIBLE_DISTANCE_MM = 400, 800  # a guessed lens that puts the person outside this is the wrong guess


@dataclass(frozen=True, slots=True)
class Head:
    """Holds the head's pose in a form that depends little on the focal length, which may be only a guess."""

    lens: Lens
    view_from_head: Array  # (3, 3) its rotation
    centre_px: Array  # (2,) between the eyeballs, in the picture
    px_per_mm: float  # at the eyes' distance

    def picture_from_view(self) -> Array:
        """Returns the homography from millimetres across the view, at the eyes.

        Away from the middle of a picture, a face is stretched and its outer side enlarged. Left in, that reads as a
        turn of the head.
        """
        lens, (x_px, y_px) = self.lens, self.centre_px.tolist()
        # A small face need not mean a wide lens: in a call's gallery it is not stretched at all.
        focal_px = lens.fx if lens.known else max(lens.fx, PLAUSIBLE_DISTANCE_MM[0] * self.px_per_mm)
        x, y = (x_px - lens.cx) / focal_px, (y_px - lens.cy) / focal_px
        secant = math.sqrt(1 + x * x + y * y)
        step, bend = self.px_per_mm / (focal_px * secant), 1 / (1 + secant)
        across, down, both = secant - x * x * bend, secant - y * y * bend, -x * y * bend
        rows = [
            [(focal_px * across - lens.cx * x) * step, (focal_px * both - lens.cx * y) * step, x_px],
            [(focal_px * both - lens.cy * x) * step, (focal_px * down - lens.cy * y) * step, y_px],
            [-x * step, -y * step, 1],
        ]
        return np.array(rows)


def project(homography: Array, points: Array) -> Array:
    return cv2.perspectiveTransform(points[None], homography)[0]  # type: ignore[no-any-return]


def eyeballs_mm(head: Head, lens: Lens) -> Array:
    """Returns the eyeballs' centres in the camera's frame, by the mesh alone."""
    ray = lens.rays(head.centre_px)
    return np.asarray(
        ray * (lens.fx / head.px_per_mm / ray[2]) + EYEBALLS_MM @ (camera_from_view(ray) @ head.view_from_head).T
    )


def eye_middles_px(landmarks_px: Array) -> Array:
    """Returns the point between each eye's corners."""
    corners_px = landmarks_px[EYE_CORNERS, :2]
    return np.asarray((corners_px[:, 0] + corners_px[:, 1]) / 2)


def plausible_lens(heads: Sequence[Head]) -> Lens:
    lens = heads[0].lens
    if lens.known:
        return lens
    distance_mm = median(head.lens.fx / head.px_per_mm for head in heads)  # the pictures may differ in size
    return lens.zoomed(min(max(distance_mm, PLAUSIBLE_DISTANCE_MM[0]), PLAUSIBLE_DISTANCE_MM[1]) / distance_mm)


@cache
def _template() -> tuple[Array, Array, Array]:
    """Returns the template's landmarks, their middle, and their offsets from it over their sum of squares."""
    table = np.loadtxt(TEMPLATE_FILE, delimiter=",", skiprows=1)
    offsets_mm = table[:, 1:] - table[:, 1:].mean(0)
    return table[:, 0].astype(int), table[:, 1:].mean(0), offsets_mm / np.vdot(offsets_mm, offsets_mm)


def locate_head(landmarks_px: Array, lens: Lens) -> Head:
    """Finds the rotation, shift and scale of the template that fit the mesh best (orthogonal Procrustes)."""
    indices, middle_mm, weights = _template()
    right_px, left_px = (landmarks_px[corner] for corner in OUTER_CORNERS)
    rough_px_per_mm = math.dist(right_px.tolist(), left_px.tolist()) / OUTER_CORNERS_MM
    picture_from_view = Head(
        lens, FACING_THE_CAMERA, (right_px[:2] + left_px[:2]) / 2, rough_px_per_mm
    ).picture_from_view()
    points_px = landmarks_px.take(indices, axis=0)
    points_px[:, :2] = project(cv2.invert(picture_from_view)[1], points_px[:, :2]) * rough_px_per_mm
    strengths, left, right = cv2.SVDecomp(points_px.T @ weights)
    rotation, px_per_mm = left @ right, float(strengths.sum())
    centre_px = (points_px.sum(0) / len(indices) - px_per_mm * rotation @ middle_mm)[None, :2]
    return Head(lens, rotation, project(picture_from_view, centre_px / rough_px_per_mm)[0], px_per_mm)
