import sys

import numpy as np
import pytest

from gazepipe import InputError
from gazepipe.operators.geometry.camera import Lens
from gazepipe.operators.messages import Frame, Surface, Target
from gazepipe.operators.sources.recording import Recording
from gazepipe.operators.sources.recording_format import read_description, read_targets
from gazepipe.operators.sources.recording_writer import RecordingWriter
from gazepipe.pipeline import Capture, Missing
from tests.support import need_linux, started

SCREEN, LENS = Surface((531, 299), (1920, 1080)), Lens((65, 49), 80, 80, 32, 24)
# Writes noise until it is stopped, and prints how many frames it has given to the writer.
ENDLESS = """
import sys, time
from pathlib import Path
import numpy as np
from gazepipe.operators.geometry.camera import Lens
from gazepipe.operators.messages import Frame, Surface
from gazepipe.operators.sources.recording_writer import RecordingWriter
from gazepipe.pipeline import Capture

if sys.argv[2] == "full disk":
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
noise = lambda: Frame(np.random.default_rng().integers(0, 255, (48, 64, 3), np.uint8), Lens.guess((64, 48)))
writer = RecordingWriter(Path(sys.argv[1]), Surface((531, 299), (1920, 1080)), {"main": noise()})
track, number = writer.tracks["main"], 0
while not writer.failure:
    track.add(Capture(noise(), number / 30, time.time()))
    number += 1
    while len(track.unix_times) < number and not writer.failure:
        time.sleep(0.001)
    print(number, writer.failure, flush=True)
writer.close()
"""


def flat(level):
    return Frame(np.full((49, 65, 3), level, np.uint8), LENS)


def read(folder, camera=None):
    (source := Recording(path=folder, camera=camera)).open()
    return list(source.read())


def test_each_camera_keeps_its_own_capture_times_and_its_lens(tmp_path):
    writer = RecordingWriter(folder := tmp_path / "a visit ü", SCREEN, {"left": flat(0), "centre": flat(0)})
    times_s = {"left": [0.012, 0.05, 0.3], "centre": [0, 0.033, 0.31]}
    for name, each in times_s.items():
        for number, time_s in enumerate(each):
            writer.tracks[name].add(Capture(flat(50 * number), 900 + time_s, writer.started_unix + time_s))
    writer.close()
    writer.set_targets({writer.started_unix + 0.3: Target(0.2, 0.4, SCREEN)})
    for name, each in times_s.items():
        captures = read(folder, name)
        assert [capture.time_s for capture in captures] == pytest.approx(each, abs=1e-4)
        assert [capture.unix_time - writer.started_unix for capture in captures] == pytest.approx(each, abs=1e-4)
        assert [capture.value.image.mean() for capture in captures] == pytest.approx([0, 50, 100], abs=3)
        assert (captures[0].value.lens.fx, captures[0].value.lens.cx) == (80, 32)
    assert read_description(folder).surface == SCREEN
    assert read_targets(folder) == {2: Target(0.2, 0.4, SCREEN)}
    with pytest.raises(FileExistsError):
        RecordingWriter(folder, SCREEN, {"main": flat(0)})

    (folder / "left.times.csv").write_text("Times\nFrame;T\n0;0,5\n1;0,75\n")
    with pytest.raises(InputError, match="no time for frame 2"):
        read(folder, "left")


def test_a_second_calibration_adds_to_the_targets_of_the_first(tmp_path):
    writer, shelf = RecordingWriter(tmp_path / "visit", SCREEN, {"main": flat(0)}), Surface((800, 400), (800, 400))
    for time_s in range(4):
        writer.tracks["main"].add(Capture(flat(0), time_s, writer.started_unix + time_s))
    writer.close()
    start, target = writer.started_unix, Target(0.2, 0.4, SCREEN)
    writer.set_targets({start: target, start + 1: target})
    writer.set_targets({start + 1: None, start + 2: target})  # a look that was done again
    assert read_targets(writer.folder) == {0: target, 2: target}
    writer.set_targets({start + 3: Target(0.5, 0.5, shelf)})
    sizes_mm = {frame: each.surface.size_mm for frame, each in read_targets(writer.folder).items()}
    assert sizes_mm == {0: (531, 299), 2: (531, 299), 3: (800, 400)}


def test_time_does_not_go_back_with_a_cameras_clock(tmp_path):
    writer = RecordingWriter(tmp_path / "visit", SCREEN, {"main": flat(0)})
    for time_s in (50, 50.1, 3, 3.1):
        writer.tracks["main"].add(Capture(flat(0), time_s, writer.started_unix))
    writer.close()
    assert [capture.time_s for capture in read(writer.folder)] == pytest.approx([0, 0.1, 0.1, 0.2], abs=1e-3)


def test_a_gap_is_kept_even_if_the_cameras_clock_starts_again(tmp_path):
    writer = RecordingWriter(tmp_path / "visit", SCREEN, {"main": flat(0)})
    for value, time_s, elapsed_s in ((flat(90), 50, 0), (Missing("no_camera"), 50.5, 0.5), (flat(90), 0, 60)):
        writer.tracks["main"].add(Capture(value, time_s, writer.started_unix + elapsed_s))
    writer.close()
    captures = read(writer.folder)
    assert [capture.time_s for capture in captures] == pytest.approx([0, 0.5, 60], abs=1e-3)
    assert [getattr(capture.value, "reason", "ok") for capture in captures] == ["ok", "no_camera", "ok"]


@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_a_recording_opens_after_a_fault_with_all_but_its_last_frames(tmp_path, fault):
    if fault == "full disk":
        need_linux("a limit on a file's size")
    with started("-c", ENDLESS, tmp_path / "visit", fault, command=sys.executable) as process:
        for line in process.stdout:
            if fault == "kill" and line.startswith("40 "):
                process.kill()
    assert fault == "kill" or "Make room" in line
    captures = [capture for capture in read(tmp_path / "visit") if isinstance(capture.value, Frame)]
    assert len(captures) >= int(line.split()[0]) - 3 > 10
    assert captures[-1].time_s - captures[0].time_s == pytest.approx((len(captures) - 1) / 30, abs=1e-3)
