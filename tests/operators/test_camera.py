"""No camera is at hand, so OpenCV's capture and the system's device files have stand-ins."""

import os
import sys
import time
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from gazepipe import InputError, Outputs, RunError, Tracker
from gazepipe.app.cli import doctor
from gazepipe.operators.sources import camera, devices
from gazepipe.operators.sources.camera import MJPEG, Camera
from gazepipe.pipeline import Missing
from tests.app.studio.machine import Machine
from tests.support import sample_frames, wait_until


@pytest.fixture
def webcam(tmp_path, monkeypatch):
    """Camera 0 of a Linux machine. Like DirectShow, it forgets its format when its rate is set."""

    class Capture:
        busy, period_s, file, settings = False, 0, tmp_path / "video0", {}

        def open(self, number, _):
            return number == 0 and self.file.exists() and os.access(self.file, os.R_OK)

        def grab(self):
            time.sleep(self.period_s)
            return self.file.exists() and not self.busy

        def retrieve(self):
            return True, np.zeros((720, 1280, 3), np.uint8)

        def set(self, key, value):
            self.settings |= {key: value} | ({cv2.CAP_PROP_FOURCC: 0} if key == cv2.CAP_PROP_FPS else {})

        def get(self, key):
            return self.settings[key]

        def release(self):
            pass

    for number in (0, 1):
        (tmp_path / f"video{number}").touch()
        (about := tmp_path / "about" / f"video{number}").mkdir(parents=True)
        (about / "index").write_text(f"{number}\n")
        (about / "name").write_text("Desk Cam: Desk Cam\n")
    for name, value in {"SYSTEM": "linux", "DEVICES": tmp_path, "DESCRIPTIONS": tmp_path / "about"}.items():
        monkeypatch.setattr(devices, name, value)
    # Other systems' cameras are listed by this package, which is not installed on Linux.
    listed = SimpleNamespace(index=0, name="Desk Cam", vid=0x46D, pid=0x825, path="usb#1")
    monkeypatch.setitem(sys.modules, "cv2_enumerate_cameras", SimpleNamespace(enumerate_cameras=lambda _: [listed]))
    for name, value in {"RETRY_S": 0, "BACKEND": cv2.CAP_V4L2, "_holders": {}}.items():
        monkeypatch.setattr(camera, name, value)
    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    return Capture


def test_a_camera_is_asked_for_mjpeg_and_the_fewest_buffers_that_keep_its_rate(webcam):
    Camera().open()
    assert (webcam.settings[cv2.CAP_PROP_FOURCC], webcam.settings[cv2.CAP_PROP_BUFFERSIZE]) == (MJPEG, 2)


@pytest.mark.parametrize("end", [b"\xff\xd9", b"", b"\xff\xd9 and what was in the buffer before"])
def test_v4l2_hands_over_its_jpeg_files_undecoded(webcam, end):
    picture = sample_frames(count=1)[0]
    data = np.frombuffer(cv2.imencode(".jpg", picture)[1].tobytes()[:-2] + end, np.uint8)
    webcam.retrieve = lambda self: (self.settings[cv2.CAP_PROP_CONVERT_RGB] == 0, data[None])
    (source := Camera()).open()
    assert cv2.absdiff(next(source.read()).value.image, picture).mean() < 2


@pytest.mark.parametrize("system", ["linux", "win32"])
def test_cameras_are_listed_without_their_metadata_devices(webcam, monkeypatch, system):
    monkeypatch.setattr(devices, "SYSTEM", system)
    assert [(each.number, devices.name_of(each.identity)) for each in devices.list_cameras()] == [(0, "Desk Cam")]


@pytest.mark.parametrize(
    ("system", "fault", "words"),
    [
        ("linux", "busy", "it is busy. Close the other program"),
        ("linux", "forbidden", "forbidden .* usermod -aG video"),
        ("linux", "unplugged", "it is not plugged in"),
        ("win32", "busy", "it is busy"),
        ("darwin", "forbidden", "System Settings > Privacy"),
    ],
)
def test_a_refusal_says_which_fault_and_what_to_do(webcam, monkeypatch, system, fault, words):
    monkeypatch.setattr(devices, "SYSTEM", system)
    monkeypatch.setattr(os, "access", lambda *_: fault != "forbidden")  # root may open anything
    webcam.busy = fault == "busy"
    if fault == "unplugged":
        webcam.file.unlink()
    with pytest.raises(InputError, match=f"Camera 0 cannot be opened: .*{words}"):
        Camera().open()


def test_a_camera_is_picked_up_again(webcam, caplog):
    (source := Camera()).open()
    captures = source.read()
    webcam.file.unlink()
    assert [capture.value for capture in islice(captures, 3)] == [Missing("no_camera")] * 3
    assert caplog.text.count("not plugged in") == 1
    webcam.file.touch()
    assert next(captures).value.lens.size_px == (1280, 720)
    assert not source.trouble


def test_a_run_with_the_pointer_waits_for_a_camera_that_is_absent_at_the_start(webcam):
    webcam.file.unlink()
    (source := Outputs(pointer=True).prepare(Tracker(), 0).sources[0].build()).open()
    assert next(captures := source.read()).value == Missing("no_camera")
    webcam.file.touch()
    assert next(captures).value.lens.size_px == (1280, 720)


def test_a_camera_is_followed_to_another_number_and_port_and_never_taken_for_its_twin(tmp_path, monkeypatch):
    monkeypatch.setattr(camera, "RETRY_S", 0)
    (machine := Machine(tmp_path / "machine")).install(monkeypatch)
    machine.plug("own", model="Desk", view="narrow")
    (source := Camera()).open()
    captures = source.read()
    size_px = next(captures).value.lens.size_px
    machine.plug("twin", model="Desk")
    machine.unplug("own")
    machine.plug("other", 0)
    assert [capture.value for capture in islice(captures, 3)] == [Missing("no_camera")] * 3
    machine.plug("own", 5, port="hub", model="Desk", view="narrow")
    assert next(captures).value.lens.size_px == size_px
    with pytest.raises(InputError, match="Desk cannot be opened: it is not plugged in"):
        Camera(identity="Desk: Desk: 046d 0825 SN0001 @ own:1.0").open()


def test_a_stalled_camera_is_not_released_under_its_reader(webcam):
    (source := Camera()).open()
    calls = []

    def stall(_):
        source.close()  # as if the run ended meanwhile
        time.sleep(0.1)
        calls.append("grabbed")
        return True

    webcam.grab, webcam.release = stall, lambda _: calls.append("released")
    next(source.read())
    wait_until(lambda: len(calls) == 2)
    assert calls == ["grabbed", "released"]


def test_directshow_never_has_two_captures_of_one_camera(webcam, monkeypatch):
    monkeypatch.setattr(camera, "BACKEND", cv2.CAP_DSHOW)
    (first := Camera()).open()
    with monkeypatch.context() as patch:
        patch.setattr(webcam, "open", lambda *_: pytest.fail("it would share the first one's buffers"))
        with pytest.raises(InputError, match="it is busy"):
            Camera().open()
    first.close()
    Camera().open()


def test_an_empty_buffer_costs_one_frame(webcam):
    (source := Camera()).open()
    jpegs = iter([np.zeros(0, np.uint8), cv2.imencode(".jpg", np.zeros((48, 64, 3), np.uint8))[1]])
    webcam.retrieve = lambda _: (True, cv2.imdecode(next(jpegs), cv2.IMREAD_COLOR))  # as OpenCV does for V4L2
    empty, whole = islice(source.read(), 2)
    assert (empty.value, whole.value.image.shape) == (Missing("unreadable"), (48, 64, 3))


def test_a_grey_camera_is_tracked(webcam):
    grey = cv2.cvtColor(sample_frames(count=1)[0], cv2.COLOR_BGR2GRAY)
    webcam.retrieve, webcam.period_s = lambda _: (True, grey), 0.03
    with closing(Tracker().track(0)) as points:
        assert [point.status for point in islice(points, 12)][-1] == "ok"


def test_a_mac_camera_may_be_slow_to_wake_and_never_names_its_format(webcam, monkeypatch):
    monkeypatch.setattr(camera, "BACKEND", cv2.CAP_AVFOUNDATION)
    grabs = iter([False, False, True])
    webcam.grab, webcam.get = lambda _: next(grabs), lambda *_: 0
    (source := Camera()).open()
    assert not source.uncompressed


def test_the_doctor_finds_a_slow_camera_and_a_damaged_profile(webcam, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("GAZEPIPE_CONFIG", str(tmp_path))
    monkeypatch.setattr(doctor, "WARM_UP_S", 0)
    monkeypatch.setattr(doctor, "TIMED_S", 0.3)
    (tmp_path / "profiles").mkdir()
    (tmp_path / "profiles/ann.json").write_text("{")
    webcam.period_s = 0.1
    with pytest.raises(RunError, match="to fix"):
        doctor.doctor()
    report = capsys.readouterr().out
    assert "FIX Camera 0 (Desk Cam): 1280x720 at " in report
    for words in ("That is slow. Add light", "ok  Graph webcam", "Port 5577 (zeromq)", "FIX Profile ann", "Speed: the"):
        assert words in report
