"""The studio with a profile, when the calibration, the screen or the camera is not as it was."""

import base64
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import count

import cv2
import numpy as np
import pytest

from gazepipe import CalibrationError, Tracker
from gazepipe.app.studio.views import view
from gazepipe.calibration.patterns import PATTERNS
from gazepipe.calibration.presenter import Reply
from gazepipe.calibration.profiles import named_path
from gazepipe.formats.profile import Profile
from gazepipe.operators.sources.recording_format import read_description
from gazepipe.pipeline import Stamp
from gazepipe.tracking.live.options import Options
from gazepipe.tracking.live.procedures import calibrate
from gazepipe.tracking.live.workspace import Workspace
from tests.app.studio.actors import serving, tab
from tests.support import SAMPLE, run, sample_frames, wait_until, write_video

SCREEN = read_description(SAMPLE / "test").surface


@contextmanager
def studio_showing(image, profile, folder):
    with closing(Workspace(Options(inputs=str(write_video(folder / "still.mp4", [image] * 30))))) as workspace:
        workspace.keep("ann", Profile.load(profile))
        workspace.restart()
        yield workspace


def tracking_view(workspace, *parts):
    return wait_until(lambda: (shown := view(workspace, parts))["gaze"] and shown)


class Starer:
    """Is shown the dots, and keeps looking at one place."""

    def __init__(self, image):
        tracker, self._frames = Tracker(), count()
        self._packets = list(tracker.packets(tracker.prepare([image] * 4)))

    async def ask(self, prompt):
        return Reply()

    async def next_packet(self):
        frame = next(self._frames)
        return replace(self._packets[frame % 4], stamp=Stamp(frame, frame / 10))


def test_a_refused_fit_leaves_the_earlier_profile_in_use(profile, tmp_path):
    (image,) = sample_frames(count=1)
    with studio_showing(image, profile, tmp_path) as workspace:
        saved, before = named_path("ann").read_text(), tracking_view(workspace)["gaze"].point
        with pytest.raises(CalibrationError, match="The eyes"):
            run(calibrate(workspace, Starer(image), PATTERNS["5"], SCREEN, "ann", replace=True))
        after = tracking_view(workspace)
    assert (after["profile"], after["gaze"].point) == ("ann", pytest.approx(before, abs=0.02))
    assert [path.read_text() for path in named_path("ann").parent.iterdir()] == [saved]


def test_a_mirrored_camera_shows_the_same_eyes_and_the_box_on_the_face(profile, tmp_path):
    image, boxes, eyes = sample_frames(count=1)[0], [], []
    image = np.roll(image, image.shape[1] // 10, axis=1)  # away from the middle, which a mirror would leave in place
    for each in (image, image[:, ::-1]):
        with studio_showing(each, profile, tmp_path) as workspace:
            shown = tracking_view(workspace, "cameras", "eyes")
        boxes.append(shown["cameras"]["input-1"]["face"])
        jpegs = (base64.b64decode(eye["picture"].partition(",")[2]) for eye in shown["eyes"]["camera"])
        eyes.append(np.array([cv2.imdecode(np.frombuffer(jpeg, "u1"), cv2.IMREAD_GRAYSCALE) for jpeg in jpegs]))
    left, top, right, bottom = boxes[0]
    assert boxes[1] == pytest.approx([1 - right, top, 1 - left, bottom], abs=0.01)
    assert np.corrcoef(eyes[0].ravel(), eyes[1].ravel())[0, 1] > 0.95


def test_on_a_screen_of_another_size_it_asks_to_calibrate_again(browser, profile):
    named_path("ann").parent.mkdir(parents=True)
    named_path("ann").write_text(saved := profile.read_text())
    options = "--input", SAMPLE / "test/main.mp4", "--profile", "ann", "--diagonal", 13, "--drift"
    with serving("studio", *options) as studio, tab(browser, studio.link, SCREEN.size_px) as page:
        for place in ("#notice", "#watch-note"):
            page.wait_for_selector(f"{place}:has-text('Calibrate on that surface')")
        page.wait_for_selector("#status.good")
        assert page.is_hidden("#cursor")
        page.click("#to-setup")
        page.fill("#diagonal", f"{np.hypot(*SCREEN.size_mm) / 25.4:.1f}")
        page.click("#to-watch")
        page.wait_for_selector("#watch-note:empty", state="attached")
    assert named_path("ann").read_text() == saved
