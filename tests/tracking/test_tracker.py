import re
import shutil

import cv2
import numpy as np
import pytest

from gazepipe import InputError, Tracker
from tests.support import ROOT, SAMPLE, TWO_DEGREES_MM, mean_error_mm, sample_frames, write_video

HALF_A_DEGREE_MM = 5.4  # at the sample's 615 mm. The same looks, resampled or encoded again, must agree this well.


@pytest.fixture(scope="module")
def frames():
    return sample_frames()


@pytest.fixture(scope="module")
def points(profile):
    return list(Tracker(profile=profile).track(SAMPLE / "test"))


def test_the_sample_is_tracked_accurately(points):
    assert [point.valid for point in points] == [1] * 96
    assert mean_error_mm(points) < TWO_DEGREES_MM


def test_the_readmes_five_lines_run(capsys):
    code = re.search(r"```python\n(from gazepipe import Tracker.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    assert len(code.strip().splitlines()) <= 5
    exec(code.replace("gazepipe-demo/sample", SAMPLE.as_posix()), {})
    assert len(capsys.readouterr().out.splitlines()) == 96


def test_arrays_give_what_the_file_gives_and_are_not_read_ahead(profile, frames, points):
    taken = []

    def handed_in():
        for number, image in enumerate(frames[:10]):
            taken.append(number)
            yield image, number / 10

    for point, expected in zip(Tracker(profile=profile).track(handed_in()), points, strict=False):
        assert taken[-1] == point.frame
        assert (point.x, point.y) == pytest.approx((expected.x, expected.y))


def test_without_a_profile_it_says_so_and_takes_the_recordings_surface(caplog):
    points = list(Tracker().track(SAMPLE / "test"))
    assert "No profile" in caplog.text
    assert mean_error_mm(points) < 120
    width_mm = float(re.search(r"size_mm: \[([\d.]+)", (SAMPLE / "test/recording.yaml").read_text())[1])
    assert points[0].x_mm == pytest.approx(points[0].x * width_mm)


def test_a_mirrored_camera_keeps_left_on_the_left(tmp_path, frames, points):
    shutil.copytree(SAMPLE / "calibration", tmp_path / "mirrored")
    write_video(tmp_path / "mirrored/main.mp4", [image[:, ::-1] for image in sample_frames("calibration")])
    tracker = Tracker()
    tracker.calibrate(tmp_path / "mirrored")
    mirrored = list(tracker.track((image[:, ::-1], number / 10) for number, image in enumerate(frames)))
    assert mean_error_mm(mirrored) < mean_error_mm(points) + HALF_A_DEGREE_MM
    for name in ("head_x_mm", "head_yaw_deg", "head_roll_deg"):
        assert np.corrcoef(*([getattr(point, name) for point in each] for each in (points, mirrored)))[0, 1] > 0.9


def test_another_resolution_is_rescaled_and_another_view_refused(profile, frames, points):
    tracker = Tracker(profile=profile)
    larger = tracker.track((cv2.resize(image, (1920, 1080)), number / 10) for number, image in enumerate(frames[:48]))
    apart_mm = [np.hypot(a.x_mm - b.x_mm, a.y_mm - b.y_mm) for a, b in zip(larger, points[:48], strict=True)]
    assert np.mean(apart_mm) < HALF_A_DEGREE_MM
    with pytest.raises(InputError, match=r"960x720.*1280x720"):
        list(tracker.track([frames[0][:, 160:-160]]))


def test_a_person_who_leaves_is_found_again(profile, frames):
    before, gone, after = Tracker(profile=profile).track([frames[0], np.zeros_like(frames[0]), frames[40]])
    assert (before.status, gone.status, gone.valid, gone.x, after.status) == ("ok", "no_face", 0, None, "ok")
    *_, unbroken = Tracker(profile=profile, settings={"face.mesh_every": 1}).track(frames[:41])  # as fresh a mesh
    assert (after.x, after.y) == pytest.approx((unbroken.x_raw, unbroken.y_raw), abs=0.02)


def test_an_absent_provider_is_named(frames):
    with pytest.raises(InputError, match="no TeleportExecutionProvider"):
        next(Tracker(settings={"segment.provider": "TeleportExecutionProvider"}).track(frames))


@pytest.mark.parametrize(
    ("clip", "statuses"),
    [
        ("single_face.mp4", "f" * 72),
        ("no_face.mp4", "-" * 95),
        ("face_noface.mov", "f" * 72 + "-" * 97),
        ("multi_face.jpg", "f"),
    ],
    ids=lambda value: value[:16],
)
def test_real_clips_give_one_row_a_frame(shared, clip, statuses):
    points = list(Tracker().track(shared / "data/clips" / clip))
    assert "".join("-" if point.status == "no_face" else "f" for point in points) == statuses
    assert sum(point.valid for point in points) >= 0.85 * statuses.count("f")  # the person in the videos blinks


def test_asgaze_refuses_a_webcams_small_iris():
    with pytest.raises(InputError, match=r"iris is too small.*use the webcam graph"):
        Tracker("asgaze").calibrate(SAMPLE / "calibration")


def test_four_corners_are_enough_and_one_with_no_usable_frame_is_named(tmp_path):
    shutil.copytree(SAMPLE / "calibration", tmp_path / "corners")
    header, *looks = (SAMPLE / "calibration/targets.csv").read_text().splitlines()
    kept = [line for index, line in enumerate(looks) if index // 6 in (0, 2, 6, 8)]
    (tmp_path / "corners/targets.csv").write_text("\n".join([header, *kept]))
    assert Tracker().calibrate(tmp_path / "corners").unseen == "frames"
    images = [image * (not 12 <= number < 18) for number, image in enumerate(sample_frames("calibration", 54))]
    write_video(tmp_path / "corners/main.mp4", images)
    with pytest.raises(InputError, match=r"Too few.*No frame was usable at \(0.94, 0.08\): no_face"):
        Tracker().calibrate(tmp_path / "corners")
