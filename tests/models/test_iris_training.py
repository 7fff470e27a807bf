"""The recipe of the iris network, from rendering to weights that run, at a size that takes seconds."""

import subprocess
import sys

import numpy as np
import pytest

from gazepipe.models.eye import IRIS
from gazepipe.models.iris import IRIS_WEIGHTS
from gazepipe.models.loader import Network
from gazepipe.models.training.iris.dataset import make_batch


@pytest.fixture(scope="module")
def close_ups(render, tmp_path_factory):
    """Three people whom the shipped weights have never seen."""
    folder = tmp_path_factory.mktemp("close-ups")
    render("close-ups", folder, "--seed", 90000, "--people", 3)
    return folder


def errors(weights, folder):
    """The mean error of the outline's five numbers over that of a blind guess, and the iris's overlap with its mask."""
    close_ups, shares, _, truth_px = (
        np.concatenate(each) for each in make_batch([0], sorted(folder.glob("*.npz")) * 8)
    )
    scores, outlines_px, _ = Network(weights)(close_ups)
    x, y, xx, xy, yx, yy = outlines_px.reshape(-1, 6).T
    errors_px = np.c_[x, y, (xx + yy) / 2, (xx - yy) / 2, (xy + yx) / 2] - truth_px
    found, iris = scores.argmax(1) == IRIS, shares.argmax(1) == IRIS
    return abs(errors_px).mean(0) / abs(truth_px - truth_px.mean(0)).mean(0), (found & iris).sum() / (
        found | iris
    ).sum()


def test_the_shipped_weights_read_the_shape_of_new_irises(close_ups):
    shares_of_blind, overlap = errors(IRIS_WEIGHTS, close_ups)
    assert (shares_of_blind[2:] < 0.5).all()
    assert (shares_of_blind[:2] < 1).all()  # a close-up is centred already, so there the guess is a good one
    assert overlap > 0.88  # as for the eye network


@pytest.mark.parametrize("flags", [[], ["--plain-loss"]])
def test_a_few_steps_from_the_shipped_weights_keep_what_they_know(close_ups, tmp_path, flags):
    pytest.importorskip("torch", reason="needs the train extra")
    command = [sys.executable, "-m", "gazepipe.models.training", "iris", close_ups, tmp_path, *flags]
    subprocess.run([*command, "--start", IRIS_WEIGHTS, "--minutes", "0.001", "--buffer-gb", "0"], check=True)
    assert (tmp_path / "iris.onnx").read_bytes() != IRIS_WEIGHTS.read_bytes()
    assert errors(tmp_path / "iris.onnx", close_ups)[0] == pytest.approx(errors(IRIS_WEIGHTS, close_ups)[0], abs=0.1)
