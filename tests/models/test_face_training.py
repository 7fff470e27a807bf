"""The recipes that start from portraits, from rendering to weights that track, at a size that takes seconds."""

import subprocess
import sys
import zipfile
from itertools import islice

import numpy as np
import pytest

from gazepipe import Tracker
from gazepipe.models.eye import CROP_MM_PER_PX, LIMBUS, STEADY_WEIGHTS
from gazepipe.models.loader import Network
from gazepipe.models.training.camera import Camera
from gazepipe.models.training.face.dataset import StripBatch, make_eye_batch, make_strip_batch
from tests.support import ROOT, SAMPLE, TWO_DEGREES_MM

torch = pytest.importorskip("torch", reason="needs the train extra")


@pytest.fixture(scope="module")
def portraits(shared, mesa, tmp_path_factory):
    """Three people whom the shipped weights have never seen. Two wear a photo."""
    folder = tmp_path_factory.mktemp("portraits")
    with zipfile.ZipFile(shared / "training/faces.zip") as archive:
        for name in sorted(name for name in archive.namelist() if name.endswith(".jpg"))[:24]:
            (folder / name.rpartition("/")[2]).write_bytes(archive.read(name))
    render = [sys.executable, "-m", "bench.rig", "portraits", folder, "--assets", shared / "rig/assets"]
    subprocess.run([*render, "--photos", folder, "--seed", "90000", "--people", "3"], check=True, cwd=ROOT)
    return folder


def test_the_labels_follow_each_shift_and_mirror(portraits, monkeypatch):
    monkeypatch.setattr(Camera, "random", lambda *_: Camera(2, 0.3, 1, 0, None, 1))
    batch = make_eye_batch([0], sorted(portraits.glob("*.npz")) * 8)
    points_px = Network(STEADY_WEIGHTS)(batch.crops.reshape(-1, 48, 64, 3), batch.facings.reshape(-1, 2))[1]
    found_px, true_px = (each.reshape(-1, 6, 2)[:, LIMBUS] for each in (points_px, batch.points_px))
    assert np.median(np.hypot(*(found_px - true_px).T)) * CROP_MM_PER_PX < 0.65  # half of what the shifts alone are


def test_training_goes_on_from_its_checkpoint_and_its_weights_track(portraits, tmp_path):
    def steps():
        command = [sys.executable, "-m", "gazepipe.models.training", "eye_steady", portraits, tmp_path]
        subprocess.run([*command, "--start", STEADY_WEIGHTS, "--minutes", "0.001", "--buffer-gb", "0"], check=True)
        return torch.load(tmp_path / "eye_steady.pt")["step"], (tmp_path / "eye_steady.onnx").read_bytes()

    assert (first := steps()) == steps()
    assert first[1] != STEADY_WEIGHTS.read_bytes()
    trackers = (Tracker(settings={"segment.model": each}) for each in (tmp_path / "eye_steady.onnx", "steady"))
    points = (list(islice(tracker.track(SAMPLE / "test"), 12)) for tracker in trackers)
    apart_mm = [np.hypot(a.x_mm - b.x_mm, a.y_mm - b.y_mm) for a, b in zip(*points, strict=True)]
    assert np.median(apart_mm) < TWO_DEGREES_MM / 2  # a few steps, while the rate warms up, change little


def test_a_signature_learns_to_tell_people_and_their_mirror_images_apart(portraits):
    from gazepipe.models.training.face.signature import MatchingLoss, SignatureNetwork
    from gazepipe.models.training.trainer import Trainer

    torch.manual_seed(0)
    batch = StripBatch(*map(torch.from_numpy, make_strip_batch([0], sorted(portraits.glob("*.npz")) * 2)))
    trainer = Trainer(MatchingLoss(SignatureNetwork(), 3), lambda: batch, bfloat16=False)
    losses = list(islice(trainer.run(1e6, 1e-9), 120))  # so short a period holds one step
    assert losses[-1] < np.log(6) / 10  # a guess among three people and their mirror images gives log 6
