"""A pinhole camera with OpenCV's lens distortion."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...pipeline import InputError
from . import Array, unit

FORWARD, BACKWARD = np.array([0, 0, 1.0]), np.diag([1.0, 1, -1])
DEFAULT_FOCAL_LENGTH = 0.75  # over the picture's longer side: a view 67 degrees wide


@dataclass(frozen=True, slots=True)
class Lens:
    """A lens holds a camera's intrinsics, as OpenCV defines them."""

    size_px: tuple[int, int]  # the picture's width and height
    fx: float  # the focal length along x, in pixels
    fy: float  # and along y
    cx: float  # the principal point's x, in the picture
    cy: float  # and its y
    distortion: tuple[float, ...] = ()  # k1, k2, p1, p2 and any more
    known: bool = True  # false for a guess, which calibration may improve

    @classmethod
    def guess(cls, size_px: tuple[int, int]) -> "Lens":
        focal_px = DEFAULT_FOCAL_LENGTH * max(size_px)
        return cls(size_px, focal_px, focal_px, (size_px[0] - 1) / 2, (size_px[1] - 1) / 2, known=False)

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def zoomed(self, factor: float) -> "Lens":
        return replace(self, fx=self.fx * factor, fy=self.fy * factor)

    def mirrored(self) -> "Lens":
        # Of OpenCV's coefficients, only the fourth, p2, depends on the sign of x.
        distortion = tuple(-each if index == 3 else each for index, each in enumerate(self.distortion))
        return replace(self, cx=self.size_px[0] - 1 - self.cx, distortion=distortion)

    def resized(self, size_px: tuple[int, int]) -> "Lens":
        """Returns the same view, in another number of pixels."""
        if size_px == self.size_px:
            return self
        x, y = size_px[0] / self.size_px[0], size_px[1] / self.size_px[1]
        if not math.isclose(x, y, rel_tol=0.005):
            raise InputError(
                f"The frames are {size_px[0]}x{size_px[1]}, but calibration used {self.size_px[0]}x{self.size_px[1]}, "
                "which is another view. Set the camera as it was, or calibrate again."
            )
        centre_px = {"cx": (self.cx + 0.5) * x - 0.5, "cy": (self.cy + 0.5) * y - 0.5}
        return replace(self, size_px=size_px, fx=self.fx * x, fy=self.fy * y, **centre_px)  # type: ignore[arg-type]

    def rays(self, points_px: Array) -> Array:
        """Returns the unit direction through each point, in the camera's frame."""
        rays = np.ones((*points_px.shape[:-1], 3))
        if any(self.distortion):
            flat_px = points_px.reshape(-1, 1, 2).astype(float)
            rays[..., :2] = cv2.undistortPoints(flat_px, self.matrix, np.array(self.distortion)).reshape(
                points_px.shape
            )
        else:
            rays[..., :2] = (points_px - (self.cx, self.cy)) / (self.fx, self.fy)
        return unit(rays)

    def project(self, points_mm: Array) -> Array:
        no_move, distortion = np.zeros(3), np.array(self.distortion or (0.0,) * 4)
        points_px, _ = cv2.projectPoints(
            points_mm.reshape(-1, 3).astype(float), no_move, no_move, self.matrix, distortion
        )
        return points_px.reshape(*points_mm.shape[:-1], 2)


def camera_from_view(ray: Array) -> Array:
    """Returns the shortest rotation that takes the z axis to each unit ray, as two reflections."""
    halfway = ray + FORWARD
    return BACKWARD - halfway[..., :, None] * (halfway * (1, 1, -1) / halfway[..., 2:])[..., None, :]  # type: ignore[no-any-return]
