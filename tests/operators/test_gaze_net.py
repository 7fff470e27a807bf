"""A user's own network: what it is shown, how its answers are read, and what is refused."""

from dataclasses import replace
from functools import cache
from itertools import islice

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gazepipe import InputError, Tracker
from gazepipe.operators.gaze.angles import AVERAGE_KAPPA, rays_from_angles
from gazepipe.operators.gaze.gain import Gain
from gazepipe.operators.gaze.gaze_net import GazeNet
from gazepipe.operators.gaze.mapper import Mapper
from gazepipe.operators.geometry import surface, unit
from gazepipe.operators.geometry.camera import Lens
from gazepipe.operators.geometry.normalisation import HeadPose, normalised_from_camera, normalised_picture
from gazepipe.operators.messages import Frame, Target
from gazepipe.pipeline import Missing, Stamp
from tests.calibration.simulated_person import SCREEN, rays_at
from tests.support import SAMPLE, gazepipe

torch = pytest.importorskip("torch", reason="needs the train extra")
pytestmark = pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
FACE, EYE = (1, 3, 64, 64), (1, 1, 36, 60)


@pytest.fixture
def model(tmp_path):
    """Exports a function of inputs with these shapes."""

    def export(function, *shapes, dtype=torch.float32, **options):
        module, path = type("Model", (torch.nn.Module,), {"forward": staticmethod(function)})(), tmp_path / "m.onnx"
        with pytest.warns(DeprecationWarning, match="legacy|will be removed"):
            examples = tuple(torch.zeros(shape, dtype=dtype) for shape in shapes)
            torch.onnx.export(module, examples, path, dynamo=False, **options)
        return path

    return export


def constant(*outputs):
    return lambda *inputs: tuple(torch.tensor([each]) + 0 * sum(x.float().sum() for x in inputs) for each in outputs)


@cache
def seen():
    """A frame and its face, with the head turned and well off the picture's middle."""
    tracker = Tracker()
    graph = tracker.prepare(SAMPLE / "test").up_to("face")
    packets = [(each.values["camera"], each.values["face"]) for each in islice(tracker.packets(graph), 30)]
    return max(packets, key=lambda each: abs(each[1].head.centre_px[0] - 640))


def answer(path, frame=None, **parameters):
    (net := GazeNet(model=path, **parameters)).open()
    return net.process(frame or seen()[0], seen()[1])


def visual_axes(rays):
    return unit(surface.visual_axes(rays.axes, rays.camera_from_head, AVERAGE_KAPPA))


YAW, PITCH = np.radians([20, -10]).tolist()
X, Y, Z = (-np.cos(PITCH) * np.sin(YAW)).item(), -np.sin(PITCH).item(), (-np.cos(PITCH) * np.cos(YAW)).item()


def bins(angle_rad):
    return (-((np.arange(90) * 4.0 - 180 - np.degrees(angle_rad)) ** 2) / 50).tolist()


@pytest.mark.parametrize(
    ("outputs", "parameters"),
    [
        ([[PITCH, YAW]], {}),
        ([[-20.0], [-10.0]], {"axes": ["-yaw", "pitch"], "degrees": True}),
        ([[3 * X, -3 * Y, -3 * Z]], {"axes": ["x", "-y", "-z"]}),
        ([bins(YAW), bins(PITCH)], {"axes": ["yaw", "pitch"], "bin_deg": 4}),
        ([[9.0], [PITCH, YAW]], {"outputs": ["gaze"]}),
    ],
)
def test_each_form_of_one_direction_gives_the_same_rays(model, outputs, parameters):
    path = model(constant(*outputs), FACE, output_names=["other", "gaze"][-len(outputs) :])
    expected = rays_from_angles(seen()[1], 20, -10, normalised=True)
    assert answer(path, **parameters).axes == pytest.approx(expected.axes, abs=1e-5)


def test_angles_are_to_the_persons_right_and_upward_and_the_eyes_meet():
    gaze = [(mapper := Mapper(), mapper.reset())[0].process(rays_from_angles(seen()[1], *each), Stamp(0, 0))
            for each in ((0, 0), (10, 0), (0, 10))]  # fmt: skip
    ahead, right, up = (np.multiply(each.point, each.surface.size_mm) for each in gaze)
    step_mm = np.tan(np.radians(10)) * -gaze[0].head_mm[2]
    assert np.r_[right - ahead, up - ahead] == pytest.approx([step_mm, 0, 0, -step_mm], abs=0.05 * step_mm)
    assert gaze[0].eye_points[0] == pytest.approx(gaze[0].eye_points[1], abs=0.01)


@pytest.mark.parametrize("mirror", ["right", "left", "none"])
def test_an_eye_model_gets_the_heads_pose_in_its_own_mirrored_frame(model, mirror):
    """A model that answers with the head's direction must then look where the head points."""
    path = model(lambda eye, head: head + 0 * eye.sum(), EYE, (1, 2))
    rays = answer(path, takes=["eye", "head"], axes=["-yaw", "pitch"], mirror=mirror)
    assert visual_axes(rays) == pytest.approx(np.tile(-rays.camera_from_head[:, 2], (2, 1)), abs=1e-3)


def test_the_flipped_eye_turns_the_other_way(model):
    left, right = visual_axes(answer(model(constant([0, YAW]), EYE), takes=["eye"]))
    plain = visual_axes(answer(model(constant([0, YAW]), EYE), takes=["eye"], mirror="none"))
    assert left == pytest.approx(plain[0])
    assert np.degrees(np.arccos(right @ plain[1])) == pytest.approx(40, abs=0.1)


@pytest.mark.parametrize(
    ("shape", "dtype", "parameters", "expected"),
    [
        (FACE, torch.float32, {}, [1, 0.4, 0.2]),
        ((1, 48, 64, 3), torch.uint8, {"colour": "bgr"}, [51, 102, 255]),
        (FACE, torch.float32, {"white": 255, "mean": (55, 2, 1), "std": (100, 10, 1)}, [2, 10, 50]),
        (EYE, torch.float32, {"white": 255}, [142]),
    ],
)
def test_pictures_come_in_the_models_layout_and_colours(model, shape, dtype, parameters, expected):
    (net := GazeNet(model=model(constant([0.0, 0.0]), shape, dtype=dtype), **parameters)).open()
    given, network = [], net._network
    network._session = type("Spy", (), {"run": lambda _, __, feed: given.extend(feed.values()) or [np.zeros(2)]})()
    net.process(Frame(np.full((720, 1280, 3), (51, 102, 255), "u1"), seen()[0].lens), seen()[1])
    assert given[0].shape == shape
    assert (given[0][0, :, 9, 9] if shape[1] < 4 else given[0][0, 9, 9]) == pytest.approx(expected, abs=1e-4)


def test_the_picture_is_what_the_normalised_camera_would_see_through_no_distortion():
    lens = Lens((1280, 720), 900, 910, 630, 350, (-0.2, 0.05, 0, 0))
    centre_mm, head = np.array([220, -90, 520.0]), Rotation.from_euler("yxz", [25, -10, 20], degrees=True).as_matrix()
    rotation = normalised_from_camera(centre_mm, head)
    assert rotation @ centre_mm == pytest.approx([0, 0, np.linalg.norm(centre_mm)])
    assert (rotation @ head)[1, 0] == pytest.approx(0)
    for offset_mm in ((0, 0, 0), (40, -25, 0)):
        y, x = np.mgrid[:720, :1280] - lens.project(centre_mm + offset_mm @ rotation)[::-1, None, None]
        picture = normalised_picture(np.exp(-(x**2 + y**2) / 8), lens, rotation, centre_mm, 140, (224, 224))
        moments = cv2.moments(picture)
        expected_px = 112 + np.multiply(offset_mm[:2], 960 / 600)  # ETH-XGaze's focal length and distance
        assert [moments[key] / moments["m00"] for key in ("m10", "m01")] == pytest.approx(expected_px, abs=0.1)


def test_a_mirrored_frame_is_flipped_back(model):
    (net := GazeNet(model=model(lambda face: face[:, 0, 30, 20:22], FACE))).open()
    frame, face = seen()
    assert net.process(frame.mirrored(), replace(face, mirrored=True)).axes == pytest.approx(
        net.process(frame, face).axes
    )
    assert HeadPose.of(face.head).eyeballs_mm == pytest.approx(net.process(frame, face).origins_mm)


def test_no_number_is_no_point(model):
    assert answer(model(constant([0.0, 0.0, 0.0]), FACE), axes=["x", "y", "z"]) == Missing("no_direction")


def test_gain_finds_by_how_much_a_network_falls_short():
    rng, grid = np.random.default_rng(0), [(x, y) for x in (0.1, 0.5, 0.9) for y in (0.1, 0.5, 0.9) for _ in range(6)]
    short = Gain(state=np.log([0.8, 0.6]))
    gain = Gain()
    gain.fit([short.process(rays_at(each, rng.normal(0, 4), rng)) for each in grid], [Target(*p, SCREEN) for p in grid])
    assert np.exp(-gain.state) == pytest.approx([0.8, 0.6], rel=0.06)


@pytest.mark.parametrize(
    ("outputs", "shapes", "parameters", "words"),
    [
        ([[0.0] * 5], [FACE], {}, r"gives .*\[1, 5\], but gaze_net wants .* to give pitch, yaw \[1, 2\]"),
        ([[0.0] * 2], [EYE, (1, 2)], {}, r"float32\[1, 1, 36, 60\] and .* Name each of its inputs"),
        ([[0.0] * 2], [(1, 936)], {}, r"face \[1, 3 or 1, height, width\].* is no picture"),
        ([[0.0] * 2], [EYE, (1, 3)], {"takes": ["eye", "head"]}, r"head \[1, 2\]"),
        ([[0.0] * 2], [(2, *FACE[1:])], {}, r"float32\[2, 3, 64, 64\]"),
        ([[0.0] * 2], [FACE], {"bin_deg": 4}, r"two outputs \[1, bins\]"),
        ([[0.0] * 2], [FACE], {"outputs": ["gaze"]}, "no output 'gaze'"),
        ([[0.0] * 2], [EYE], {"mean": (0, 0, 1)}, "one number each"),
    ],
)
def test_a_model_of_other_shapes_is_refused_as_it_is_loaded(model, outputs, shapes, parameters, words):
    with pytest.raises(InputError, match=words):
        GazeNet(model=model(constant(*outputs), *shapes), **parameters).open()


def test_open_sizes_are_asked_for(model):
    sizes = {"input_names": ["face"], "dynamic_axes": {"face": {2: "height", 3: "width"}}}
    path = model(constant([0.0, 0.0]), FACE, **sizes)
    with pytest.raises(InputError, match="size_px"):
        answer(path)
    assert answer(path, size_px=(32, 32)).open == (True, True)


@pytest.mark.parametrize(
    ("graph", "setting", "words"),
    [
        ("webcam", "segment.model={}", "it must take crops uint8[2, 48, 64, 3], and give scores float32[2, 3, 48, 64]"),
        ("webcam", "face.models={.parent}", "it must take picture uint8[1, 128, 128, 3]"),
        ("tricam", "network.model={}", "it must take eyes uint8[1, 3, 2, 20, 40] and places float32[1, 3, 2, 2]"),
    ],
)
def test_weights_that_cannot_stand_in_for_ours_end_the_command(model, tmp_path, graph, setting, words):
    path = model(constant([0.0, 0.0]), FACE)
    for name in ("face_detector.onnx", "face_mesh.onnx"):
        (tmp_path / name).write_bytes(path.read_bytes())
    names = ("left=", "centre=", "right=") if graph == "tricam" else ("",)
    inputs = [f"--input={name}{SAMPLE / 'test/main.mp4'}" for name in names]
    arguments = "run", graph, *inputs, "--set", setting.format(path), "--output", tmp_path / "g.csv"
    assert words in gazepipe(*arguments, status=2).stderr
    assert not (tmp_path / "g.csv").exists()
