"""Renders labelled eye patches, in the format that `gazepipe train` reads."""

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from gazepipe.models.eye import PATCH_SIZE_PX, PATCH_WIDTH_MM

from .arrays import Array, unit
from .glasses import Glasses
from .light import Light
from .person import Person
from .pose import Pose, Posture
from .renderer import Renderer
from .sensor import develop, exposure_for, quantise
from .view import View
from .workers import equipment, in_parallel

POSES_A_PERSON, POSES_A_LIGHT, VIEWS_A_POSE = 10, 2, 2
CORNER_LANDMARKS = (42, 45), (39, 36)  # inner and outer, for each eye
UPPER_LID, LOWER_LID = 9, 29  # places in the loop of the lid's margin
EXPRESSIONS = (
    "browDown",
    "browInnerUp",
    "browOuterUp",
    "cheekRaiser",
    "cheekSquint",
    "eyeSquint",
    "eyeWide",
    "mouthSmile",
)


def random_expression(rng: np.random.Generator) -> dict[str, float]:
    strengths = rng.uniform(0, 0.7, len(EXPRESSIONS)) * (rng.random(len(EXPRESSIONS)) < 0.2)
    return {f"{name}_{side}": strength for name, strength in zip(EXPRESSIONS, strengths, strict=True) for side in "LR"}


def random_light(rng: np.random.Generator, rooms: list[Array], side_lamp_share: float) -> Light:
    side_lamp = rng.uniform(-40, 40) if rng.random() < side_lamp_share else 0
    return Light(rooms[rng.integers(len(rooms))], rng.random(), rng.lognormal(0.2, 0.9), side_lamp)


def random_look(
    rng: np.random.Generator, turn_sigmas_deg: tuple[int, ...], blink_share: float
) -> tuple[Posture, Array]:
    """Returns a posture, and the yaw and pitch of the gaze in radians."""
    blink = rng.uniform(0.3, 1) if rng.random() < blink_share else abs(rng.normal(0, 0.08))
    posture = Posture(rng.normal(0, turn_sigmas_deg), np.zeros(3), blink, rng.uniform(1, 3.2), random_expression(rng))
    return posture, np.radians(rng.normal([0, -5], [16, 12]).clip(-36, [36, 25]))


def steep_gaze_rad(rng: np.random.Generator) -> Array:
    return np.radians(rng.uniform([-40, -30], [40, 22]))


def steep_bearing_rad(rng: np.random.Generator) -> Array:
    return np.asarray(np.radians(rng.normal([0, -26], 10).clip(-48, 25)))


def photographed(
    renderer: Renderer, pose: Pose, light: Light, view: View, glasses: Glasses | None, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Returns a clean BGR picture of the staged pose, at a random exposure, and its mask."""
    picture, mask = renderer.draw(view)
    radiance = picture[..., :3] + light.backdrop(view) * (1 - picture[..., 3:])
    if glasses:
        glasses.paint(pose, light, view, radiance, mask)
    exposure = np.float32(exposure_for(pose.person.skin_colour) * rng.lognormal(0, 0.3))
    return quantise(develop(radiance * exposure))[..., ::-1], mask


def render_patches(assets: Path, seeds: range, folder: Path, *, steep: bool) -> None:
    """Writes forty patches of the person with each seed, all shown as left eyes.

    `steep` is for a camera under a wide, near surface, which sees the eyes at up to 60 degrees from their gaze.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "labels.csv").open("w", newline="") as file:
        table = None
        for rows in in_parallel(partial(_write_person, assets, folder, steep), seeds):
            if table is None:
                table = csv.DictWriter(file, list(rows[0]))
                table.writeheader()
            table.writerows(rows)


def _write_person(assets_folder: Path, folder: Path, steep: bool, seed: int) -> list[dict[str, object]]:
    renderer, assets, rooms = equipment(assets_folder)
    rows: list[dict[str, object]] = []
    for image, mask, labels in _person_patches(renderer, Person(assets, seed), rooms, steep):
        name = f"{seed}-{len(rows):02}"
        cv2.imwrite(str(folder / f"{name}.jpg"), image, [cv2.IMWRITE_JPEG_QUALITY, 97])
        cv2.imwrite(str(folder / f"{name}.png"), mask)
        rows.append({"name": name, **labels})
    return rows


def _person_patches(
    renderer: Renderer, person: Person, rooms: list[Array], steep: bool
) -> Iterator[tuple[Array, Array, dict[str, object]]]:
    rng = np.random.default_rng([person.seed, 1])
    glasses = Glasses(person, rng) if rng.random() < 0.25 else None
    for index in range(POSES_A_PERSON):
        if index % POSES_A_LIGHT == 0:
            light = random_light(rng, rooms, side_lamp_share=0.25)
        posture, gaze_rad = random_look(rng, turn_sigmas_deg=(10, 8, 4), blink_share=0.08)
        if steep:
            gaze_rad = steep_gaze_rad(rng)
        pose = Pose(person, posture, posture.to_world(from_the_eyes(gaze_rad, 600)))
        renderer.stage(pose, light, around_eyes_mm=46)
        for eye in (0, 1) * VIEWS_A_POSE:
            bearing_rad = np.radians(rng.normal([0, -5], [15, 15]).clip(-42, [42, 30])) + 0.25 * gaze_rad
            if steep:
                bearing_rad = steep_bearing_rad(rng)
            view = _close_up(pose, eye, posture.to_world(from_the_eyes(bearing_rad, rng.uniform(300, 800))))
            image, mask = photographed(renderer, pose, light, view, glasses, rng)
            mirror = slice(None, None, -1 if eye else 1)
            yield image[:, mirror], mask[:, mirror], _labels(pose, view, eye, glasses)


def from_the_eyes(bearing_rad: Array, distance_mm: float) -> Array:
    return np.asarray([0, 36, 85] + distance_mm * unit([*np.tan(bearing_rad), 1]))


def _close_up(pose: Pose, eye: int, camera_mm: Array) -> View:
    """Centred between the eye's corners and level with the line through both eyes, as the tracker crops."""
    middle_mm = pose.vertices_mm[pose.person.assets.landmarks[list(CORNER_LANDMARKS[eye])]].mean(0)
    view = View.aimed(
        camera_mm,
        middle_mm,
        PATCH_SIZE_PX[0] / PATCH_WIDTH_MM * float(np.linalg.norm(camera_mm - middle_mm)),
        PATCH_SIZE_PX,
    )
    return view.levelled(*pose.eye_centres_mm)


def _labels(pose: Pose, view: View, eye: int, glasses: Glasses | None) -> dict[str, object]:
    inner_mm, outer_mm = pose.vertices_mm[pose.person.assets.landmarks[list(CORNER_LANDMARKS[eye])]]
    centre_mm = pose.eye_centres_mm[eye]
    points_mm = {
        "limbus": pose.limbus_centres_mm[eye],
        "eyeball": centre_mm,
        "inner": inner_mm,
        "outer": outer_mm,
        "upper": pose.lid_margins_mm[eye, UPPER_LID],
        "lower": pose.lid_margins_mm[eye, LOWER_LID],
        # Where the eyeball's centre would be after a step of 1 mm along each axis of the head.
        **{f"head_{name}": centre_mm + axis for name, axis in zip("xyz", pose.posture.world_from_head.T, strict=True)},
    }
    row: dict[str, object] = {"eye": f"{pose.person.seed}-{'lr'[eye]}"}
    for name, point_mm in points_mm.items():
        x_px, y_px = glasses.seen_px(pose, view, eye, point_mm) if glasses else view.project(point_mm)
        row |= {f"{name}_x": f"{PATCH_SIZE_PX[0] - 1 - x_px if eye else x_px:.3f}", f"{name}_y": f"{y_px:.3f}"}
    return row
