"""What calibration learns of the eyes, on a rendered person."""

import subprocess
import sys

import numpy as np

from bench.accuracy.subjects import Subject
from gazepipe import Tracker
from tests.support import ROOT

THREE_DEGREES_MM = 28  # at this person's 540 mm


def test_a_calibration_with_a_still_head_holds_when_the_head_moves(shared, mesa, tmp_path):
    render = [sys.executable, "-m", "bench.rig", "webcam", tmp_path, "--assets", shared / "rig/assets"]
    subprocess.run([*render, "--seed", "200", "--still"], check=True, cwd=ROOT)
    tracker = Tracker()
    assert np.nanmean(Subject.measure(tracker, tmp_path / "200").errors_mm(tracker.graph)) < THREE_DEGREES_MM
