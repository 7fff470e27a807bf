"""A researcher trains a network on the simulator's own normalised views, and compares it with ours."""

from dataclasses import replace

import numpy as np
import pytest

from gazepipe import Tracker
from gazepipe.calibration.accuracy import POOR_DEG
from gazepipe.operators.gaze.angles import AVERAGE_KAPPA
from gazepipe.operators.geometry import surface, unit
from gazepipe.operators.geometry.normalisation import HeadPose, normalised_from_camera
from tests.support import gazepipe, rows

torch = pytest.importorskip("torch", reason="needs the train extra")
SEED, POSES, VIEWS, STEPS = 7, 160, 2, 1200
SIZE_PX, FOCAL_PX, DISTANCE_MM = (60, 36), 960, 600  # MPIIGaze's
MARGIN_PX = 4  # for shifts, since the face mesh and the simulator do not put an eye's corners at quite the same place
GRAPH = """\
nodes:
  camera: {op: camera}
  rays:   {op: net, in: camera, gaze_net.model: mine.onnx, gaze_net.takes: [eye]}
  mapper: {op: mapper, in: rays}
  smooth: {op: smooth, in: mapper}
"""


@pytest.fixture(scope="module")
def study(shared, mesa, tmp_path_factory):
    """One person's recordings, with their truth, and a network that has learned their eyes."""
    from bench.rig import scenes
    from bench.rig.recordings import Conditions, Sitting, _film

    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(SEED)
    tasks = {
        "calibration": scenes.Task(scenes.GRID, 2, scenes.SWAYING),
        "test": scenes.Task(rng.uniform(0.05, 0.95, (8, 2)), 3, scenes.FREE),
    }
    scene = replace(scenes.webcam(rng, scenes.SWAYING), tasks=tasks, lens_known=True)
    for task in tasks:  # here, since a pool's workers would hang in this process's OpenGL
        _film(shared / "rig/assets", (Sitting(SEED, scene, Conditions(), folder), task, "main"))
    train(*normalised_views(shared / "rig/assets", rng), folder / "mine.onnx")
    (folder / "mine.yaml").write_text(GRAPH)
    return folder


def normalised_views(assets_folder, rng):
    """Renders each eye through a normalised camera, so no code of the tracker's has a part in pictures or angles."""
    from bench.rig.patches import CORNER_LANDMARKS, from_the_eyes
    from bench.rig.person import Person
    from bench.rig.pose import Pose, Posture
    from bench.rig.recordings import Conditions, lit, sensor_for
    from bench.rig.view import View
    from bench.rig.workers import equipment

    renderer, assets, _ = equipment(assets_folder)
    person, pictures, angles = Person(assets, SEED), [], []
    light, sensor = lit(assets, np.random.default_rng([SEED, 2]), Conditions()), sensor_for(person, Conditions())
    size_px = tuple(side_px + 2 * MARGIN_PX for side_px in SIZE_PX)
    for _ in range(POSES):
        posture = Posture(rng.normal(0, [8, 4, 3]), blink=rng.uniform(0, 0.08))
        target_mm = from_the_eyes(np.radians(rng.uniform([-32, -30], [32, 10])), DISTANCE_MM)
        renderer.stage(pose := Pose(person, posture, target_mm), light, around_eyes_mm=30)
        for eye in (0, 1) * VIEWS:
            middle_mm = pose.vertices_mm[assets.landmarks[list(CORNER_LANDMARKS[eye])]].mean(0)
            camera_mm = middle_mm + DISTANCE_MM * unit(np.r_[rng.normal([0, 0.15], 0.1), 1])
            view = View.aimed(camera_mm, middle_mm, FOCAL_PX, size_px).levelled(*pose.eye_centres_mm)
            picture = replace(sensor, blur_px=0.9).capture(renderer.draw(view)[0][..., :3].copy(), rng, np.zeros(2))
            x, y, z = view.camera_from_world @ unit(target_mm - pose.eye_centres_mm[eye])
            pictures.append(picture[:, ::-1] if eye else picture)
            angles.append((np.arcsin(-y), np.arctan2(x if eye else -x, -z)))
    return torch.tensor(np.array(pictures)).permute(0, 3, 1, 2) / 255, torch.tensor(angles).float()


def train(pictures, angles, path):
    nn = torch.nn
    torch.manual_seed(0)
    sizes = (3, 8), (8, 16), (16, 16)
    layers = [each for a, b in sizes for each in (nn.Conv2d(a, b, 3, 2, 1), nn.BatchNorm2d(b), nn.ReLU())]
    network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(16 * 5 * 8, 32), nn.ReLU(), nn.Linear(32, 2))
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.005, STEPS)
    for _ in range(STEPS):
        batch, corners_px = torch.randint(len(pictures), (32,)), torch.randint(2 * MARGIN_PX + 1, (32, 2)).tolist()
        crops = torch.stack(
            [
                picture[:, y : y + SIZE_PX[1], x : x + SIZE_PX[0]]
                for picture, (x, y) in zip(pictures[batch], corners_px, strict=True)
            ]
        )
        optimiser.zero_grad()
        (network(crops * (0.9 + 0.2 * torch.rand(32, 1, 1, 1))) - angles[batch]).abs().mean().backward()
        optimiser.step()
        schedule.step()
    with pytest.warns(DeprecationWarning, match="legacy|will be removed"):
        torch.onnx.export(network.eval(), (crops[:1],), path, dynamo=False)


def between_deg(first, second):
    return np.degrees(np.arccos(np.vecdot(unit(first), unit(second)).clip(max=1)))


def test_the_normalisation_and_the_rays_agree_with_the_simulators_angles(study, monkeypatch):
    monkeypatch.chdir(study)
    tracker, truth = Tracker("mine.yaml"), np.load("test/truth.npz")
    corner_mm, right_mm, down_mm = truth["surface_corners_mm"]
    fractions = np.array([(float(row["x"]), float(row["y"])) for row in rows(study / "test/targets.csv")])
    sights = (corner_mm + fractions @ [right_mm - corner_mm, down_mm - corner_mm])[:, None] - truth["eyeballs_mm"]
    frame_errors_deg, ray_errors_deg = [], []
    for packet, sight, (left_mm, right_mm) in zip(
        tracker.packets(tracker.prepare("test")), sights, truth["eyeballs_mm"], strict=True
    ):
        pose, rays = HeadPose.of((face := packet.values["rays.face"]).head), packet.values["rays.gaze_net"]
        down = unit(np.cross(left_mm, left_mm - right_mm))
        true_rotation = np.array([np.cross(down, unit(left_mm)), down, unit(left_mm)])
        rotation = normalised_from_camera(pose.eye_middles_mm(face.landmarks_px)[0], pose.camera_from_head)
        frame_errors_deg.append(between_deg(rotation @ sight[0], true_rotation @ sight[0]))
        ray_errors_deg.append(between_deg(surface.visual_axes(rays.axes, rays.camera_from_head, AVERAGE_KAPPA), sight))
    print(f"{np.mean(frame_errors_deg)=} {np.max(frame_errors_deg)=} {np.mean(ray_errors_deg)=}")
    assert np.max(frame_errors_deg) < 1
    assert np.mean(ray_errors_deg) < between_deg(-truth["eyeballs_mm"], sights).mean() / 4  # of guessing "the camera"


def test_it_calibrates_and_appears_in_the_comparison(study):
    printed = gazepipe("compare", "webcam", "mine.yaml", "--input", ".", "--output", "table.csv", cwd=study).stdout
    print(printed)
    ours, theirs = rows(study / "table.csv")
    assert (ours["graph"], theirs["graph"], theirs["recording"]) == ("webcam", "mine.yaml", "test")
    assert float(theirs["error_deg"]) < POOR_DEG
    assert float(theirs["valid_percent"]) == 100
    assert all(float(row[name]) > 0 for row in (ours, theirs) for name in ("rms_s2s_deg", "cpu_ms"))
    assert f"{float(theirs['error_mm']):.1f}" in next(line for line in printed.splitlines() if "mine.yaml" in line)
