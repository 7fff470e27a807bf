"""Several cameras, on the rendered `tricam` set. Its frames are measured once, and the tests then spoil them."""

import copy
import logging
from dataclasses import replace

import cv2
import numpy as np
import pytest

from bench.accuracy.multiview import covered, mean_mm
from bench.accuracy.subjects import Subject
from gazepipe import InputError, Tracker
from gazepipe.calibration.procedure import Calibration
from gazepipe.models.eye import LIMBUS
from gazepipe.operators.geometry import unit
from gazepipe.operators.geometry.camera import Lens, camera_from_view
from gazepipe.operators.geometry.head import EYEBALLS_MM, project
from gazepipe.operators.geometry.rig import Observations, guess_rig, refine_rig
from gazepipe.operators.messages import Gaze
from gazepipe.tracking.inputs import with_input
from tests.support import SAMPLE, sample_frames

CAMERAS = "left", "centre", "right"


class Fitted:
    def __init__(self, graph, folder):
        tracker = Tracker(graph)
        self.subject, self.calibration = Subject.measure(tracker, folder), Calibration(tracker.graph)
        self.test, shown = self.subject.test, self.subject.calibration
        self.learned = self.calibration.fit(shown.packets, shown.each_target)

    def error_mm(self, take):
        return mean_mm(self.calibration, self.learned, take)


@pytest.fixture(scope="module")
def multiview(shared):
    return Fitted("multiview", shared / "data/rendered/tricam")


@pytest.fixture(scope="module")
def tricam(shared):
    return Fitted("tricam", shared / "data/rendered/tricam")


def edited(take, edit, frames=None):
    packets = [
        replace(packet, values=edit(packet.values)) if frames is None or frame in frames else packet
        for frame, packet in enumerate(take.packets)
    ]
    return replace(take, packets=packets)


def panned(camera, angle_deg):
    """As if the camera had been turned."""

    def edit(values):
        limbus = values[name := f"{camera}_view.limbus"]
        matrix = limbus.head.lens.matrix
        warp = matrix @ cv2.Rodrigues(np.radians([0.0, angle_deg, 0]))[0] @ np.linalg.inv(matrix)
        head = replace(limbus.head, centre_px=project(warp, limbus.head.centre_px[None])[0])
        return values | {name: replace(limbus, head=head, points_px=cv2.perspectiveTransform(limbus.points_px, warp))}

    return edit


def test_multiview_is_within_a_centimetre_and_beats_the_centre_camera(multiview, caplog):
    alone = covered(covered(multiview.test, "left"), "right")
    assert multiview.error_mm(multiview.test) <= 10
    assert multiview.error_mm(alone) > 1.2 * multiview.error_mm(multiview.test)
    assert not caplog.text


@pytest.mark.parametrize("camera", CAMERAS)
def test_multiview_goes_on_without_any_one_camera(multiview, camera):
    assert multiview.error_mm(covered(multiview.test, camera)) < 15


def test_a_camera_that_sees_another_side_of_the_face_than_in_calibration_gives_way(multiview):
    def misread(values):
        points_px = (limbus := values["left_view.limbus"]).points_px.copy()
        points_px[:, LIMBUS, 0] += 5
        return values | {"left_view.limbus": replace(limbus, points_px=points_px)}

    take, other_side = edited(multiview.test, misread), copy.deepcopy(multiview.learned)
    state = other_side["fuse"].state
    state["mean_facings"] = np.multiply(state["mean_facings"], [[1], [-1], [1]])
    assert multiview.error_mm(take) > 20
    assert mean_mm(multiview.calibration, other_side, take) < 1.1 * multiview.error_mm(covered(take, "left"))


def test_the_cameras_are_found_where_they_stand(multiview):
    centre, left, right = multiview.learned["fuse"].state["cameras"]["rig"]["positions_mm"]
    assert (left - centre)[0] == pytest.approx(225, rel=0.15)
    assert (right - centre)[0] == pytest.approx(-225, rel=0.15)


def test_multiview_gives_rough_points_without_a_profile(multiview):
    assert mean_mm(multiview.calibration, {}, multiview.test) < 120


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_bumped_camera_is_named_and_taken_back(multiview, caplog, camera):
    bumped = edited(multiview.test, panned(camera, 4), range(20, 80))
    with caplog.at_level(logging.WARNING):
        assert multiview.error_mm(bumped) < 12
    assert [record.getMessage().split(" has")[0] for record in caplog.records] == [f"Camera '{camera}'"]
    # Once it has been aimed again, it can carry on alone.
    others = {
        f"{other}_view.limbus": covered(bumped, other).packets[0].values[f"{other}_view.limbus"]
        for other in CAMERAS
        if other != camera
    }
    assert multiview.error_mm(edited(bumped, lambda values: values | others, range(40, 80))) < 20


@pytest.mark.parametrize(("one", "other"), [("left", "right"), ("centre", "left")])
def test_swapped_cameras_are_named(multiview, one, other):
    first, second = f"{one}_view.limbus", f"{other}_view.limbus"
    swapped = edited(multiview.test, lambda values: values | {first: values[second], second: values[first]})
    with pytest.raises(InputError, match=f"'{one}' and '{other}' are swapped"):
        multiview.error_mm(swapped)


def test_a_camera_with_another_view_is_named(multiview):
    def narrowed(values):
        limbus = values["right_view.limbus"]
        return values | {"right_view.limbus": replace(limbus, head=replace(limbus.head, lens=Lens.guess((640, 480))))}

    with pytest.raises(InputError, match=r"Camera 'right'.*640x480.*1920x1080"):
        multiview.error_mm(edited(multiview.test, narrowed))


def test_a_camera_that_the_profile_lacks_is_named(multiview):
    tracker, frames = Tracker("multiview"), sample_frames(count=1)
    tracker.profile = multiview.calibration.profile([], [], multiview.learned)
    with pytest.raises(InputError, match=r"no camera 'desk'.*centre, left, right"):
        list(tracker.track({"centre": frames, "desk": frames}))


def test_a_camera_that_was_covered_during_calibration_is_named_and_left_out(multiview, caplog):
    shown = covered(multiview.subject.calibration, "centre")
    learned = multiview.calibration.fit(shown.packets, shown.each_target)
    assert mean_mm(multiview.calibration, learned, multiview.test) < 15
    assert caplog.text.count("'centre' saw no eyes") == 1


def test_tricam_adapts_from_thirteen_points(tricam, caplog):
    assert tricam.error_mm(tricam.test) <= 30
    assert not caplog.text


def test_a_moved_head_widens_tricams_error_but_not_the_noise_that_smoothing_goes_by(tricam):
    gazes = [each for each in tricam.calibration.replay(tricam.learned, tricam.test.packets) if isinstance(each, Gaze)]
    assert max(gaze.error_mm / gaze.noise_mm for gaze in gazes) > 1.5
    assert np.median([gaze.noise_mm for gaze in gazes]) == min(gaze.noise_mm for gaze in gazes)


def test_tricam_names_swapped_cameras_in_a_run_and_at_calibration(tricam):
    def swap(values):
        heads = values["network"].heads
        return {"network": replace(values["network"], heads=heads | {"left": heads["right"], "right": heads["left"]})}

    with pytest.raises(InputError, match="'left' and 'right' are swapped"):
        tricam.error_mm(edited(tricam.test, swap))
    shown = edited(tricam.subject.calibration, swap)
    with pytest.raises(InputError, match="order right, centre, left"):
        tricam.calibration.fit(shown.packets, shown.each_target)


def test_multiview_takes_any_cameras_and_outlives_the_first():
    frames = sample_frames(count=6)
    slow_and_small = [(cv2.resize(image, None, fx=0.75, fy=0.75), index / 10) for index, image in enumerate(frames)][
        ::2
    ]
    given = {"desk": [(image, index / 10) for index, image in enumerate(frames[:4])], "shelf": slow_and_small}
    tracker = Tracker("multiview")
    assert [node.name for node in with_input(tracker.graph, given).sources] == ["desk", "shelf"]
    assert [(round(point.t, 1), point.valid) for point in tracker.track(given)] == [(n / 10, 1) for n in range(5)]


def test_one_camera_is_too_few():
    with pytest.raises(InputError, match="no camera 'centre'"):
        Tracker("multiview").calibrate(SAMPLE / "calibration")


def rig_errors_mm(bias_deg):
    """Of the second camera's place, as guessed and as refined, when it misjudges the head's rotation by so much."""
    rng, turn = np.random.default_rng(0), cv2.Rodrigues(np.radians([3.0, -25, 2]))[0]
    position_mm, eyes_mm = np.array([240.0, 10, 20]), rng.normal([0, 0, 550], 40, (30, 1, 3)) + EYEBALLS_MM
    seen_mm = np.stack([eyes_mm, (eyes_mm - position_mm) @ turn], axis=1)
    camera_from_head = [np.eye(3), cv2.Rodrigues(np.radians([0, bias_deg, 0]))[0] @ turn.T]
    heads = camera_from_view(unit(seen_mm.sum(2))).mT @ camera_from_head
    guess = guess_rig(seen := Observations(seen_mm, heads, np.full((30, 2), True)))[0]
    return [
        np.linalg.norm(rig.positions_mm[1] - position_mm) for rig in (guess, refine_rig(guess, seen, np.full(2, True)))
    ]


def test_a_rig_is_recovered_exactly_from_exact_observations():
    assert rig_errors_mm(0) == pytest.approx([0, 0], abs=0.01)


def test_the_eyes_undo_most_of_what_a_misjudged_head_costs_a_rig():
    guessed_mm, refined_mm = rig_errors_mm(4)
    assert guessed_mm > np.radians(4) * 550  # the angle, times the eyes' depth
    assert refined_mm < guessed_mm / 2
