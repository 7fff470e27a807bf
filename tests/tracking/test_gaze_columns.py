"""The angles of gaze, the eyes' openness and `on_screen`, against what the sample's person was rendered to do."""

import math

import cv2
import numpy as np
import pytest

from gazepipe import Tracker
from gazepipe.operators.gaze.mapper import Mapper
from gazepipe.operators.geometry import surface
from gazepipe.operators.geometry.camera import Lens
from gazepipe.operators.messages import Rays
from gazepipe.operators.sinks.row import gaze_point
from gazepipe.operators.sources.recording_format import read_targets
from gazepipe.pipeline import Missing, Stamp
from tests.support import SAMPLE
from tests.tracking.setups import CORNERS, faces_of, frames_of, tracked


def point_of(yaw_deg, pitch_deg):
    """Of an average person 600 mm before the camera, who turns both head and eyes that way."""
    turn = cv2.Rodrigues(np.radians([0, yaw_deg, 0]))[0] @ cv2.Rodrigues(np.radians([-pitch_deg, 0, 0]))[0]
    axes = ((0, 0, -1) - surface.kappa_in_head(surface.PRIOR_MEAN)) @ turn.T
    origins_mm = np.array([[31.5, 0, 600], [-31.5, 0, 600]])
    mapper = Mapper()
    mapper.reset()
    rays = Rays(Lens.guess((640, 480)), turn, origins_mm, axes, np.full(2, 0.01), (True, True))
    return gaze_point(mapper.process(rays, Stamp(0, 0)), Stamp(0, 0))


@pytest.mark.parametrize(("yaw_deg", "pitch_deg", "on_screen"), [(0, -15, 1), (20, -10, 1), (-40, -10, 0), (5, 20, 0)])
def test_the_angles_are_in_the_cameras_frame(yaw_deg, pitch_deg, on_screen):
    point = point_of(yaw_deg, pitch_deg)
    assert (point.gaze_yaw_deg, point.gaze_pitch_deg) == pytest.approx((yaw_deg, pitch_deg), abs=0.5)
    assert point.x_mm == pytest.approx(531 / 2 + 600 * math.tan(math.radians(yaw_deg)), abs=5)
    assert point.on_screen == on_screen


@pytest.mark.parametrize("calibrated", [True, False])
def test_they_follow_a_rendered_person_with_or_without_a_profile(profile, calibrated):
    points, targets = (
        tracked(Tracker(profile=profile if calibrated else None), frames_of("test")),
        read_targets(SAMPLE / "test"),
    )
    xs, ys = np.transpose([(targets[point.frame].x, targets[point.frame].y) for point in points])
    assert np.corrcoef(xs, [point.gaze_yaw_deg for point in points])[0, 1] > 0.9
    assert np.corrcoef(ys, [point.gaze_pitch_deg for point in points])[0, 1] < -0.8
    openness_mm = [point.left_openness_mm for point in points]
    assert 4 < np.median(openness_mm) < 12
    assert np.corrcoef(ys, openness_mm)[0, 1] < -0.6  # the lids follow a downward look
    assert np.mean([point.on_screen for point in points]) > 0.9


def test_a_covered_eye_has_no_openness(profile):
    face = faces_of("test")[0]
    centre_px = face.landmarks_px[CORNERS["left"], :2].mean(0).astype(int).tolist()
    image = cv2.circle(frames_of("test")[0].copy(), centre_px, round(20 * face.head.px_per_mm), (20,) * 3, -1)
    (point,) = tracked(Tracker(profile=profile), [image])
    assert point.left_openness_mm == 0
    assert point.right_openness_mm > 4


def test_a_frame_without_a_point_tells_what_it_can():
    blink, away, dark = (gaze_point(Missing(status), Stamp(0, 0)) for status in ("blink", "no_face", "too_dark"))
    assert (blink.left_openness_mm, blink.on_screen) == (0, None)
    assert (away.left_openness_mm, away.on_screen) == (None, 0)
    assert (dark.left_openness_mm, dark.on_screen) == (None, None)
