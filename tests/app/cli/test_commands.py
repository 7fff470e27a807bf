import json
import os
import re
import subprocess
import sys
import tomllib
from contextlib import suppress

import jsonschema
import pytest
from ruamel.yaml import YAML

from gazepipe import graphs
from gazepipe.operators.sources.media import read_video
from tests.support import (
    COMMAND,
    ENVIRONMENT,
    ROOT,
    SAMPLE,
    free_port,
    gazepipe,
    lines,
    need,
    need_linux,
    rows,
    sample_frames,
    started,
)

CONTRACT = "frame,t,x,y,x_px,y_px,x_mm,y_mm,valid,confidence,status,x_raw,y_raw,unix_time,distance_mm"


@pytest.fixture(scope="module")
def run(profile):
    return "run", "webcam", "--input", SAMPLE / "test", "--profile", profile


def block(page, language, start=""):
    return re.search(rf"```{language}[^\n]*\n({re.escape(start)}.*?)```", (ROOT / page).read_text(), re.S)[1]


def test_the_demo_writes_points_and_a_drawn_video(tmp_path):
    printed = gazepipe("demo", tmp_path).stdout
    assert "on points left out of the fit" in printed
    assert float(re.search(r"Mean error: ([\d.]+) mm", printed)[1]) < 24
    assert lines(tmp_path / "gaze.csv")[0].startswith(CONTRACT)
    drawn = list(read_video(tmp_path / "gaze.mp4"))
    assert [time_s for _, time_s in drawn] == pytest.approx([float(row["t"]) for row in rows(tmp_path / "gaze.csv")])
    # The gaze point is an amber dot in the top right quarter, which stands for the screen.
    first, image = rows(tmp_path / "gaze.csv")[0], drawn[0][0]
    assert image[round(float(first["y"]) * 180), 959 + round(float(first["x"]) * 320)].tolist() == pytest.approx(
        (0, 190, 255), abs=40
    )
    assert abs(image[400:].astype(int) - sample_frames(count=1)[0][400:]).mean() < 6
    assert sum(path.stat().st_size for path in SAMPLE.rglob("*")) < 3_000_000


def test_the_readmes_five_line_client_and_listen_receive_every_point(run, tmp_path):
    address, client = f"tcp://127.0.0.1:{free_port()}", block("README.md", "python", "import msgpack, zmq")
    assert len(client.strip().splitlines()) <= 5
    with (
        started("-uc", client.replace("tcp://127.0.0.1:5577", address), command=sys.executable) as five_lines,
        started("listen", address, "--count", 96) as listener,
    ):
        listener.stderr.readline()
        gazepipe(*run, "--publish", address, "--output", tmp_path / "g.csv")
        heard = [json.loads(line) for line in listener.communicate(timeout=30)[0].splitlines()]
        printed = [five_lines.stdout.readline() for _ in heard]
    assert [f"{point['x']:.6f}" for point in heard] == [row["x"] for row in rows(tmp_path / "g.csv")]
    assert list(heard[0]) == ["topic", *lines(tmp_path / "g.csv")[0].split(",")]
    assert str(heard[-1]["x"]) in printed[-1]


def test_an_edge_is_published_recorded_and_replayed(run, profile, tmp_path):
    address, edge = f"tcp://127.0.0.1:{free_port()}", f"limbus={tmp_path / 'limbus.edge'}"
    with started("listen", address, "--count", 1) as listener:
        listener.stderr.readline()
        gazepipe(*run, "--record", edge, "--tap", f"eyeball={address}", "--output", tmp_path / "direct.csv")
        heard = json.loads(listener.communicate(timeout=30)[0])
    assert (heard["topic"], heard["frame"], len(heard["value"]["axes"])) == ("eyeball", 0, 2)
    replay = gazepipe("run", "webcam", "--profile", profile, "--replay", edge, "--output", tmp_path / "replayed.csv")
    assert replay.stderr == "96 frames: 96 ok\n"
    assert lines(tmp_path / "replayed.csv") == lines(tmp_path / "direct.csv")
    assert (
        "not this node's" in gazepipe("run", "webcam", "--replay", edge.replace("limbus=", "segment="), status=2).stderr
    )


def test_calibration_does_not_depend_on_the_placement(profile, write, tmp_path):
    placement = write("processes:\n  a: {nodes: [camera]}\n  b: {nodes: [segment]}", "p.yaml")
    gazepipe(
        "calibrate", "webcam", "--input", SAMPLE / "calibration", "--profile", tmp_path / "p", "--placement", placement
    )
    placed, direct = (json.loads(path.read_text()) for path in (tmp_path / "p", profile))
    assert placed["measurements"] == direct["measurements"]
    poses = (document["nodes"]["mapper"]["state"][0]["pose"]["__array__"] for document in (placed, direct))
    assert next(poses) == pytest.approx(next(poses), abs=1e-4)


def test_bench_compare_and_draw(run, tmp_path):
    result, trace = tmp_path / "b.json", tmp_path / "t.json"
    table = gazepipe("bench", *run[1:], "--frames", 30, "--json", result, "--trace", trace, "--against", "none").stdout
    figures = json.loads(result.read_text())
    assert set(figures["operators"]["face"]) >= {"p50_ms", "p95_ms", "p99_ms", "wait_p50_ms", "frames", "dropped"}
    assert figures["operators"]["smooth"]["frames"] == 30
    assert f"{figures['end_to_end']['p99_ms']:.2f}" in table
    assert "B / A" in table
    assert len(json.loads(trace.read_text())["traceEvents"]) == 9 * 31
    assert re.search(r"segment.*1\.00", gazepipe("compare", result, result).stdout)
    mermaid = gazepipe("draw", "webcam", "--bench", result).stdout
    assert f'n1["face<br>{figures["operators"]["face"]["p50_ms"]:.2f} ms"]' in mermaid
    assert 'n0 -->|"Frame"| n1' in mermaid


def test_draw_makes_an_image(tmp_path):
    need("dot")
    gazepipe("draw", "webcam", "--output", tmp_path / "g.svg")
    assert (tmp_path / "g.svg").read_text().count('class="edge"') == 9


def test_version_is_the_packages():
    stated = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert gazepipe("--version").stdout == f"gazepipe {stated}\n"


def test_the_reference_is_up_to_date(monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "PYTHONIOENCODING", "utf-8")
    for command, page in (("ops", "--markdown"), "operators.md"), (("messages",), "messages.md"):
        printed = gazepipe(*command, encoding="utf-8").stdout
        assert printed == (ROOT / "docs" / page).read_text("utf-8"), "run `make reference`"
    assert gazepipe("schema").stdout == (ROOT / "docs/graph.schema.json").read_text(), "run `make reference`"
    assert "eye_crop(frame: Frame, face: Face) -> Eyes" in gazepipe("ops", "eye_crop").stdout


def test_the_schema_passes_good_graphs_and_fails_bad_ones():
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/graph.schema.json").read_text()))
    for path in graphs.FOLDER.glob("*.yaml"):
        validator.validate(YAML(typ="safe").load(path))
    validator.validate({"nodes": {"a": {"op": "mapper", "in": "b", "surface": {"size_mm": [1, 2], "size_px": [3, 4]}}}})
    for node in (
        {"op": "smoth"},
        {"op": "smooth", "memory": 1},
        {"op": "smooth", "memory_s": -1},
        {"op": "face", "in": {"x": "b"}},
    ):
        assert not validator.is_valid({"nodes": {"a": node}})


def test_the_tutorial_runs(profile, tmp_path):
    (tmp_path / "clamp.py").write_text(block("docs/tutorial.md", "python"))
    (tmp_path / "clamped.yaml").write_text(block("docs/tutorial.md", "yaml"))
    assert "imports 'clamp:Clamp'" in gazepipe("check", "clamped.yaml", cwd=tmp_path).stdout
    run = "run", "clamped.yaml", "--input", SAMPLE / "test", "--profile", profile, "--set", "clamp.margin=0.25"
    gazepipe(*run, "--output", "g.csv", "--placement", "each", cwd=tmp_path)
    xs = [float(row["x"]) for row in rows(tmp_path / "g.csv")]
    assert (min(xs), max(xs), len(xs)) == (0.25, 0.75, 96)


def test_check_can_list_imports_without_running_them(write, tmp_path):
    write("open('ran', 'w')", "shady.py")
    assert (
        "shady:Thing" in gazepipe("check", write("nodes:\n  a: {op: shady:Thing}"), "--no-import", cwd=tmp_path).stdout
    )
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("more", "shown"), [((), r"\d+/96"), (("--realtime",), r"fps +x +\S+ +y .*dropped")])
def test_a_terminal_shows_a_bar_for_files_and_a_status_for_live_sources(run, tmp_path, more, shown):
    need_linux("a pseudo-terminal")
    ours, theirs = os.openpty()
    command = [COMMAND, *run, "--output", tmp_path / "g.mp4", *more]
    text = ""
    with (
        subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process,
        os.fdopen(ours, "rb", 0) as terminal,
    ):
        os.close(theirs)
        with suppress(OSError):
            while not re.search(shown, text):
                text += terminal.read(4096).decode(errors="ignore")
        process.kill()
    assert re.search(shown, text)
