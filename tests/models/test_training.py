import csv
from itertools import islice

import cv2
import numpy as np
import pytest

from gazepipe import Tracker
from gazepipe.models.eye import CROP_MM_PER_PX, CROP_SIZE_PX, IRIS, LIMBUS, PATCH_SIZE_PX, WEIGHTS, centred_crop
from gazepipe.models.loader import Network
from gazepipe.operators.geometry import length
from gazepipe.operators.iris.segment import Segment
from tests.support import gazepipe, mean_error_mm


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch", reason="needs the train extra")


@pytest.fixture(scope="module")
def eyes(render, tmp_path_factory):
    """Two people whom the shipped weights have never seen."""
    folder = tmp_path_factory.mktemp("eyes")
    render("patches", folder, "--seed", 90000, "--people", 2)
    return folder


def labelled(folder):
    """The crops of the eyes that `segment` takes for open, with each one's iris and the centre of its limbus."""
    rows = list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))
    affine = centred_crop(PATCH_SIZE_PX)
    images = (cv2.GaussianBlur(cv2.imread(folder / f"{row['name']}.jpg"), (0, 0), 0.8) for row in rows)
    masks = (cv2.imread(folder / f"{row['name']}.png", cv2.IMREAD_GRAYSCALE) for row in rows)
    crops = np.array([cv2.warpAffine(image, affine, CROP_SIZE_PX) for image in images])
    irises = np.array([cv2.warpAffine(mask, affine, CROP_SIZE_PX, flags=cv2.INTER_NEAREST) == IRIS for mask in masks])
    centres_px = np.array([[float(row["limbus_x"]), float(row["limbus_y"]), 1] for row in rows]) @ affine.T
    shown = irises.sum((1, 2)) * CROP_MM_PER_PX**2 >= Segment.min_iris_mm2
    return crops[shown], irises[shown], centres_px[shown]


def scored(weights, folder):
    """The median error of the limbus's centre in pixels, and the iris's overlap with its mask."""
    crops, irises, centres_px = labelled(folder)
    scores, points_px, _ = Network(weights)(crops)
    found = scores.argmax(1) == IRIS
    return np.median(length(points_px[:, LIMBUS] - centres_px)), (found & irises).sum() / (found | irises).sum()


def blind_error_px(folder):
    """The median error of a guess that never looks at the picture."""
    centres_px = labelled(folder)[2]
    return np.median(length(centres_px - np.median(centres_px, axis=0)))


def test_the_shipped_weights_see_new_rendered_eyes_as_well_as_they_claim(eyes):
    (crops, _, centres_px), (error_px, overlap) = labelled(eyes), scored(WEIGHTS, eyes)
    _, points_px, sigmas_px = Network(WEIGHTS)(crops)
    ratios = abs(points_px[:, LIMBUS] - centres_px) / sigmas_px[:, LIMBUS]
    assert ratios.mean() < 1 + 3 / np.sqrt(ratios.size)  # a Laplace error over its scale has a mean and a sigma of 1
    assert error_px < blind_error_px(eyes) / 4
    assert overlap > 0.88


def test_training_from_nothing_halves_the_error_of_a_blind_guess(torch, eyes, tmp_path):
    gazepipe("train", eyes, "--output", tmp_path / "new.onnx", "--steps", 200)
    error_px, overlap = scored(tmp_path / "new.onnx", eyes)
    assert error_px < blind_error_px(eyes) / 2
    assert overlap > 4 * labelled(eyes)[1].mean()  # which is the overlap of calling every pixel iris


def test_tuning_on_masks_alone_keeps_the_points(torch, eyes, tmp_path):
    (tmp_path / "own").mkdir()
    for path in [*eyes.glob("*.jpg"), *eyes.glob("*.png")]:
        (tmp_path / "own" / path.name).symlink_to(path)
    train = "train", tmp_path / "own", "--output", tmp_path / "tuned.onnx", "--steps", 15
    assert "--tune" in gazepipe(*train, status=2).stderr
    gazepipe(*train, "--tune")
    assert (tmp_path / "tuned.onnx").read_bytes() != WEIGHTS.read_bytes()
    assert scored(tmp_path / "tuned.onnx", eyes) == pytest.approx(scored(WEIGHTS, eyes), abs=0.1)


def test_the_papers_loss_is_least_at_the_truth_and_grows_with_distance(torch):
    from gazepipe.models.training.losses import asgaze_loss

    def shares(edge):
        iris = (edge - torch.arange(20.0)).clamp(0, 1).expand(1, 4, 20)
        return torch.stack([0 * iris, 1 - iris, iris], dim=1)

    distance = (torch.arange(20.0) - 9.8).expand(1, 4, 20)
    distances = torch.stack([0 * distance + 8, -distance, distance], dim=1)
    losses = [
        float(asgaze_loss((shares(edge) + 1e-4).log(), shares(10.3), distances, 1)) for edge in (10.3, 10.7, 12, 15)
    ]
    assert losses == sorted(losses)
    assert losses[0] < 0.01


def test_tricams_eye_branch_beats_a_ridge_on_real_eyes_and_its_weights_help(torch, shared):
    from bench.accuracy.views import scores_mm

    ridge_mm, weighted_mm, equal_mm, _ = scores_mm(shared / "data/views").values()
    assert ridge_mm[0] == pytest.approx(6.7, abs=0.05)  # as the data's own notes have it
    assert weighted_mm[0] < ridge_mm[0]
    assert weighted_mm[1] < 0.8 * equal_mm[1]


def test_tricam_trains_on_a_recording_and_its_weights_track(torch, shared, tmp_path):
    recording, weights = shared / "data/rendered/tricam/test", tmp_path / "mine.onnx"
    train = "train", "--network", "tricam", "--output", weights, "--tune", "--steps", 6
    assert "Mean error on the last fifth" in gazepipe(*train, recording, recording).stdout
    points = Tracker("tricam", settings={"network.model": weights}).track(recording)
    assert mean_error_mm(islice(points, 12), recording) < 80


def test_tricam_learns_a_crowd_from_nothing_and_ignores_missing_eyes(torch):
    from gazepipe.models.training.tricam import general
    from gazepipe.models.training.tricam.network import TricamNetwork
    from gazepipe.models.training.tricam.samples import Samples

    torch.manual_seed(0)
    places = 0.3 + 0.4 * torch.rand(4, 16, 1, 1, 2).expand(4, 16, 3, 2, 2)
    crowd = Samples(
        torch.zeros(4, 16, 3, 2, 20, 40, dtype=torch.uint8), places, 900 * (places[:, :, 0, 0] - 0.5), 0 * places
    )
    errors_mm = list(general.train(network := TricamNetwork(), crowd, 60))
    assert errors_mm[-1] < 0.6 * errors_mm[0]
    one = crowd.at(0).without(torch.tensor([[True], [False], [False]]))
    assert network(one.eyes, one.places).weights[:, :2].max() < 1e-6
