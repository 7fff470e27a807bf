"""When the eyes are hard to see, the confidence says so."""

import cv2
import numpy as np
import pytest

from gazepipe import Tracker
from tests.operators.test_face import faces_in
from tests.support import mean_error_mm, sample_frames

LEFT_LIDS = [386, 374]


@pytest.fixture(scope="module")
def frames():
    return sample_frames(count=24)


@pytest.fixture(scope="module")
def clear(profile, frames):
    return list(Tracker(profile=profile).track(frames))


def confidence(points):
    return np.mean([point.confidence for point in points])


@pytest.mark.parametrize(("shade", "radius_mm"), [(20, 20), (255, 12)], ids=["covered", "in glare"])
def test_with_one_eye_hidden_the_other_serves_with_less_confidence(profile, frames, clear, shade, radius_mm):
    def hidden(image, face):
        centre_px = face.landmarks_px[LEFT_LIDS, :2].mean(0).astype(int).tolist()
        return cv2.circle(image.copy(), centre_px, round(radius_mm * face.head.px_per_mm), (shade,) * 3, -1)

    points = list(Tracker(profile=profile).track(map(hidden, frames, faces_in(frames))))
    assert all(point.valid and point.left_x is None for point in points)
    alone = Tracker(profile=profile, settings={"mapper.eye": "right"}).track(frames)
    assert mean_error_mm(points) < min(2 * mean_error_mm(alone), np.mean([point.error_mm for point in points]))
    assert confidence(points) < confidence(clear)


def test_a_filter_on_confidence_keeps_the_better_points(profile, frames, clear):
    blurred = list(Tracker(profile=profile).track(cv2.GaussianBlur(image, (0, 0), 8) for image in frames))
    ranked = sorted(clear + blurred, key=lambda point: point.confidence)
    assert confidence(blurred) < confidence(clear) - 0.15
    assert mean_error_mm(ranked[24:]) < 0.7 * mean_error_mm(ranked[:24])


def test_a_real_person_s_blinks_do_not_throw_the_point_about(shared):
    """Their lids come down 25 times as they follow a slow dot, which reads as a look up to 30 cm lower."""
    tracker, folder = Tracker(), shared / "data/gaze/far-1"
    tracker.calibrate(folder / "calibration")
    steps_mm = np.diff([point.y_mm for point in tracker.track(folder / "test") if point.valid])
    assert (steps_mm > 100).sum() < 25 / 5
