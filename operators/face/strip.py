"""Cuts a face's strip, which models/strip.py describes, and reads the head's pose from it."""

import math
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from ...models.loader import Network
from ...models.strip import (
    APART,
    EYE_LINE,
    FACING,
    MIDDLE,
    OPENINGS,
    STRIP_EYES_PX,
    STRIP_MM_PER_PX,
    STRIP_SIZE_PX,
    head_axes,
)
from ...models.warp import cut, placed
from ..geometry import Array
from ..geometry.head import EYE_CORNERS, EYEBALLS_MM, FACING_THE_CAMERA, Head, project
from ..messages import Frame
from .square import Square, settled

WIDTH_MM = STRIP_SIZE_PX[0] * STRIP_MM_PER_PX
EYES_APART_MM = 2 * EYEBALLS_MM[0, 0].item()
ORIGIN_MM = np.array([0, -3.0, 6])  # of the head, from the point between the eyes' corners
TOLERANCES = 0.06, 0.12, math.inf  # of the strip's width, for each reading in turn. Only a jump needs the third.


def square_of_strip(landmarks_px: Array) -> Square:
    """Returns a square as wide as the strip, around the point between the eyes."""
    left_px, right_px = (landmarks_px[EYE_CORNERS].sum(1) / 2).tolist()
    left, right = complex(*left_px[:2]), complex(*right_px[:2])
    px_per_mm = math.dist(left_px, right_px) / EYES_APART_MM
    return Square((left + right) / 2, (left - right) / abs(left - right) * px_per_mm * WIDTH_MM)


def cut_strip(frame: Frame, square: Square) -> tuple[Array, Array]:
    """Returns the strip, as if the camera faced the person, and its homography to the picture."""
    (centre_px, side_px), width_px = square, abs(square.side_px)
    head = Head(frame.lens, FACING_THE_CAMERA, np.array([centre_px.real, centre_px.imag]), width_px / WIDTH_MM)
    step_mm = STRIP_MM_PER_PX * side_px / width_px
    picture_from_strip = head.picture_from_view() @ placed(0, step_mm, 1, STRIP_EYES_PX)
    return cv2.resize(cut(frame.image, picture_from_strip, STRIP_SIZE_PX, 2), STRIP_SIZE_PX), picture_from_strip


class Reading(NamedTuple):
    """Holds what the head network made of one strip."""

    head: Head
    square: Square  # where the strip should have been
    sigma_mm: float  # of the point between the eyes
    openings_px: list[float]
    strip: Array


def read_head(network: Network, frame: Frame, expected: Square) -> Reading:
    """Reads the head in about that square."""
    return settled(partial(_read, network, frame), expected, TOLERANCES)


def _read(network: Network, frame: Frame, square: Square) -> Reading:
    square = square.snapped(frame.lens.size_px[0])
    strip, picture_from_strip = cut_strip(frame, square)
    (pose, sigmas), level = (each[0].tolist() for each in network(strip[None])), square.side_px / abs(square.side_px)
    line_mm, facing = complex(*pose[EYE_LINE]) * level * STRIP_MM_PER_PX, complex(*pose[FACING]) * level
    axis_mm, (zx, zy, zz) = head_axes(line_mm, facing)
    xx, xy, xz = (each / math.hypot(*axis_mm) for each in axis_mm)
    view_from_head = np.array([[xx, zy * xz - zz * xy, zx], [xy, zz * xx - zx * xz, zy], [xz, zx * xy - zy * xx, zz]])

    middle_px = complex(*project(picture_from_strip, np.array([pose[MIDDLE]]))[0])
    px_per_mm = abs(square.side_px) / WIDTH_MM * pose[APART] * STRIP_MM_PER_PX / EYES_APART_MM
    centre_px = view_from_head[:2] @ ORIGIN_MM * px_per_mm + (middle_px.real, middle_px.imag)
    head = Head(frame.lens, view_from_head, centre_px, px_per_mm)
    square = Square(middle_px, line_mm / abs(line_mm) * px_per_mm * WIDTH_MM)
    return Reading(head, square, math.hypot(*sigmas[MIDDLE]) * STRIP_MM_PER_PX, pose[OPENINGS], strip)
