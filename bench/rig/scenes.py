"""Where the cameras and the surface stand, and what the person is asked to do."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .view import View

FACE_MM = np.array([0, 10, 90.0])
TRICAM_MONITOR_MM, TRICAM_LAPTOP_MM = (598.0, 336.0), (388.0, 242.0)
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
    seat_deg: float = 0  # how far to one side of the surface's middle the person sits


@dataclass(frozen=True)
class Scene:
    surface_mm: tuple[float, float]
    top_centre_mm: Array
    views: dict[str, View]
    tasks: dict[str, Task]  # by the name of its recording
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
    tasks = {"calibration": Task(THIRTEEN, 6, calibration_reach), "test": Task(_scatter(rng, 24), 4, FREE)}
    return Scene((width_mm, width_mm * 9 / 16), top_mm, {"main": view}, tasks)


def tricam(rng: np.random.Generator, surface_mm: tuple[float, float] = TRICAM_MONITOR_MM) -> Scene:
    """Three 1080p cameras of one make along the top of a monitor, each aimed by hand."""
    top_mm = np.array([0, rng.uniform(0.2, 0.45) * surface_mm[1], FACE_MM[2] + rng.uniform(470, 580)])
    spacing_mm, toe_in = rng.uniform(0.3, 0.44) * surface_mm[0], rng.uniform(0, 0.8)
    focal_px, aim_y_mm = rng.uniform(1050, 1500), rng.normal(15, 25)
    views = {}
    for name, x_mm in (("centre", 0), ("left", spacing_mm), ("right", -spacing_mm)):
        position_mm = top_mm + np.array([x_mm, 15, 0]) + rng.normal(0, [8, 1, 3])
        aim_mm = FACE_MM + np.array([x_mm * (1 - toe_in), aim_y_mm, 0]) + rng.normal(0, 15, 3)
        views[name] = View.aimed(position_mm, aim_mm, focal_px * rng.normal(1, 0.01), (1920, 1080))
    tasks = {
        "calibration": Task(THIRTEEN, 5, SWAYING),
        "test": Task(_scatter(rng, 20), 4, FREE),
        "aside": Task(_scatter(rng, 12), 3, SWAYING, seat_deg=30 * rng.choice([-1, 1])),
        "browsing": Task(_scatter(rng, 200), 3, FREE),
    }
    return Scene(surface_mm, top_mm, views, tasks)


def phone(surface_mm: tuple[float, float], distance_mm: float, tilt_deg: float, head_reach: Array) -> Scene:
    """A telephoto in the surface's plane, tilted up at the face: under a large surface, on top of a small one."""
    camera_mm = FACE_MM + distance_mm * np.array([0, -np.tan(np.radians(tilt_deg)), 1])
    view = View.aimed(camera_mm, FACE_MM, 7 * min(distance_mm, 400), (1080, 1280))
    top_mm = np.array([0, 0.45 * surface_mm[1] if surface_mm[0] > 200 else camera_mm[1] - 8, camera_mm[2]])
    tasks = {"calibration": Task(CORNERS, 6, STILL), "test": Task(GRID, 3, head_reach)}
    return Scene(surface_mm, top_mm, {"main": view}, tasks, lens_known=True)


def _scatter(rng: np.random.Generator, count: int) -> Array:
    return rng.uniform(0.04, 0.96, (count, 2))
