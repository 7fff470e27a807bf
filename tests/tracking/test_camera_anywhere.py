"""The camera may be turned, far away, zoomed in, or change its pictures. The person is rendered."""

from itertools import islice

import cv2
import numpy as np
import pytest

from gazepipe import InputError, Tracker
from gazepipe.models.loader import Network
from gazepipe.operators.face.search import BURST_RUNS
from gazepipe.operators.sources.media import read_video
from tests.app.studio.actors import PERSON
from tests.operators.test_face import faces_in
from tests.support import TWO_DEGREES_MM, mean_error_mm
from tests.tracking.setups import assert_within, calibrated, frames_of, head_of, record, room, tracked


def with_change(folder, change):
    """The points, where calibration and test were both filmed that way."""
    return tracked(calibrated(folder, map(change, frames_of("calibration"))), map(change, frames_of("test")))


def turned(image, quarters):
    return np.ascontiguousarray(np.rot90(image, quarters))


@pytest.fixture(scope="module")
def plain(profile):
    return tracked(Tracker(profile=profile), frames_of("test"))


@pytest.mark.parametrize(("quarters", "step"), [(1, 1), (2, 1), (3, -1)])
def test_a_turned_camera_is_as_good_as_an_upright_one(tmp_path, plain, quarters, step):
    points = with_change(tmp_path, lambda image: turned(image, quarters)[:, ::step])
    assert_within(points, 1.25 * mean_error_mm(plain), valid=1)
    for name in ("head_roll_deg", "head_yaw_deg"):
        gaps_deg = [getattr(ours, name) - getattr(upright, name) for ours, upright in zip(points, plain, strict=True)]
        assert np.median(np.abs(gaps_deg)) < 3


@pytest.mark.parametrize("camera_quarters", [0, 1], ids=["upright camera", "camera turned with the head"])
def test_a_head_may_lie_on_its_side(tmp_path, plain, camera_quarters):
    images = [turned(image, camera_quarters - 1) for image in frames_of("calibration")]
    record(tmp_path, images)
    table = np.loadtxt(tmp_path / "targets.csv", delimiter=",", skiprows=1)
    np.savetxt(
        tmp_path / "targets.csv", np.c_[table[:, [0, 2]], 1 - table[:, 1]], "%g", ",", header="frame,x,y", comments=""
    )
    description = tmp_path / "recording.yaml"
    description.write_text(description.read_text().replace("598.0, 336.4", "336.4, 598.0"))
    tracker = Tracker()
    tracker.calibrate(tmp_path)
    points = tracked(tracker, (turned(image, camera_quarters - 1) for image in frames_of("test")))
    assert_within([point._replace(x=1 - point.y, y=point.x) for point in points], 1.25 * mean_error_mm(plain), valid=1)
    assert abs(np.median([point.head_roll_deg for point in points])) == pytest.approx(90, abs=10)


def test_four_corners_listed_one_step_late_are_not_taken_for_a_turned_camera(tmp_path):
    record(tmp_path, frames_of("calibration"))
    table = np.loadtxt(tmp_path / "targets.csv", delimiter=",", skiprows=1)
    corners = table[(abs(table[:, 1:] - 0.5) > 0.35).all(1)]
    np.savetxt(
        tmp_path / "targets.csv",
        np.c_[corners[:, [0, 2]], 1 - corners[:, 1]],
        "%g",
        ",",
        header="frame,x,y",
        comments="",
    )
    with pytest.raises(InputError, match="out of step"):
        Tracker().calibrate(tmp_path)


def test_a_camera_that_is_upside_down_needs_no_profile():
    upright, inverted = (
        tracked(Tracker(), (turned(image, each) for image in frames_of("test")[:12])) for each in (0, 2)
    )
    assert (
        np.median([abs(one.x - other.x) + abs(one.y - other.y) for one, other in zip(upright, inverted, strict=True)])
        < 0.05
    )


@pytest.mark.parametrize(("corner_px", "quarters"), [((0, 0), 0), ((1700, 60), 1), ((300, 780), 2), ((1240, 500), 3)])
def test_a_small_face_is_found_anywhere_and_any_way_up(corner_px, quarters):
    head = turned(head_of(frames_of("test")[0], 0.45)[36:252], quarters)
    face = faces_in([room((head, *corner_px), size_px=(1920, 1080))] * 30)[-1]
    (near,) = faces_in([cv2.resize(head, None, fx=2, fy=2)])
    assert face.landmarks_px[[33, 263], :2] - corner_px == pytest.approx(near.landmarks_px[[33, 263], :2] / 2, abs=3)
    assert face.head.view_from_head[:2, 0] == pytest.approx([[1, 0], [0, -1], [-1, 0], [0, 1]][quarters], abs=0.3)


def test_a_small_face_to_one_side_is_tracked_from_its_first_frame(tmp_path):
    points = with_change(tmp_path, lambda image: room((head_of(image, 0.7), 60, 500), size_px=(1920, 1080)))
    assert_within(points, 1.5 * TWO_DEGREES_MM, valid=1)


def test_the_search_runs_about_one_network_a_frame_and_still_finds_a_newcomer_at_once(monkeypatch):
    runs, call, rng = [], Network.__call__, np.random.default_rng(0)
    monkeypatch.setattr(Network, "__call__", lambda *arguments: runs.append(1) or call(*arguments))
    faces_in(cv2.resize(rng.integers(0, 255, (9, 16, 3), "u1"), (1280, 720)) for _ in range(90))
    assert len(runs) <= 90 + BURST_RUNS + 4
    seated = room((head_of(frames_of("test")[0], 0.4), 1050, 400))
    assert [type(face).__name__ for face in faces_in([room()] * 150 + [seated])[-2:]] == ["Missing", "Face"]


@pytest.mark.parametrize("quarters", [0, 3])
def test_eyes_alone_are_tracked(tmp_path, quarters):
    x, y = faces_in(frames_of("calibration")[:1], head="mesh")[0].head.centre_px.astype(int)
    swaying = [image for image, _ in islice(read_video(PERSON / "main.mp4"), 48)]  # a free head would leave the picture
    calibration, test = (
        [turned(each[y - 50 : y + 50, x - 115 : x + 135], quarters) for each in part]
        for part in (frames_of("calibration"), swaying)
    )
    assert_within(tracked(calibrated(tmp_path, calibration), test), 1.5 * TWO_DEGREES_MM, recording=PERSON)


def test_a_close_up_of_something_else_is_no_face():
    image = frames_of("test")[0]
    for part in (room(size_px=(300, 140)), image[520:660, 490:790], image[:140, :300], image[60:200, 490:790]):
        assert {face.reason for face in faces_in([np.ascontiguousarray(part)] * 3)} == {"no_face"}


def test_the_size_may_change_during_calibration(tmp_path, plain):
    scales = [0.5] * 20 + [1] * 30 + [0.75] * 28
    images = (
        cv2.resize(each, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for each, scale in zip(frames_of("calibration"), scales, strict=True)
    )
    assert_within(tracked(calibrated(tmp_path, images), frames_of("test")), 1.25 * mean_error_mm(plain), valid=1)


@pytest.mark.parametrize(("first_unlit", "ambient"), [(0, 0.02), (1, 0.4)])
def test_a_lamp_that_lights_every_second_frame(tmp_path, first_unlit, ambient):
    def flashing(part):
        for number, image in enumerate(frames_of(part)):
            grey = cv2.merge([image[..., 2]] * 3)
            yield cv2.convertScaleAbs(grey, alpha=ambient) if number % 2 == first_unlit else grey

    tracker = calibrated(tmp_path, flashing("calibration"))
    points = tracked(tracker, flashing("test"))
    assert "signature" in tracker.profile.settings["face"]
    assert {point.status for point in points[2 + first_unlit :: 2]} == {"unlit"}
    assert_within(points[1 - first_unlit :: 2], 1.5 * TWO_DEGREES_MM, valid=1)


def test_a_light_that_is_turned_down_costs_no_frame(profile):
    images = [cv2.convertScaleAbs(image, alpha=1 if n < 6 else 0.5) for n, image in enumerate(frames_of("test")[:12])]
    assert {point.status for point in tracked(Tracker(profile=profile), images)} == {"ok"}
