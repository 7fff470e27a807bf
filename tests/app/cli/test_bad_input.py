"""Bad input gives one message and exit 2, and costs the user nothing."""

import shutil

import pytest

from gazepipe import GazePoint
from tests.support import SAMPLE, contents, gazepipe, lines, need_linux

RUN = "run", "webcam", "--output", "old.csv", "--input"


@pytest.fixture
def desk(tmp_path, write, profile):
    shutil.copy(profile, tmp_path / "old.profile")
    for name, text in {
        "old.csv": f"{','.join(GazePoint._fields)}\nprecious",
        "noise.mp4": "not a video",
        "noise.jpg": "nor this",
        "notes.txt": "a\n" * 999,
    }.items():
        write(text, name)
    write("nodes:\n  camera: {op: camera}\n  face: {op: fase, in: camera}", "name.yaml")
    write("nodes:\n  camera: {op: camera}\n  blink: {op: blink, in: camera}", "type.yaml")
    write("nodes:\n  a: {op: blink, in: b}\n  b: {op: blink, in: a}", "cycle.yaml")
    write(profile.read_text().replace('"mapper": {', '"other": {'), "lacking.profile")
    targets = lines(SAMPLE / "calibration/targets.csv")
    for name, kept in (("few", targets[:19]), ("from-one", [*targets, "78,0.5,0.5"])):
        shutil.copytree(SAMPLE / "calibration", tmp_path / name)
        write("\n".join(kept), f"{name}/targets.csv")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((*RUN, "absent.mp4"), "no file absent.mp4"),
        ((*RUN, "noise.mp4"), "not a video"),
        ((*RUN, "noise.jpg"), "not a picture"),
        ((*RUN, "notes.txt"), "not a video"),
        ((*RUN, "noise.mp4", "--placement", "each"), "not a video"),
        ((*RUN, "few", "--profile", "lacking.profile"), "lacks the node 'mapper'"),
        ((*RUN, "few", "--profile", "notes.txt"), "not a profile"),
        ((*RUN, "few", "--set", "smooth.memory=1"), "Did you mean 'memory_s'"),
        ((*RUN, "few", "--publish", "tcp://0.0.0.0:5577"), "gazepipe keys"),
        ((*RUN, "few", "--output", "few/targets.csv"), "would be overwritten"),
        ((*RUN, "few", "--output", "few/main.mp4"), "would be overwritten"),
        ((*RUN, "few", "--output", "nowhere/gaze.csv"), "no folder nowhere"),
        (("run", "name.yaml", "--output", "old.csv"), "name.yaml:3: node 'face': there is no operator 'fase'"),
        (("run", "type.yaml", "--output", "old.csv"), "takes Face, but 'camera' gives Frame"),
        (("check", "cycle.yaml"), "cycle"),
        (("check", "wecbam"), "Did you mean 'webcam'"),
        (("calibrate", "webcam", "--input", "few", "--profile", "old.profile"), "Too few calibration points"),
        (("calibrate", "webcam", "--input", "from-one", "--profile", "old.profile"), "count from 0"),
        (("calibrate", "webcam", "--input", "few", "--profile", "old.csv"), "not a profile"),
        (("compare", "notes.txt", "notes.txt"), "not a benchmark result"),
    ],
    ids=lambda value: " ".join(value[-2:]) if isinstance(value, tuple) else "",
)
def test_bad_input(desk, arguments, words):
    before = contents(desk)
    (message,) = gazepipe(*arguments, status=2, cwd=desk).stderr.splitlines()
    assert words in message
    assert contents(desk) == before


def test_a_full_disk_ends_the_run_with_status_1(tmp_path):
    need_linux("/dev/full")
    (tmp_path / "full.csv").symlink_to("/dev/full")
    assert "No space left" in gazepipe(*RUN[:3], tmp_path / "full.csv", "--input", SAMPLE / "test", status=1).stderr
