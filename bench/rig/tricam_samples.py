"""Renders what the Tri-Cam network sees, without the rest of the picture: whole frames would take hours a person.

No face tracker runs. The eyes' places are the true ones plus its noise, as measured on rendered people.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from gazepipe.models.eye import CROP_MM_PER_PX, CROP_SIZE_PX
from gazepipe.models.tricam import ABSENT, CAMERAS, EYE_SIZE_PX, from_top_centre_mm, place, small_eye
from gazepipe.models.warp import cut
from gazepipe.operators.face.eye_crop import picture_from_crops
from gazepipe.operators.geometry.camera import Lens
from gazepipe.operators.geometry.head import Head, project

from . import scenes
from .acting import seated
from .arrays import Array
from .glasses import Glasses
from .light import Light
from .patches import CORNER_LANDMARKS, random_expression
from .person import Person
from .pose import Pose, Posture
from .recordings import FIXATION_SCATTER_MM, LIGHTINGS, Conditions, lit, sensor_for
from .renderer import Renderer
from .scenes import Scene
from .sensor import Sensor
from .view import View
from .workers import equipment, in_parallel

# The face mesh's error in the middle of an eye: for a person, along the head's axes, and from frame to frame.
BIAS_MM, BIAS_SPREAD_MM, JITTER_MM, SCALE_JITTER = (1.2, -0.7, 0.7), (1.0, 0.6, 2.0), 0.7, 0.015
SEATS_DEG = -30, -20, -10, -5, 0, 5, 10, 20, 30
WINDOW_PX, WINDOW_PX_PER_MM = (208, 72), 1.8  # holds both eyes
EDGE_MM = 25  # nearer to the picture's edge than this, too little of the face shows to find the eye
BLINK_SHARE, GLASSES_SHARE, SAMPLES_A_JOB = 0.02, 0.3, 250


@dataclass(frozen=True)
class Session:
    """Looks by one person at one rig, each with a new place of the head."""

    seed: int
    count: int
    surface_mm: tuple[float, float] = scenes.TRICAM_MONITOR_MM
    seat_deg: float | None = None  # for a head that only sways, this far aside
    calibrates: bool = False  # the first looks are the thirteen points, with a swaying head
    part: int = 0


def render_sessions(assets: Path, sessions: list[Session]) -> list[dict[str, Array]]:
    """For each, the arrays of `models/training/tricam/samples.py`."""
    return list(in_parallel(partial(_render, assets), sessions))


def in_parts(seed: int, count: int, surface_mm: tuple[float, float]) -> list[Session]:
    starts = range(0, count, SAMPLES_A_JOB)
    return [Session(seed, min(SAMPLES_A_JOB, count - start), surface_mm, part=start) for start in starts]


def _render(assets_folder: Path, session: Session) -> dict[str, Array]:
    renderer, assets, _ = equipment(assets_folder)
    rng, person = np.random.default_rng([session.seed, 5]), Person(assets, session.seed)
    scene, conditions = scenes.tricam(rng, session.surface_mm), Conditions(LIGHTINGS[session.seed % len(LIGHTINGS)])
    light, sensor = lit(assets, rng, conditions), replace(sensor_for(person, conditions), blur_px=0.6)
    glasses = Glasses(person, rng) if rng.random() < GLASSES_SHARE else None
    bias_mm = rng.normal(BIAS_MM, BIAS_SPREAD_MM) * [[1, 1, 1], [-1, 1, 1]]

    rng = np.random.default_rng([session.seed, 6, session.part])
    rows = []
    for index in range(session.count):
        fraction, posture = _look(session, index, rng)
        look_mm = scene.on_surface_mm(fraction[None])[0] + rng.normal(0, FIXATION_SCATTER_MM, 3) * [1, 1, 0]
        pose = Pose(person, posture, look_mm, glasses.rotation_gain if glasses else 1)
        renderer.stage(pose, light, around_eyes_mm=21)
        middles_mm = pose.vertices_mm[assets.landmarks[np.array(CORNER_LANDMARKS)]].mean(1)
        middles_mm = middles_mm + bias_mm @ posture.world_from_head.T
        seen = [_see(renderer, scene, name, pose, light, sensor, glasses, middles_mm, rng) for name in CAMERAS]
        eyes, places, turns = map(np.array, zip(*seen, strict=True))
        rows.append((eyes, places.astype("f4"), from_top_centre_mm(fraction, scene.surface_mm).astype("f4"), turns))
    return dict(zip(("eyes", "places", "points_mm", "turns"), map(np.array, zip(*rows, strict=True)), strict=True))


def _look(session: Session, index: int, rng: np.random.Generator) -> tuple[Array, Posture]:
    calibrating = session.calibrates and index < len(scenes.THIRTEEN)
    if calibrating or session.seat_deg is not None:
        head = rng.uniform(-1, 1, 6) * scenes.SWAYING + seated(session.seat_deg or 0)
    else:
        head = rng.uniform(-1, 1, 6) * scenes.FREE + seated(rng.uniform(-30, 30) * (rng.random() < 0.1))
    lids = rng.uniform(0.5, 1) if rng.random() < BLINK_SHARE and not calibrating else rng.uniform(0, 0.08)
    expression = {name: weight / 2 for name, weight in random_expression(rng).items()}
    posture = Posture(head[:3], head[3:], lids, rng.uniform(1.4, 2.6), expression)
    return scenes.THIRTEEN[index] if calibrating else rng.uniform(0.02, 0.98, 2), posture


def _see(
    renderer: Renderer, scene: Scene, camera: str, pose: Pose, light: Light, sensor: Sensor, glasses: Glasses | None,
    middles_mm: Array, rng: np.random.Generator,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """One camera's two eye images, their places, and the eyes' optical axes across the images."""
    view = scene.views[camera]
    px_per_mm = view.matrix[0, 0] / view.to_camera(middles_mm.mean(0))[2]
    middles_px = view.project(middles_mm) + rng.normal(0, JITTER_MM * px_per_mm, (2, 2))
    inside = (np.minimum(middles_px, view.size_px - middles_px) > EDGE_MM * px_per_mm).all()
    if not inside:
        return np.zeros((2, *EYE_SIZE_PX[::-1]), "u1"), np.full((2, 2), ABSENT), np.zeros((2, 2), "f4")

    zoom = WINDOW_PX_PER_MM / px_per_mm
    corner_px = middles_px.mean(0) - np.divide(WINDOW_PX, 2 * zoom)
    window = view.window(corner_px, WINDOW_PX, zoom)
    picture, labels = renderer.draw(window)
    radiance = picture[..., :3] + 0.3 * (1 - picture[..., 3:])
    if glasses:
        glasses.paint(pose, light, window, radiance, labels)
    grey = sensor.capture(cv2.cvtColor(radiance, cv2.COLOR_RGB2GRAY), rng, np.zeros(2))
    head = Head(Lens.guess(view.size_px), np.eye(3), middles_px.mean(0), px_per_mm * rng.normal(1, SCALE_JITTER))
    window_from_crops = window.matrix @ np.linalg.inv(view.matrix) @ picture_from_crops(head, middles_px)
    crops = [cut(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), each, CROP_SIZE_PX) for each in window_from_crops]
    return (
        np.array(list(map(small_eye, crops))),
        place(middles_px, view.size_px),
        _turns(window, pose, window_from_crops),
    )


def _turns(view: View, pose: Pose, view_from_crops: Array) -> Array:
    ends_px = view.project(np.stack([pose.eye_centres_mm, pose.eye_centres_mm + pose.optical_axes], axis=1))
    in_crops_px = np.array(list(map(project, np.linalg.inv(view_from_crops), ends_px)), "f4")
    return np.asarray((in_crops_px[:, 1] - in_crops_px[:, 0]) * CROP_MM_PER_PX)
