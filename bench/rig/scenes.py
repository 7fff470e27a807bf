"""Where the cameras and the surface stand, and what the person is asked to do."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .view import View

FACE_MM = np.array([0, 10, 90.0])
CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
GRID = np.array([(x, y) for y in (0.08, 0.5, 0.92) for x in (0.06, 0.5, 0.94)])
THIRTEEN = np.r_[GRID, [(x, y) for y in (0.29, 0.71) for x in (0.28, 0.72)]]
# How far the head roams: yaw, pitch and roll in degrees, then x, y and z in millimetres.
STILL, SWAYING, FREE = np.array([[1.5, 1, 0.5, 4, 3, 4], [6, 4, 2, 25, 12, 25], [15, 8, 5, 90, 30, 70]])


@dataclass(frozen=True)
class Task:
    targets: Array  # fractions of the surface
    frames_each: int
    head_reach: Array


@dataclass(frozen=True)
class Scene:
    surface_mm: tuple[float, float]
    top_centre_mm: Array
    views: dict[str, View]
    calibration: Task
    test: Task
    lens_known: bool = False

    def on_surface_mm(self, fractions: Array) -> Array:
        """The surface faces the person, whose right is the world's -x."""
        across, down = (fractions - [0.5, 0]).T
        return np.asarray(self.top_centre_mm - np.c_[across * self.surface_mm[0], down * self.surface_mm[1], 0 * down])


def webcam(rng: np.random.Generator, calibration_reach: Array) -> Scene:
    """A 720p camera of unknown focal length on top of a monitor."""
    width_mm = rng.choice([477, 531, 598])
    top_mm = np.array([0, rng.uniform(70, 140), rng.uniform(590, 700)])
    aim_mm = FACE_MM + rng.normal(0, [25, 25, 0])
    view = View.aimed(top_mm + np.array([rng.normal(0, 15), 15, 0]), aim_mm, rng.uniform(820, 1150), (1280, 720))
    test = Task(rng.uniform(0.04, 0.96, (24, 2)), 4, FREE)
    return Scene((width_mm, width_mm * 9 / 16), top_mm, {"main": view}, Task(THIRTEEN, 6, calibration_reach), test)


def phone(surface_mm: tuple[float, float], distance_mm: float, tilt_deg: float, head_reach: Array) -> Scene:
    """A telephoto in the surface's plane, tilted up at the face: under a large surface, on top of a small one."""
    camera_mm = FACE_MM + distance_mm * np.array([0, -np.tan(np.radians(tilt_deg)), 1])
    view = View.aimed(camera_mm, FACE_MM, 7 * min(distance_mm, 400), (1080, 1280))
    top_mm = np.array([0, 0.45 * surface_mm[1] if surface_mm[0] > 200 else camera_mm[1] - 8, camera_mm[2]])
    return Scene(
        surface_mm, top_mm, {"main": view}, Task(CORNERS, 6, STILL), Task(GRID, 3, head_reach), lens_known=True
    )
