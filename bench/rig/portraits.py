"""Renders the portraits that the face network trains on."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazepipe.models.strip import PORTRAIT_EYES_PX, PORTRAIT_PX_PER_MM, PORTRAIT_SIZE_PX
from gazepipe.models.training.portraits import Portrait, write_person

from .arrays import Array
from .glasses import Glasses
from .patches import CORNER_LANDMARKS, LOWER_LID, UPPER_LID, from_the_eyes, photographed, random_light, random_look
from .person import Person, Skin
from .photos import Photo, is_held_out
from .pose import Pose
from .renderer import Renderer
from .view import View
from .workers import equipment, in_parallel

POSES_A_PERSON, POSES_A_LIGHT, VIEWS_A_POSE = 8, 4, 2
STOCK_SKIN_EVERY = 3  # the other people wear a photo


class Spread(NamedTuple):
    """Holds how far the views of a set of portraits stray from the front."""

    bearing_deg: tuple[int, int]  # the mean of the camera's yaw and pitch, from the head
    bearing_sigmas_deg: tuple[int, int]
    max_bearing_rad: float
    glasses_share: float


# A head that follows the gaze turns far and nods, and its glasses' rims then cross the eyes.
USUAL, WIDE = Spread((0, 2), (14, 13), 0.75, 0.35), Spread((0, 9), (27, 20), 0.9, 0.5)


def write_portraits(assets: Path, photos: Path, seeds: range, folder: Path, spread: Spread) -> None:
    """Writes a file for each simulated person. Files that are there already are kept."""
    paths = [path for path in sorted(photos.glob("*.jpg")) if not is_held_out(path)]
    folder.mkdir(parents=True, exist_ok=True)
    list(in_parallel(partial(_write_person, assets, paths, folder, spread), seeds))


def _write_person(assets_folder: Path, photos: list[Path], folder: Path, spread: Spread, seed: int) -> None:
    if (file := folder / f"{seed}.npz").exists():
        return
    (renderer, assets, rooms), rng = equipment(assets_folder), np.random.default_rng([seed, 5])
    skin: Skin | None = None
    while seed % STOCK_SKIN_EVERY and not skin:
        if photo := Photo.read(photos[rng.integers(len(photos))]):
            skin = photo.skin(assets_folder)
    person = Person(assets, seed, skin)
    shade = rng.uniform(0.3, 0.85 if skin else 1.1)  # in real pictures the sclera is often darker than the skin
    person.sclera, person.iris = person.sclera * shade, person.iris * shade
    if skin:  # a photo has its own shine, wet margins, liner and make-up
        person.skin_gloss *= 0.5
        person.paint *= [rng.uniform(0, 0.7), rng.uniform(0.3, 1), 1, 0]
    write_person(file, list(_portraits(renderer, person, rooms, spread, rng)))


def _portraits(
    renderer: Renderer, person: Person, rooms: list[Array], spread: Spread, rng: np.random.Generator
) -> Iterator[Portrait]:
    glasses = Glasses(person, rng) if rng.random() < spread.glasses_share else None
    for index in range(POSES_A_PERSON):
        if index % POSES_A_LIGHT == 0:
            light = random_light(rng, rooms, side_lamp_share=0.2)
        posture, gaze_rad = random_look(rng, turn_sigmas_deg=(14, 9, 4), blink_share=0.07)
        pose = Pose(person, posture, posture.to_world(from_the_eyes(gaze_rad, rng.uniform(350, 900))))
        renderer.stage(pose, light, around_eyes_mm=100)
        for _ in range(VIEWS_A_POSE):
            # The camera stands near what is looked at, and most often above it.
            bearing_rad = np.radians(rng.normal(spread.bearing_deg, spread.bearing_sigmas_deg)) + 0.5 * gaze_rad
            bearing_rad = bearing_rad.clip(-spread.max_bearing_rad, spread.max_bearing_rad)
            view = _framed(pose, posture.to_world(from_the_eyes(bearing_rad, rng.uniform(300, 900))))
            image, mask = photographed(renderer, pose, light, view, glasses, rng)
            facing = view.camera_from_world[:2] @ posture.world_from_head[:, 2]
            yield Portrait(image, mask, _points_px(pose, view, glasses), facing)


def _framed(pose: Pose, camera_mm: Array) -> View:
    middle_mm = _corners_mm(pose).mean((0, 1))
    focal_px = PORTRAIT_PX_PER_MM * float(np.linalg.norm(camera_mm - pose.eye_centres_mm.mean(0)))
    view = View.aimed(camera_mm, middle_mm, focal_px, PORTRAIT_SIZE_PX).levelled(*pose.eye_centres_mm)
    return view.window(view.project(middle_mm) - PORTRAIT_EYES_PX, PORTRAIT_SIZE_PX)


def _corners_mm(pose: Pose) -> Array:
    return np.asarray(pose.vertices_mm[pose.person.assets.landmarks[np.array(CORNER_LANDMARKS)]])


def _points_px(pose: Pose, view: View, glasses: Glasses | None) -> Array:
    """The POINTS of models/eye.py, for each eye."""
    centres_mm = np.stack([pose.limbus_centres_mm, pose.eye_centres_mm], axis=1)
    points_mm = np.concatenate([centres_mm, _corners_mm(pose), pose.lid_margins_mm[:, [UPPER_LID, LOWER_LID]]], axis=1)
    if glasses:
        return np.array([glasses.seen_px(pose, view, eye, each_mm) for eye, each_mm in enumerate(points_mm)])
    return view.project(points_mm)
