"""Makes the rays that `mapper` takes from a direction of gaze, such as a network gives."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..geometry import Array, length, surface, unit
from ..geometry.normalisation import FACE_CENTRE_MM, HeadPose, direction_of, normalised_from_camera
from ..messages import Face, Rays

SIGMA_DEG = 2.0
AVERAGE_KAPPA = surface.kappa_in_head(surface.PRIOR_MEAN)


def rays_from_angles(
    face: Face, yaw_deg: ArrayLike, pitch_deg: ArrayLike, *, normalised: bool = False, sigma_deg: float = SIGMA_DEG
) -> Rays:
    """Takes one direction for the face, or a pair for the left and the right eye: to the person's right, and upward.

    The angles are in the camera's frame or, with `normalised`, in that of a camera which looks straight at the face.
    """
    pose, directions = HeadPose.of(face.head), direction_of(np.radians(yaw_deg), np.radians(pitch_deg))
    centre_mm = pose.in_camera(FACE_CENTRE_MM)
    if normalised:
        directions = directions @ normalised_from_camera(centre_mm, pose.camera_from_head)
    if directions.shape != (2, 3):
        directions = converging(pose, centre_mm, directions.reshape(3))
    return rays_along(pose, directions, face.open, sigma_deg)


def converging(pose: HeadPose, origin_mm: Array, direction: Array) -> Array:
    """Aims both eyes at one point of a line of sight: as far along it as the camera is, since the screen is there."""
    return unit(origin_mm + direction * length(origin_mm) - pose.eyeballs_mm)


def rays_along(pose: HeadPose, visual_axes: Array, open_eyes: tuple[bool, bool], sigma_deg: float) -> Rays:
    """Rays hold optical axes, so this takes off the average kappa, which an uncalibrated mapper adds again."""
    axes = visual_axes
    for _ in range(2):
        axes = unit(axes + visual_axes - unit(surface.visual_axes(axes, pose.camera_from_head, AVERAGE_KAPPA)))
    sigmas_rad = np.full(2, math.radians(sigma_deg))
    return Rays(pose.lens, pose.camera_from_head, pose.eyeballs_mm, axes, sigmas_rad, open_eyes)
