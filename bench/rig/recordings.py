"""Renders a calibration and a test recording of one person, with the truth beside each."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from ruamel.yaml import YAML

from .acting import Moment, act
from .arrays import Array
from .assets import Assets
from .camera import Camera
from .glasses import Glasses
from .light import Light
from .person import Person
from .pose import Pose
from .renderer import Renderer
from .scenes import Scene
from .sensor import Sensor, exposure_for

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

    @classmethod
    def hard(cls, seed: int, *, glasses: bool = False) -> "Conditions":
        distortion = np.random.default_rng([seed, 3]).uniform(-0.08, 0.03)
        return cls(LIGHTINGS[seed % len(LIGHTINGS)], glasses, lively=True, distortion=distortion, quality=22)


def render_set(renderer: Renderer, person: Person, scene: Scene, conditions: Conditions, folder: Path) -> None:
    rng = np.random.default_rng([person.seed, 2])
    light = _light(person.assets, rng, conditions)
    dim = conditions.lighting == "dim"
    sensor = Sensor(exposure_for(person.skin_colour) * (0.45 if dim else 1), noise=0.016 if dim else 0.008)
    glasses = Glasses(person, np.random.default_rng([person.seed, 4])) if conditions.glasses else None
    scripts = {name: act(getattr(scene, name), rng, lively=conditions.lively) for name in ("calibration", "test")}
    for name, moments in scripts.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        camera = Camera(scene.views["main"], light, sensor, rng, conditions.distortion)
        truth: dict[str, list[Array]] = defaultdict(list)
        with av.open(folder / name / "main.mp4", "w") as video:
            stream = video.add_stream("libx264", FPS, options={"crf": str(conditions.quality), "preset": "veryfast"})
            stream.cctx.width, stream.cctx.height = camera.view.size_px
            for moment in moments:
                target_mm = scene.on_surface_mm(moment.target[None])[0] + rng.normal(0, FIXATION_SCATTER_MM, 3) * [
                    1,
                    1,
                    0,
                ]
                pose = Pose(person, moment.posture, target_mm, glasses.rotation_gain if glasses else 1)
                renderer.stage(pose, light, eyes_only=False)
                video.mux(stream.encode(av.VideoFrame.from_ndarray(camera.shoot(renderer, pose, glasses), "rgb24")))
                truth["camera_from_head"].append(camera.view.camera_from_world @ moment.posture.world_from_head)
                truth["eyeballs_mm"].append(camera.view.to_camera(pose.eye_centres_mm))
                truth["limbus_mm"].append(camera.view.to_camera(pose.limbus_centres_mm))
            video.mux(stream.encode())
        _describe(folder / name, scene, moments)
        np.savez(
            folder / name / "truth.npz",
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


def _light(assets: Assets, rng: np.random.Generator, conditions: Conditions) -> Light:
    room, turn, side = assets.room(str(rng.choice(INDOORS))), rng.random(), rng.choice([-1, 1])
    screen = conditions.screen * (3 if conditions.lighting == "dim" else 1)
    return Light(room, turn, screen, side_lamp=30 * side * (conditions.lighting == "side"))


def _describe(folder: Path, scene: Scene, moments: list[Moment]) -> None:
    rows = [f"{frame},{m.target[0]:.5f},{m.target[1]:.5f}\n" for frame, m in enumerate(moments) if not m.blinking]
    (folder / "targets.csv").write_text("frame,x,y\n" + "".join(rows))
    camera: dict[str, object] = {"frames": "main.mp4"}
    if scene.lens_known:
        (fx, _, cx), (_, fy, cy), _ = scene.views["main"].matrix.tolist()
        camera["intrinsics"] = {"fx": fx, "fy": fy, "cx": cx, "cy": cy}
    surface = {"size_mm": [round(float(length), 1) for length in scene.surface_mm], "size_px": [1920, 1080]}
    YAML(typ="safe").dump({"surface": surface, "cameras": {"main": camera}}, folder / "recording.yaml")
