"""Among several rendered people, the right one is calibrated and tracked."""

from itertools import cycle, islice

import numpy as np
import pytest

from gazepipe import InputError, Session, Tracker
from gazepipe.calibration.patterns import PATTERNS
from gazepipe.operators.sources.media import read_video
from tests.app.studio.actors import SCREEN, Person, frames_by_target
from tests.support import TWO_DEGREES_MM
from tests.tracking.setups import assert_within, calibrated, frames_of, head_of, places_px, room, tracked


@pytest.fixture(scope="module")
def others(shared):
    """Two more people, who look at targets of their own."""
    videos = (read_video(shared / "data/rendered" / name / "test/main.mp4") for name in ("webcam-b", "webcam-a"))
    return [[head_of(image) for image, _ in islice(video, 78)] for video in videos]


def on_a_lap(image, adult):
    return room((adult, 60, 0), (head_of(image, 0.75), 640, 200))


def is_ours(place_px):
    return not isinstance(place_px, str) and place_px[0] > 640


def test_the_smaller_face_is_calibrated_and_tracked_if_its_eyes_follow_the_targets(tmp_path, others, caplog):
    tracker = calibrated(tmp_path, map(on_a_lap, frames_of("calibration"), others[0]))
    assert "Of 2 faces" in caplog.text
    assert_within(tracked(tracker, map(on_a_lap, frames_of("test"), others[0])), 1.5 * TWO_DEGREES_MM, valid=1)


def test_a_live_calibration_finds_the_participant_too(others):
    adults = cycle(others[0])
    frames = {target: [on_a_lap(each, next(adults)) for each in own] for target, own in frames_by_target().items()}
    sizes = {"size_mm": SCREEN.size_mm, "size_px": SCREEN.size_px}
    with Person(10, frames) as person, Session("webcam", person.source, **sizes) as session:
        for dot in PATTERNS["13"].dots[:7]:
            person.look_at(dot)
            session.collect(*dot, timeout_s=60)
        assert session.head().x > 0.5  # the faces have stopped taking turns
        session.fit()
        person.look_at(check := PATTERNS["13"].checks[0])
        assert session.validate(*check).mean_mm < 3 * TWO_DEGREES_MM


def test_the_profiles_face_is_followed_through_a_gallery_that_is_rearranged(profile, others):
    tiles_px = [(0, 0), (480, 0), (960, 0), (1440, 400)]

    def gallery(number):
        heads = [others[0][number], others[1][number], others[0][-1 - number], head_of(frames_of("test")[number], 0.6)]
        heads = heads if number < 12 else [heads[3], *heads[:3]]
        return room(*((head, *at_px) for head, at_px in zip(heads, tiles_px, strict=True)), size_px=(1920, 1080))

    found = places_px(Tracker(profile=profile), map(gallery, range(24)))
    assert all(x > 1440 for x, _ in found[:12])
    assert all(x < 288 for x, _ in found[18:])


@pytest.mark.parametrize("whose", ["a stranger", "the person"])
@pytest.mark.parametrize("known", [True, False], ids=["with a profile", "without"])
def test_a_picture_on_the_wall_gives_way_to_the_person(profile, others, whose, known):
    picture = others[0][0] if whose == "a stranger" else head_of(frames_of("calibration")[30])
    empty, seated = [room((picture, 60, 0))] * 12, [on_a_lap(image, picture) for image in frames_of("test")[:12]]
    noise = np.random.default_rng(0).integers(0, 7, (3, 720, 1280, 3), "u1")
    images = [np.maximum(image, 6) - noise[n % 3] for n, image in enumerate(empty + seated + empty)]
    found = places_px(Tracker(profile=profile if known else None), images)
    assert all(map(is_ours, found[13:24]))
    assert set(found[24:]) <= {"no_face", "other_person"}


def test_a_person_who_holds_still_for_a_while_is_not_given_up_for_one_who_moves(others):
    ours = [*frames_of("test")[:6], *[frames_of("test")[6]] * 30]
    images = [
        on_a_lap(image, adult if n > 3 else adult * 0)
        for n, (image, adult) in enumerate(zip(ours, others[0], strict=False))
    ]
    assert all(map(is_ours, places_px(Tracker(), images)))


@pytest.mark.parametrize("region", [[0.5, 0, 1, 1], [0.64, 0.6, 0.64, 0.6]], ids=["a box", "a click"])
def test_a_region_chooses_the_smaller_face(region):
    images = [on_a_lap(image, head_of(image)) for image in frames_of("test")[:2]]
    assert not any(map(is_ours, places_px(Tracker(), images)))
    assert all(map(is_ours, places_px(Tracker(settings={"face.region": region}), images)))


@pytest.mark.parametrize("region", [[0.8, 0, 0.2, 1], [0, 0, 640, 480], [0.5, 0.5]])
def test_a_region_that_is_not_one_is_refused(region):
    with pytest.raises(InputError, match="region cannot be"):
        Tracker(settings={"face.region": region})
