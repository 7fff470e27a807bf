"""An eye that does not follow the other is left out. The person is rendered, and so is the eye that is pasted in."""

import pytest

from gazepipe import InputError, Tracker
from tests.support import TWO_DEGREES_MM
from tests.tracking.setups import assert_within, calibrated, frame_nearest, frames_of, tracked, with_eye_from

ONE_EYE_MM = 1.5 * TWO_DEGREES_MM


def frozen(part, eye):
    return with_eye_from(part, eye, lambda _: frame_nearest(part, (0.5, 0.5)))


def wandering(part, eye):
    return with_eye_from(part, eye, lambda number: (number + 30) % len(frames_of(part)))


@pytest.mark.parametrize(
    ("spoil", "eye", "step", "words"),
    [
        (frozen, "left", 1, "The left eye hardly moves"),
        (frozen, "right", -1, "The right eye hardly moves"),
        (wandering, "right", 1, "The right eye does not follow"),
    ],
    ids=["frozen", "frozen, in a mirror", "wandering"],
)
def test_calibration_finds_the_eye_and_uses_the_other(tmp_path, caplog, spoil, eye, step, words):
    tracker = calibrated(tmp_path, (image[:, ::step] for image in spoil("calibration", eye)))
    assert words in caplog.text
    points = tracked(tracker, (image[:, ::step] for image in spoil("test", eye)))
    assert_within(points, ONE_EYE_MM)
    assert {getattr(point, f"{eye}_x") for point in points} == {None}
    tracker.save(tmp_path / "me.json")
    with pytest.raises(InputError, match=f"without the {eye} eye"):
        tracked(Tracker(profile=tmp_path / "me.json", settings={"mapper.eye": eye}), frames_of("test")[:1])


@pytest.mark.parametrize(("eye", "other"), [("left", "right"), ("right", "left")])
def test_an_eye_that_stops_later_is_noticed(profile, eye, other):
    images = [*frames_of("test")[:8], *list(frozen("test", eye))[8:]]
    points = tracked(Tracker(profile=profile), images)
    alone = tracked(Tracker(profile=profile, settings={"mapper.eye": other}), images)
    assert all(point.left_x and point.right_x for point in points[:8])
    assert [point.x_raw for point in points[28:]] == [point.x_raw for point in alone[28:]]  # after five saccades


def test_sound_eyes_are_both_used(profile):
    assert all(point.left_x and point.right_x for point in tracked(Tracker(profile=profile), frames_of("test")))


@pytest.mark.parametrize("step", [1, -1], ids=["plain", "mirrored"])
def test_a_chosen_eye_is_the_persons_own_and_the_profile_keeps_it(tmp_path, step):
    images = (image[:, ::step] for image in frames_of("calibration"))
    calibrated(tmp_path, images, {"mapper.eye": "left"}).save(tmp_path / "me.json")
    points = tracked(Tracker(profile=tmp_path / "me.json"), (image[:, ::step] for image in frozen("test", "right")))
    assert_within(points, ONE_EYE_MM)


@pytest.mark.parametrize(("eye", "other"), [("left", "right"), ("right", "left")])
def test_an_eye_can_be_chosen_without_a_profile(eye, other):
    both, one = (tracked(Tracker(settings={"mapper.eye": each}), frames_of("test")[:6]) for each in ("both", eye))
    assert [point.x_raw for point in one] == [getattr(point, f"{eye}_x") for point in both]
    assert {getattr(point, f"{other}_x") for point in one} == {None}
