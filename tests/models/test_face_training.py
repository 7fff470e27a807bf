"""The recipes that start from portraits, from rendering to weights that track, at a size that takes seconds."""

import subprocess
import sys
import zipfile
from itertools import islice

import numpy as np
import pytest

from gazepipe import Tracker
from gazepipe.models.eye import CROP_MM_PER_PX, LIMBUS, STEADY_WEIGHTS, WEIGHTS
from gazepipe.models.loader import Network
from gazepipe.models.strip import FACING, HEAD_WEIGHTS, MIDDLE, STRIP_MM_PER_PX
from gazepipe.models.training.camera import Camera
from gazepipe.models.training.face.dataset import StripBatch, make_eye_batch, make_strip_batch
from gazepipe.models.training.face.teacher import make_taught_batch
from tests.support import ROOT, SAMPLE, TWO_DEGREES_MM

torch = pytest.importorskip("torch", reason="needs the train extra")


@pytest.fixture(scope="module")
def portraits(shared, render, tmp_path_factory):
    """Three people whom the shipped weights have never seen. Two wear a photo, and `real` has the photos."""
    folder = tmp_path_factory.mktemp("portraits")
    with zipfile.ZipFile(shared / "training/faces.zip") as archive:
        for name in sorted(name for name in archive.namelist() if name.endswith(".jpg"))[:24]:
            (folder / name.rpartition("/")[2]).write_bytes(archive.read(name))
    render("portraits", folder, "--photos", folder, "--seed", 90000, "--people", 3)
    real = "photos", folder / "real", "--photos", folder
    subprocess.run([sys.executable, "-m", "bench.rig", *real], check=True, cwd=ROOT)
    return folder


@pytest.fixture
def sharp(monkeypatch):
    monkeypatch.setattr(Camera, "random", lambda *_: Camera(2, 0.3, 1, 0, None, 1))


def test_the_labels_of_eyes_follow_each_shift_and_mirror(portraits, sharp):
    batch = make_eye_batch([0], sorted(portraits.glob("*.npz")) * 8)
    points_px = Network(STEADY_WEIGHTS)(batch.crops.reshape(-1, 48, 64, 3), batch.facings.reshape(-1, 2))[1]
    found_px, true_px = (each.reshape(-1, 6, 2)[:, LIMBUS] for each in (points_px, batch.points_px))
    assert np.median(np.hypot(*(found_px - true_px).T)) * CROP_MM_PER_PX < 0.65  # half of what the shifts alone are


@pytest.mark.parametrize("pattern", ["*.npz", "real/*.npz"])
def test_the_labels_of_strips_follow_each_shift_and_mirror(portraits, sharp, pattern):
    # The shifts must stand well above the error of the mesh, which labels the photos.
    batch = make_strip_batch([0], (sorted(portraits.glob(pattern)) * 8)[:24], slip=5)
    truth = batch.poses.reshape(-1, 9)
    errors, blind = abs(Network(HEAD_WEIGHTS)(batch.strips.reshape(-1, 48, 64, 3))[0] - truth), truth - truth.mean(0)
    for part in MIDDLE, FACING:
        assert np.median(errors[:, part]) < np.median(abs(blind[:, part])) / 2


def trained(kind, portraits, folder, *options):
    command = [sys.executable, "-m", "gazepipe.models.training", kind, portraits, folder, *options]
    subprocess.run([*command, "--minutes", "0.001", "--buffer-gb", "0"], check=True)
    return torch.load(folder / f"{kind}.pt")["step"], (folder / f"{kind}.onnx").read_bytes()


def test_training_goes_on_from_its_checkpoint_and_its_weights_track(portraits, tmp_path):
    first, again = (trained("eye_steady", portraits, tmp_path, "--start", STEADY_WEIGHTS) for _ in range(2))
    assert first == again
    assert first[1] != STEADY_WEIGHTS.read_bytes()
    trackers = Tracker(settings={"segment.model": tmp_path / "eye_steady.onnx"}), Tracker()
    points = (list(islice(tracker.track(SAMPLE / "test"), 12)) for tracker in trackers)
    apart_mm = [np.hypot(a.x_mm - b.x_mm, a.y_mm - b.y_mm) for a, b in zip(*points, strict=True)]
    assert np.median(apart_mm) < TWO_DEGREES_MM / 2  # a few steps, while the rate warms up, change little


@pytest.mark.parametrize("clean", [False, True])
def test_a_teacher_s_labels_follow_each_crop_of_a_photo(portraits, sharp, clean):
    batch = make_taught_batch([0], sorted(portraits.glob("real/*.npz")), STEADY_WEIGHTS, clean=clean)
    # Other weights read each crop by itself, so they know nothing of how the labels were carried between the crops.
    found_px = Network(WEIGHTS)(batch.crops.reshape(-1, 48, 64, 3))[1].reshape(batch.points_px.shape)
    labels_px, found_px = (each[..., LIMBUS, :] for each in (batch.points_px, found_px))
    shifts_px = labels_px - labels_px.mean(1, keepdims=True)
    assert np.median(abs(found_px - found_px.mean(1, keepdims=True) - shifts_px)) < np.median(abs(shifts_px)) / 2


def test_the_steady_network_trains_on_photos_too(portraits, tmp_path):
    trained("eye_steady", portraits, tmp_path, "--start", STEADY_WEIGHTS, "--photos", portraits / "real")
    batch = make_taught_batch([0], sorted(portraits.glob("real/*.npz")), STEADY_WEIGHTS)
    inputs = batch.crops.reshape(-1, 48, 64, 3), batch.facings.reshape(-1, 2)
    after, before = (Network(path)(*inputs)[1] for path in (tmp_path / "eye_steady.onnx", STEADY_WEIGHTS))
    assert 0 < np.median(abs(after - before)) * CROP_MM_PER_PX < 0.5


def test_the_head_network_trains_on_photos_too(portraits, tmp_path):
    trained("head", portraits, tmp_path, "--start", HEAD_WEIGHTS, "--photos", portraits / "real")
    strips = make_strip_batch([0], sorted(portraits.glob("real/*.npz"))).strips[:, 0]
    after, before = (Network(path)(strips)[0][:, MIDDLE] for path in (tmp_path / "head.onnx", HEAD_WEIGHTS))
    assert 0 < np.median(abs(after - before)) * STRIP_MM_PER_PX < 1


def test_a_signature_learns_to_tell_people_and_their_mirror_images_apart(portraits):
    from gazepipe.models.training.face.signature import MatchingLoss, SignatureNetwork
    from gazepipe.models.training.trainer import Trainer

    torch.manual_seed(0)
    batch = StripBatch(*map(torch.from_numpy, make_strip_batch([0], sorted(portraits.glob("*.npz")) * 2)))
    trainer = Trainer(MatchingLoss(SignatureNetwork(), 3), lambda: batch)
    losses = [trainer.learn(0) for _ in range(120)]
    assert losses[-1] < np.log(6) / 10  # a guess among three people and their mirror images gives log 6
