"""Builds awkward set-ups from the frames of the sample's rendered person."""

import shutil
from functools import cache

import cv2
import numpy as np

from gazepipe import Tracker
from gazepipe.operators.sources.recording_format import read_targets
from tests.operators.test_face import faces_in
from tests.support import SAMPLE, mean_error_mm, sample_frames

RATE_HZ, COUNT = 10, 48  # of the sample, and of the test frames that are used
CORNERS = {"left": [362, 263], "right": [133, 33]}


@cache
def frames_of(part):
    return sample_frames(part, COUNT if part == "test" else None)


@cache
def faces_of(part):
    return faces_in(frames_of(part))


def record(folder, images):
    """Writes a recording of these pictures, with the targets of the sample's calibration."""
    (folder / "main").mkdir()
    for number, image in enumerate(images):
        cv2.imwrite(folder / f"main/{number}.jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 98])
    description = (SAMPLE / "calibration/recording.yaml").read_text()
    (folder / "recording.yaml").write_text(description.replace("main.mp4", f"main, fps: {RATE_HZ}"))
    shutil.copy(SAMPLE / "calibration/targets.csv", folder)


def calibrated(folder, images, settings=None):
    record(folder, images)
    tracker = Tracker(settings=settings)
    tracker.calibrate(folder)
    return tracker


def timed(images):
    return ((image, number / RATE_HZ) for number, image in enumerate(images))


def tracked(tracker, images):
    return list(tracker.track(timed(images)))


def places_px(tracker, images):
    """Where the face that was followed is in each frame, or the status."""
    faces = [packet.values["face"] for packet in tracker.packets(tracker.prepare(timed(images)))]
    return [getattr(face, "reason", None) or tuple(face.head.centre_px) for face in faces]


def assert_within(points, limit_mm, valid=0.95, recording=SAMPLE / "test"):
    share, error_mm = np.mean([point.valid for point in points]), mean_error_mm(points, recording)
    assert share >= valid, f"{share:.0%} are valid"
    assert error_mm < limit_mm, f"the mean error is {error_mm:.1f} mm"


def head_of(image, scale=1.0):
    """The middle of a 720p frame, which holds the head."""
    return cv2.resize(image[40:680, 400:880], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def room(*placed, size_px=(1280, 720)):
    """A grey picture with these on it, each given with its left and top."""
    canvas = np.full((*size_px[::-1], 3), 140, "u1")
    for image, left, top in placed:
        canvas[top : top + len(image), left : left + image.shape[1]] = image
    return canvas


def with_eye_from(part, eye, donor_of):
    return with_eyes_exchanged(frames_of(part), faces_of(part), eye, donor_of)


def with_eyes_exchanged(frames, faces, eye, donor_of):
    """The frames, with that eye taken from the frame of another number."""
    for number, (image, face) in enumerate(zip(frames, faces, strict=True)):
        donor = donor_of(number)
        eyes_px, donors_px = (each.landmarks_px[CORNERS[eye], :2].astype("f4") for each in (face, faces[donor]))
        moved = cv2.warpAffine(frames[donor], cv2.estimateAffinePartial2D(donors_px, eyes_px)[0], image.shape[1::-1])
        oval = eyes_px.mean(0).tolist(), (34 * face.head.px_per_mm, 18 * face.head.px_per_mm), 0
        share = cv2.GaussianBlur(cv2.ellipse(np.zeros(image.shape[:2], "f4"), oval, 1, -1), (0, 0), 1.5)
        yield cv2.blendLinear(moved, image, share, 1 - share)


def frame_nearest(part, point):
    targets = read_targets(SAMPLE / part)
    numbers = range(len(frames_of(part)))
    return min(numbers, key=lambda n: np.hypot(targets[n].x - point[0], targets[n].y - point[1])) + 1
