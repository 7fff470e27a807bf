"""The accuracy that the README claims, on data that nothing was fitted to, by the data's own scorer."""

import re
import subprocess
import sys

import numpy as np
import pytest

from bench.accuracy.sets import score, track
from tests.support import gazepipe, rows


@pytest.mark.parametrize(
    ("graph", "name", "limit_mm"),
    [
        ("webcam", "gaze/tablet", 10),
        ("webcam", "gaze/laptop", 29),
        ("webcam", "gaze/far-1", 36),
        ("webcam", "gaze/far-3", 39),
        ("webcam", "rendered/webcam-a", 10),
        ("webcam", "rendered/webcam-b", 13),
        ("asgaze", "rendered/phone", 13),
        ("asgaze_shape", "rendered/phone", 16),
    ],
)
def test_the_error_stays_low(shared, tmp_path, graph, name, limit_mm):
    folder, profile, table = shared / "data" / name, tmp_path / "p", tmp_path / "g.csv"
    gazepipe("calibrate", graph, "--input", folder / "calibration", "--profile", profile)
    gazepipe("run", graph, "--input", folder / "test", "--profile", profile, "--output", table)
    verdict = subprocess.check_output([sys.executable, shared / "score.py", folder / "test", table], text=True)
    (smoothed_mm, valid), (raw_mm, _) = re.findall(r"mean ([\d.]+) mm.*coverage (\d+)%", verdict)
    assert max(float(smoothed_mm), float(raw_mm)) <= limit_mm
    assert int(valid) >= 95
    ours = score(folder, rows(table))
    assert ours.raw_mm.mean() == pytest.approx(float(raw_mm), abs=0.051)
    assert np.mean(ours.smoothed_mm <= ours.claimed_mm) >= 0.85
    if "webcam-" not in name:  # there the head moves far from calibration's, which looks like a moved camera
        assert np.median(ours.claimed_mm) <= 2.5 * ours.smoothed_mm.mean()


@pytest.mark.parametrize("name", ["gaze/tablet", "gaze/glasses-a"])
def test_a_change_of_rounding_hardly_moves_the_error(shared, monkeypatch, name):
    def error_mm():
        folder = shared / "data" / name
        return score(folder, track(folder, "webcam", [])).raw_mm.mean()

    with_ipp_mm = error_mm()
    monkeypatch.setenv("OPENCV_IPP", "disabled")
    assert error_mm() == pytest.approx(with_ipp_mm, rel=0.03)
