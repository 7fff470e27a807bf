"""What each guide takes its reader to have already."""

import shutil
from functools import cache

import cv2
import numpy as np
import pytest

from bench.accuracy.online_study import write_study
from gazepipe import Outputs, Tracker
from gazepipe.calibration.profiles import named_path
from gazepipe.operators.gaze.angles import AVERAGE_KAPPA
from gazepipe.operators.geometry import surface
from gazepipe.operators.geometry.normalisation import (
    FACE_CENTRE_MM,
    HeadPose,
    angles_of,
    normalised_from_camera,
    normalised_picture,
)
from tests.support import ROOT, SAMPLE, sample_frames, write_video


@cache
def _calibrated():
    """A tracker of the person whom the machine's camera films."""
    (tracker := Tracker()).calibrate(ROOT / "tests/app/studio/person")
    return tracker


def a_profile(home):
    named_path("me").parent.mkdir(parents=True, exist_ok=True)
    for path in (named_path("me"), home / "me.json"):
        _calibrated().save(path)


def a_table(home):
    """It stands for what the example in PsychoPy leaves."""
    Outputs(files=[home / "p01.csv"]).run(Tracker(), sample_frames(count=10))


def two_profiles_and_a_recording(home):
    a_profile(home)
    _calibrated().save("ann")
    shutil.copytree(SAMPLE / "test", home / "visit")


def a_study(home):
    pytest.importorskip("pandas", reason="needs the readers extra")
    a_profile(home)
    write_study(home, people=1)
    (home / "pictures").mkdir()
    for trial in "123":
        cv2.imwrite(str(home / f"pictures/{trial}.jpg"), sample_frames(count=1)[0])
    write_video(home / "film.mp4", sample_frames(count=5))


def a_model(home):
    """A ridge regression that has learned our own answers on the sample by heart, in the form of ETH-XGaze's model."""
    onnx = pytest.importorskip("onnx", reason="needs the train extra")
    tracker, pictures, angles = Tracker(), [], []
    for packet in tracker.packets(tracker.prepare(SAMPLE / "calibration")):
        frame, rays, pose = packet.values["camera"], packet.values["eyeball"], HeadPose.of(packet.values["face"].head)
        rotation = normalised_from_camera(centre_mm := pose.in_camera(FACE_CENTRE_MM), pose.camera_from_head)
        picture = normalised_picture(frame.image, pose.lens, rotation, centre_mm, 140, (224, 224))
        pictures.append(picture.transpose(2, 0, 1)[::-1].ravel() / np.float32(255))
        angles.append(
            angles_of(rotation @ surface.visual_axes(rays.axes, rays.camera_from_head, AVERAGE_KAPPA).mean(0))
        )
    mean, angles = np.mean(pictures, axis=0), np.array(angles)[:, ::-1]
    centred = pictures - mean
    weights = centred.T @ np.linalg.solve(centred @ centred.T + np.eye(len(angles)), angles - angles.mean(0))
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["": 17]> ridge (float[1, 3, 224, 224] face) => (float[1, 2] gaze)
        { flat = Flatten(face) gaze = Gemm(flat, weights, offsets) }"""
    )
    for name, values in {"weights": weights, "offsets": angles.mean(0) - mean @ weights}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype("f4"), name))
    onnx.save(model, home / "mine.onnx")


HAS_ALREADY = {
    "README.md": a_profile,
    "docs/apps.md": a_profile,
    "docs/experiments.md": a_table,
    "docs/own-model.md": a_model,
    "docs/pointer.md": a_profile,
    "docs/studio.md": two_profiles_and_a_recording,
    "docs/trials.md": a_study,
}
