"""What calibration learns of the eyes, on a rendered person."""

import numpy as np

from bench.accuracy.subjects import Subject
from gazepipe import Tracker

THREE_DEGREES_MM = 28  # at this person's 540 mm


def test_a_calibration_with_a_still_head_holds_when_the_head_moves(render, tmp_path):
    render("webcam", tmp_path, "--seed", 200, "--still")
    tracker = Tracker()
    assert np.nanmean(Subject.measure(tracker, tmp_path / "200").errors_mm(tracker.graph)) < THREE_DEGREES_MM
