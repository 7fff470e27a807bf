"""The normalised camera of Zhang, Sugano and Bulling, "Revisiting Data Normalization for Appearance-Based Gaze
Estimation" (2018). It looks straight at a point of the face from a set distance, and rolls with the head.
"""

from typing import NamedTuple

import cv2
import numpy as np

from . import Array, length, unit
from .camera import Lens, camera_from_view
from .head import Head, eye_middles_px, eyeballs_mm, plausible_lens

FACE_CENTRE_MM = 0.0, 24.5, -17.5  # in the head: halfway from the eyes' corners to the base of the nose


class HeadPose(NamedTuple):
    """This is the head in the camera's frame, by the lens as it is known or guessed."""

    lens: Lens
    camera_from_head: Array
    eyeballs_mm: Array

    @classmethod
    def of(cls, head: Head) -> "HeadPose":
        lens = plausible_lens([head])
        return cls(lens, camera_from_view(lens.rays(head.centre_px)) @ head.view_from_head, eyeballs_mm(head, lens))

    def in_camera(self, point_mm: Array | tuple[float, float, float]) -> Array:
        return np.asarray(self.camera_from_head @ point_mm + self.eyeballs_mm.mean(0))

    def eye_middles_mm(self, landmarks_px: Array) -> Array:
        """Returns the point between each eye's corners, as far away as its eyeball."""
        return self.lens.rays(eye_middles_px(landmarks_px)) * length(self.eyeballs_mm)[:, None]


def normalised_from_camera(centre_mm: Array, camera_from_head: Array) -> Array:
    """Returns the rotation that puts the centre on the z axis, and the head's x axis in the plane of x and z."""
    forward = unit(centre_mm)
    down = unit(np.cross(forward, camera_from_head[:, 0]))
    return np.array([np.cross(down, forward), down, forward])


def normalised_picture(
    image: Array, lens: Lens, rotation: Array, centre_mm: Array, width_mm: float, size_px: tuple[int, int]
) -> Array:
    """Returns what that camera sees, with `width_mm` across it at the centre, and without the lens's distortion."""
    focal_px = size_px[0] * float(length(centre_mm)) / width_mm
    matrix = np.array([[focal_px, 0, size_px[0] / 2], [0, focal_px, size_px[1] / 2], [0, 0, 1]])
    maps = cv2.initUndistortRectifyMap(lens.matrix, np.array(lens.distortion), rotation, matrix, size_px, cv2.CV_32FC1)
    return cv2.remap(image, *maps, cv2.INTER_LINEAR)


def direction_of(yaw_rad: Array | float, pitch_rad: Array | float) -> Array:
    """Returns unit vectors. At 0 and 0 a person looks against the z axis; yaw is to their right, and pitch upward."""
    yaw_rad, pitch_rad = np.broadcast_arrays(yaw_rad, pitch_rad)
    level = np.cos(pitch_rad)
    return -np.stack([level * np.sin(yaw_rad), np.sin(pitch_rad), level * np.cos(yaw_rad)], axis=-1)


def angles_of(direction: Array) -> tuple[Array, Array]:
    """Returns the yaw and the pitch, in radians."""
    x, y, z = -direction[..., 0], -direction[..., 1], -direction[..., 2]
    return np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))
