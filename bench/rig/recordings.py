"""Renders recordings of simulated people, with the truth beside each."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av
import numpy as np
from ruamel.yaml import YAML

from .acting import Moment, act, in_between
from .arrays import Array
from .assets import Assets
from .camera import Camera
from .glasses import Glasses
from .light import Light
from .person import Person
from .pose import Pose
from .scenes import Scene
from .sensor import Sensor, exposure_for
from .workers import equipment, in_parallel

FPS = 10
FIXATION_SCATTER_MM = 1.5
INDOORS = "apartment", "hall", "interior", "lab", "lobby", "workshop"
LIGHTINGS = "even", "dim", "side"


@dataclass(frozen=True)
class Conditions:
    lighting: str = "even"
    glasses: bool = False
    lively: bool = False  # blinks, speech and expressions
    distortion: float = 0  # OpenCV's k1
    quality: int = 19  # H.264's CRF
    screen: float = 1.5  # its radiance, where the light on the face is 1
    skin_albedo: float | None = None  # in place of the person's own

    @classmethod
    def hard(cls, seed: int, *, glasses: bool = False) -> "Conditions":
        distortion = np.random.default_rng([seed, 3]).uniform(-0.08, 0.03)
        return cls(LIGHTINGS[seed % len(LIGHTINGS)], glasses, lively=True, distortion=distortion, quality=22)


@dataclass(frozen=True)
class Sitting:
    """One person in one scene. Each of the scene's tasks becomes a recording in `folder`."""

    seed: int
    scene: Scene
    conditions: Conditions
    folder: Path
    limbus_ovality: float | None = None
    fps: int = FPS  # a multiple of FPS


def render_sittings(assets: Path, sittings: list[Sitting]) -> None:
    films = [(each, task, view) for each in sittings for task in each.scene.tasks for view in each.scene.views]
    films.sort(key=lambda film: -len(film[0].scene.tasks[film[1]].targets))  # the longest first
    list(in_parallel(partial(_film, assets), films))


def _film(assets_folder: Path, film: tuple[Sitting, str, str]) -> None:
    """One camera's video of one task. The scene's first camera also writes the targets and the truth."""
    (renderer, assets, _), (sitting, task, view) = equipment(assets_folder), film
    scene, conditions, folder = sitting.scene, sitting.conditions, sitting.folder / task
    person, rng = Person(assets, sitting.seed), np.random.default_rng([sitting.seed, 2])
    person.limbus_ovality = sitting.limbus_ovality or person.limbus_ovality
    if conditions.skin_albedo:
        gain = np.float32(conditions.skin_albedo / person.skin_colour.mean())
        person.skin, person.skin_colour = (gain * person.skin).clip(0, 1), gain * person.skin_colour
    light, sensor = lit(assets, rng, conditions), sensor_for(person, conditions)
    glasses = Glasses(person, np.random.default_rng([person.seed, 4])) if conditions.glasses else None
    moments = {name: act(each, rng, lively=conditions.lively) for name, each in scene.tasks.items()}[task]
    looks_mm = scene.on_surface_mm(np.array([moment.target for moment in moments]))
    looks_mm[:, :2] += rng.normal(0, FIXATION_SCATTER_MM, (len(moments), 2))
    if sitting.fps > FPS:
        moments, looks_mm = in_between(moments, looks_mm, sitting.fps // FPS)
    grain = np.random.default_rng([person.seed, *f"{task}{view}".encode()])
    camera = Camera(scene.views[view], light, sensor, grain, conditions.distortion)
    truth: dict[str, list[Array]] = defaultdict(list)
    folder.mkdir(parents=True, exist_ok=True)
    with av.open(folder / f"{view}.mp4", "w") as video:
        stream = video.add_stream(
            "libx264", sitting.fps, options={"crf": str(conditions.quality), "preset": "veryfast"}
        )
        stream.cctx.width, stream.cctx.height = camera.view.size_px
        for moment, look_mm in zip(moments, looks_mm, strict=True):
            pose = Pose(person, moment.posture, look_mm, glasses.rotation_gain if glasses else 1)
            renderer.stage(pose, light)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(camera.shoot(renderer, pose, glasses), "rgb24")))
            truth["camera_from_head"].append(camera.view.camera_from_world @ moment.posture.world_from_head)
            truth["eyeballs_mm"].append(camera.view.to_camera(pose.eye_centres_mm))
            truth["limbus_mm"].append(camera.view.to_camera(pose.limbus_centres_mm))
        video.mux(stream.encode())
    if view == next(iter(scene.views)):
        _describe(folder, scene, moments)
        np.savez(
            folder / "truth.npz",
            allow_pickle=False,
            **truth,
            blinking=[moment.blinking for moment in moments],
            camera_matrix=camera.view.matrix,
            distortion=conditions.distortion,
            surface_corners_mm=camera.view.to_camera(scene.on_surface_mm(np.array([(0, 0), (1, 0), (0, 1)]))),
            skin_albedo=person.skin_colour.mean(),
            eye_colour=person.eye_colour,
            lighting=conditions.lighting,
            glasses=conditions.glasses,
        )


def sensor_for(person: Person, conditions: Conditions) -> Sensor:
    dim = conditions.lighting == "dim"
    return Sensor(exposure_for(person.skin_colour) * (0.45 if dim else 1), noise=0.016 if dim else 0.008)


def lit(assets: Assets, rng: np.random.Generator, conditions: Conditions) -> Light:
    room, turn, side = assets.room(str(rng.choice(INDOORS))), rng.random(), rng.choice([-1, 1])
    screen = conditions.screen * (3 if conditions.lighting == "dim" else 1)
    return Light(room, turn, screen, side_lamp=30 * side * (conditions.lighting == "side"))


def _describe(folder: Path, scene: Scene, moments: list[Moment]) -> None:
    looks = [(frame, *each.target) for frame, each in enumerate(moments) if not (each.blinking or each.in_saccade)]
    rows = [f"{frame},{x:.5f},{y:.5f}\n" for frame, x, y in looks]
    (folder / "targets.csv").write_text("frame,x,y\n" + "".join(rows))
    cameras: dict[str, dict[str, object]] = {name: {"frames": f"{name}.mp4"} for name in scene.views}
    for name, view in scene.views.items() if scene.lens_known else ():
        (fx, _, cx), (_, fy, cy), _ = view.matrix.tolist()
        cameras[name]["intrinsics"] = {"fx": fx, "fy": fy, "cx": cx, "cy": cy}
    surface = {"size_mm": [round(float(length), 1) for length in scene.surface_mm], "size_px": [1920, 1080]}
    YAML(typ="safe").dump({"surface": surface, "cameras": cameras}, folder / "recording.yaml")
