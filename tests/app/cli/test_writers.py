"""Every command follows the one rule for writing a file, and ends in good order."""

import shutil
import subprocess
from pathlib import Path

import cv2
import pytest
from typer.testing import CliRunner

from gazepipe import InputError
from gazepipe.app.cli.main import app
from gazepipe.pipeline.files import earlier_versions
from tests.support import COMMAND, ROOT, contents, need

STORED = ROOT / "tests/stored/0.2.0"
GAZE, RECORDING = STORED / "gaze.csv", STORED / "recording"
COMMANDS = {
    "out.csv": ("run", "webcam", "--input", RECORDING, "--output"),
    "events.csv": ("events", GAZE, "--output"),
    "events.jsonl": ("events", GAZE, "--output"),
    "out.html": ("report", GAZE, "--output"),
    "heat.png": ("report", GAZE, "--output"),
    "dwell.csv": ("trials", GAZE, "--start", "trial *", "--areas", STORED / "areas.csv", "--output"),
    "people.csv": ("quality", GAZE, "--output"),
    "film.mp4": ("render", GAZE, "--stimulus", RECORDING / "main.mp4", "--output"),
    "quality.json": ("validate", "--input", RECORDING, "--gaze", GAZE, "--json"),
    "bench.json": ("bench", "webcam", "--input", RECORDING, "--json"),
    "trace.json": ("bench", "webcam", "--input", RECORDING, "--trace"),
    "board.png": ("lens", "--board"),
    **{f"graph.{suffix}": ("draw", "webcam", "--output") for suffix in ("mmd", "svg", "png", "pdf")},
    "eye.onnx": ("train", STORED / "labels", "--tune", "--steps", 1, "--output"),
}


def command(*arguments):
    """Runs in this process, which is quicker."""
    assert CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).exit_code == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_its_own_output_is_kept_or_overwritten_and_any_other_file_refused(tmp_path, name):
    if name.startswith("graph"):
        need("dot")
    if name.endswith(".onnx"):
        pytest.importorskip("torch", reason="needs `make everything`")
    arguments = *COMMANDS[name], (path := tmp_path / name)
    path.write_text("precious")
    with pytest.raises(InputError, match="left alone"):
        command(*arguments, "--overwrite")
    assert contents(tmp_path) == {Path(name): b"precious"}
    path.write_text("")
    command(*arguments)
    first = path.read_bytes()
    command(*arguments)
    command(*arguments, "--overwrite")
    assert [each.read_bytes() for each in earlier_versions(path)] == [first]
    assert not name.endswith(".png") or cv2.imread(path) is not None


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("lens.yaml", ("lens", "--input", RECORDING, "--board", "board.png")),
        ("b.key_secret", ("keys", "a", "b", "--folder", ".")),
        ("gaze.mp4", ("demo", ".")),
        ("profile.json", ("demo", ".")),
        ("eyes/000000-left.png", ("label", "eyes", "--input", RECORDING)),
    ],
)
def test_a_command_with_several_outputs_writes_none_if_one_is_refused(tmp_path, monkeypatch, name, arguments):
    monkeypatch.chdir(tmp_path)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("precious")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="left alone"):
        command(*arguments)
    assert contents(tmp_path) == before


def test_forgetting_clicks_keeps_the_profile_that_had_them(tmp_path):
    path = Path(shutil.copy(STORED / "profile.json", tmp_path))
    path.write_text(before := path.read_text().replace('"sigma_mm": 0', '"sigma_mm": 26', 1))
    command("forget-clicks", path)
    assert [each.read_text() for each in earlier_versions(path)] == [before]


@pytest.mark.parametrize(("redirection", "status"), [(">&-", 0), (">&- 2>&- <&-", 0), ("", 1)])
def test_a_closed_standard_output_gives_no_traceback(redirection, status):
    need("sh")
    arguments = ["sh", "-c", f'exec "$@" {redirection}', "sh", COMMAND, "events", GAZE]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", status)
