"""After a change that the profile knows nothing of, a point is right, or invalid, or says how wrong it may be."""

import shutil

import cv2
import numpy as np
import pytest

from gazepipe import InputError, Tracker
from gazepipe.operators.sources.recording_format import read_targets
from tests.operators.test_face import faces_in
from tests.support import SAMPLE, mean_error_mm, sample_frames

LIDS = [386, 374], [159, 145]


@pytest.fixture(scope="module")
def tablet(shared):
    return shared / "data/gaze/tablet"


@pytest.fixture(scope="module")
def tracker(tablet):
    tracker = Tracker()
    tracker.calibrate(tablet / "calibration")
    return tracker


@pytest.fixture(scope="module")
def images(tablet):
    return [cv2.imread(path) for path in sorted((tablet / "test/main").glob("*.jpg"))]


def tracked(tracker, images, rate_hz=5):
    return list(tracker.track((image, number / rate_hz) for number, image in enumerate(images)))


def misleading_share(points, recording):
    """Of the frames with a target: those that are valid, and further from it than `error_mm`."""
    targets = read_targets(recording)
    pairs = [(points[frame], target) for frame, target in targets.items() if points[frame].valid]
    return sum(np.hypot(*np.multiply((p.x - t.x, p.y - t.y), t.surface.size_mm)) > p.error_mm for p, t in pairs) / len(
        targets
    )


def moved(zoom=1, turn_deg=0, shift_px=(0, 0)):
    def change(image):
        size_px = image.shape[1::-1]
        affine = (
            cv2.getRotationMatrix2D((size_px[0] / 2, size_px[1] / 2), turn_deg, zoom)
            + np.c_[np.zeros((2, 2)), shift_px]
        )
        return cv2.warpAffine(image, affine, size_px, borderMode=cv2.BORDER_REPLICATE)

    return change


def half_shut(image, face):
    """Draws each upper lid down over half of the opening."""
    rows, columns = np.indices(image.shape[:2], "f4")
    for upper_px, lower_px in (face.landmarks_px[lid, :2] for lid in LIDS):
        opening_px, across = lower_px[1] - upper_px[1], (columns - upper_px[0]) / (13 * face.head.px_per_mm)
        drop_px = opening_px / 2 * np.maximum(1 - across**2, 0)
        below_px = rows - upper_px[1]
        stretch = np.clip((below_px + opening_px) / (opening_px + drop_px), 0, None) * (below_px < drop_px)
        image = cv2.remap(image, columns, (rows - drop_px * stretch).astype("f4"), cv2.INTER_LINEAR)
    return image


@pytest.mark.parametrize("name", ["zoomed_after_calibration", "wandering_eye"])
def test_the_error_grows_to_hold_the_truth(tracker, case, name):
    assert misleading_share(list(tracker.track(case(name) / "test")), case(name) / "test") <= 0.25


@pytest.mark.parametrize(
    "change",
    [moved(shift_px=(30, 0)), moved(shift_px=(0, 60)), moved(zoom=1.1), moved(zoom=0.85), moved(turn_deg=10)],
    ids=["panned", "tilted", "zoomed in", "zoomed out", "rolled"],
)
def test_a_moved_camera_does_not_mislead(tracker, tablet, images, change):
    assert misleading_share(tracked(tracker, map(change, images)), tablet / "test") <= 0.25


@pytest.mark.parametrize("change", [moved(shift_px=(120, 0)), moved(zoom=1.3)], ids=["panned", "zoomed"])
def test_a_moved_camera_does_not_hide_behind_a_moving_head(profile, change):
    points = tracked(Tracker(profile=profile), map(change, sample_frames()), 10)
    assert misleading_share(points, SAMPLE / "test") <= 0.25


def test_half_shut_eyes_do_not_mislead(tracker, tablet, images):
    assert misleading_share(tracked(tracker, map(half_shut, images, faces_in(images))), tablet / "test") <= 0.25


def test_a_mirrored_picture_is_tracked_as_well_as_the_plain_one(tracker, tablet, images):
    plain, mirrored = (tracked(tracker, (image[:, ::step] for image in images)) for step in (1, -1))
    assert all(point.valid for point in mirrored)
    assert mean_error_mm(mirrored, tablet / "test") == pytest.approx(mean_error_mm(plain, tablet / "test"), rel=0.05)


def test_a_mirror_that_is_turned_on_and_off_is_followed(tracker, tablet, images):
    points = tracked(tracker, (image[:, ::-1] if 30 <= n < 70 else image for n, image in enumerate(images)))
    assert misleading_share(points, tablet / "test") <= 0.25


def test_dark_glasses_hide_the_iris(tracker, case):
    assert {point.status for point in tracker.track(case("dark_glasses") / "test")} == {"no_iris"}


def test_a_picture_that_is_almost_black_is_too_dark(tracker, images):
    noise = np.random.default_rng(0).normal(0, 1, images[0].shape)
    statuses = {
        point.status for point in tracked(tracker, ((0.04 * image + noise).clip(0).astype("u1") for image in images))
    }
    assert statuses - {"no_face"} == {"too_dark"}


@pytest.mark.parametrize("name", ["backlit", "mask_after_calibration"])
def test_the_same_person_is_known_in_another_light_and_behind_a_mask(tracker, case, name):
    points = list(tracker.track(case(name) / "test"))
    assert np.mean([point.valid for point in points]) >= 0.95
    assert misleading_share(points, case(name) / "test") <= 0.25


def test_a_stranger_who_takes_the_seat_is_not_tracked(tracker, shared, images):
    portraits = sorted((shared / "data/iris/portraits").glob("*.jpg"))[:8]
    for stranger in (cv2.resize(cv2.imread(path)[:, 10:670], (480, 640)) for path in portraits):
        statuses = [point.status for point in tracked(tracker, [*images[:4], *[stranger] * 4, *images[4:8]])]
        assert statuses == ["ok"] * 4 + ["other_person"] * 4 + ["ok"] * 4


def test_the_same_person_is_known_with_their_head_turned_far(shared):
    folder, tracker = shared / "data/gaze/glasses-a", Tracker(settings={"face.verify_period_s": 0.01})
    tracker.calibrate(folder / "calibration")
    assert "other_person" not in {point.status for point in tracker.track(folder / "test")}


def test_anyone_is_tracked_where_the_user_asks_for_that(profile, images):
    stranger = [cv2.copyMakeBorder(image, 40, 40, 400, 400, cv2.BORDER_REPLICATE) for image in images[:3]]
    assert {point.status for point in tracked(Tracker(profile=profile), stranger)} == {"other_person"}
    assert {
        point.status for point in tracked(Tracker(profile=profile, settings={"face.signature": None}), stranger)
    } == {"ok"}


def test_a_recording_of_another_screen_is_refused_and_another_resolution_is_used(profile, tmp_path):
    description = shutil.copytree(SAMPLE / "test", tmp_path / "test") / "recording.yaml"
    description.write_text(description.read_text().replace("1920, 1080", "2560, 1440"))
    point = next(Tracker(profile=profile).track(description.parent))
    assert point.x_px == pytest.approx(2560 * point.x)
    description.write_text(description.read_text().replace("598.0, 336.4", "344, 194"))
    with pytest.raises(InputError, match=r"598 by 336.4 mm.*344 by 194 mm"):
        next(Tracker(profile=profile).track(description.parent))
