"""Films a staged pose: the head drawn finely in a window, set into a still room, through a lens and a sensor."""

import cv2
import numpy as np

from .arrays import Array
from .glasses import Glasses
from .light import Light
from .pose import Pose
from .renderer import Renderer
from .sensor import Sensor
from .view import View

COARSE_ROWS = 720  # a camera with no more is drawn at twice its size, against aliasing
SHUTTER = 0.2  # the share of the time between frames for which it is open
SHIRT_COLOUR = 0.05, 0.08, 0.12


class Camera:
    def __init__(
        self, view: View, light: Light, sensor: Sensor, rng: np.random.Generator, distortion: float = 0
    ) -> None:
        self.view, self._light, self._sensor, self._rng = view, light, sensor, rng
        self._room = light.backdrop(view)
        self._still = sensor.capture(self._room, rng, np.zeros(2))
        self._last_px: Array | None = None
        self._bend = None
        if distortion:
            self._bend = cv2.initInverseRectificationMap(
                view.matrix, np.array([distortion, 0, 0, 0]), np.eye(3), view.matrix, view.size_px, cv2.CV_32FC1
            )

    def shoot(self, renderer: Renderer, pose: Pose, glasses: Glasses | None) -> Array:
        """An RGB picture of the pose that the renderer has staged."""
        view, eyes_mm = self.view, pose.eye_centres_mm.mean(0)
        px_per_mm = view.matrix[0, 0] / view.to_camera(eyes_mm)[2]
        head_px = view.project(np.r_[pose.vertices_mm[::20], pose.posture.to_world(pose.person.hair_mm[::10, 3])])
        # Sizes come in steps, because each new one costs the renderer a new buffer.
        low_px = ((head_px.min(0) - 12 * px_per_mm) // 32 * 32).clip(0, view.size_px).astype(int)
        high_px = ((head_px.max(0) + 12 * px_per_mm) // 32 * 32 + 32).clip(0, view.size_px).astype(int)
        width_px, height_px = (high_px - low_px).tolist()
        if not width_px * height_px:  # the head is out of the picture
            return self._bent(self._still)
        region = np.s_[low_px[1] : high_px[1], low_px[0] : high_px[0]]
        zoom = 2 if view.size_px[1] <= COARSE_ROWS else 1
        window = view.window(low_px, (width_px * zoom, height_px * zoom), zoom)

        head, labels = renderer.draw(window)
        radiance = head[..., :3] + cv2.resize(self._room[region], window.size_px) * (1 - head[..., 3:])
        if glasses:
            glasses.paint(pose, self._light, window, radiance, labels)
        radiance = cv2.resize(radiance, (width_px, height_px), interpolation=cv2.INTER_AREA)
        eyes_px = view.project(eyes_mm)
        motion_px = SHUTTER * (eyes_px - (eyes_px if self._last_px is None else self._last_px))
        self._last_px = eyes_px

        picture = self._still.copy()
        picture[region] = self._sensor.capture(radiance, self._rng, motion_px)
        self._dress(picture, pose)
        return self._bent(picture)

    def _bent(self, picture: Array) -> Array:
        if self._bend is None:
            return picture
        return cv2.remap(picture, *self._bend, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

    def _dress(self, picture: Array, pose: Pose) -> None:
        """A flat shirt, to hide where the mesh ends."""
        half_mm = np.array([(0, -150), (35, -140), (66, -108), (120, -128), (185, -160), (225, -220), (240, -600)])
        outline_mm = np.r_[half_mm, half_mm[::-1] * [-1, 1]]
        outline_px = self.view.project(np.c_[outline_mm, np.full(len(outline_mm), 20)] + pose.posture.shift_mm)
        colour = (255 * np.array(SHIRT_COLOUR) ** (1 / 2.2)).tolist()
        cv2.fillPoly(picture, [np.rint(outline_px * 16).astype("i4")], colour, cv2.LINE_AA, shift=4)
