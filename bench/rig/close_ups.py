"""Renders the pictures that the iris network trains on."""

from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np

from gazepipe.models.eye import IRIS
from gazepipe.models.iris import SOURCE_PX_PER_MM, SOURCE_SIZE_PX
from gazepipe.models.training.portraits import Portrait, write_person
from gazepipe.operators.iris.segment import Segment

from .arrays import Array
from .glasses import Glasses
from .patches import from_the_eyes, photographed, random_light, random_look, steep_bearing_rad, steep_gaze_rad
from .person import Person
from .pose import Pose
from .renderer import Renderer
from .view import View
from .workers import equipment, in_parallel

PICTURES_A_PERSON, POSES_A_LIGHT, VIEWS_A_POSE = 24, 2, 2
GLASSES_SHARE, STEEP_SHARE = 0.35, 0.6


def write_close_ups(assets: Path, seeds: range, folder: Path) -> None:
    """Writes a file for each simulated person, with all eyes shown as left ones. Files that are there are kept."""
    folder.mkdir(parents=True, exist_ok=True)
    list(in_parallel(partial(_write_person, assets, folder), seeds))


def _write_person(assets_folder: Path, folder: Path, seed: int) -> None:
    if not (file := folder / f"{seed}.npz").exists():
        (renderer, assets, rooms), rng = equipment(assets_folder), np.random.default_rng([seed, 6])
        person = Person(assets, seed)
        shade = rng.uniform(0.4, 1.1)  # in real pictures the sclera is often darker than the skin
        person.sclera, person.iris = person.sclera * shade, person.iris * shade
        write_person(file, list(islice(_close_ups(renderer, person, rooms, rng), PICTURES_A_PERSON)))


def _close_ups(renderer: Renderer, person: Person, rooms: list[Array], rng: np.random.Generator) -> Iterator[Portrait]:
    glasses = Glasses(person, rng) if rng.random() < GLASSES_SHARE else None
    for index in count():
        if index % POSES_A_LIGHT == 0:
            light = random_light(rng, rooms, side_lamp_share=0.25)
        posture, gaze_rad = random_look(rng, turn_sigmas_deg=(10, 8, 4), blink_share=0)
        if steep := rng.random() < STEEP_SHARE:
            gaze_rad = steep_gaze_rad(rng)
        pose = Pose(person, posture, posture.to_world(from_the_eyes(gaze_rad, 500)))
        renderer.stage(pose, light, around_eyes_mm=30)
        for eye in (0, 1) * VIEWS_A_POSE:
            bearing_rad = steep_bearing_rad(rng) if steep else np.radians(rng.normal([0, -3], 14))
            camera_mm, centre_mm = posture.to_world(from_the_eyes(bearing_rad, 400)), pose.limbus_centres_mm[eye]
            focal_px = SOURCE_PX_PER_MM * float(np.linalg.norm(camera_mm - centre_mm))
            view = View.aimed(camera_mm, centre_mm, focal_px, SOURCE_SIZE_PX).levelled(*pose.eye_centres_mm)
            image, mask = photographed(renderer, pose, light, view, glasses, rng)
            if np.count_nonzero(mask == IRIS) < Segment.min_iris_mm2 * SOURCE_PX_PER_MM**2:
                continue
            points_px = _outline_px(pose, view, eye, glasses)
            if eye:
                image, mask, points_px = image[:, ::-1], mask[:, ::-1], (SOURCE_SIZE_PX[0] - 1, 0) + points_px * (-1, 1)
            yield Portrait(image, mask, points_px)


def _outline_px(pose: Pose, view: View, eye: int, glasses: Glasses | None) -> Array:
    """The limbus's centre, and the ends of its two semi-axes."""
    radii_mm = pose.person.limbus_radius_mm / np.array([1, pose.person.limbus_ovality])
    steps_mm = (pose.world_from_eyes[eye, :, :2] * radii_mm).T
    points_mm = pose.limbus_centres_mm[eye] + np.r_[[[0, 0, 0]], steps_mm, -steps_mm]
    points_px = glasses.seen_px(pose, view, eye, points_mm) if glasses else view.project(points_mm)
    # Perspective lengthens the nearer end, so each semi-axis is half of the whole axis.
    return np.asarray(points_px[0] + np.r_[[[0, 0]], (points_px[1:3] - points_px[3:]) / 2])
