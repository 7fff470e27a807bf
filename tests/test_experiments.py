"""Real PsychoPy, PyGaze and Chromium calibrate a rendered person, who looks at whatever dot is on the screen."""

import json
import math
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from gazepipe import Tracker
from tests.app.studio.actors import GRID, PERSON, SCREEN, Person, follow_dots, frames_by_target
from tests.calibration.live_person import watching
from tests.installing import install
from tests.support import ENVIRONMENT, ROOT, desktop, free_port, mean_error_mm, peer_python, rows, started

EXAMPLES = ROOT / "examples"


@pytest.fixture
def person():
    frames = frames_by_target() | frames_by_target(GRID)
    with Person(frames=frames) as person:
        person.follow = lambda dot: person.look_at(min(frames, key=partial(math.dist, dot)))
        yield person


@pytest.fixture(scope="module")
def check_profile():
    """Compares a profile with that of `gazepipe calibrate` at the same nine dots, on other frames of the person."""
    tracker = Tracker()
    tracker.calibrate(GRID)
    from_file_mm = mean_error_mm(tracker.track(PERSON), PERSON)

    def check(path):
        live_mm = mean_error_mm(Tracker(profile=path).track(PERSON), PERSON)
        print(f"live {live_mm:.1f} mm, from the file {from_file_mm:.1f} mm")
        assert live_mm < 1.2 * from_file_mm

    return check


@contextmanager
def serving(person, folder, protocol, port, *options):
    surface = json.dumps({"size_mm": SCREEN.size_mm, "size_px": SCREEN.size_px})
    settings = "--set", f"{protocol}.port={port}", "--set", f"mapper.surface={surface}", *options
    run = "run", "webcam", "--input", person.source, "--output", folder / "g.csv", "--serve", protocol, *settings
    with started(*run) as process:
        while "Serving" not in (line := process.stderr.readline()):
            assert line
        yield


def call(command, display, folder):
    environment = ENVIRONMENT | {"DISPLAY": display, "HOME": str(folder), "SDL_AUDIODRIVER": "dummy"}
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True, timeout=280, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.timeout(600)
def test_psychopy_runs_the_example_and_marks_each_trial_at_its_flip(person, check_profile, tmp_path):
    # It is the guide's command, for this person's screen and camera, on a wheel beside PsychoPy's packages.
    packages = next(peer_python(".venv-psychopy").parents[1].glob("lib/*/site-packages"))
    python = install(tmp_path / "install", "wheel", packages) / "bin/python"
    typed = re.search(r"python (examples/psychopy.*) --input 0", (ROOT / "docs/experiments.md").read_text())[1]
    script, *options = typed.split()
    example = ROOT / script, *options, "--size-mm", *SCREEN.size_mm, "--input", person.source, "--trials", 2
    with desktop((800, 450)) as display, watching(display, person.follow):
        printed = call([python, "-I", ROOT / "tests/psychopy_runner.py", *example], display, tmp_path)
    flips = json.loads(next(line for line in printed.splitlines() if line.startswith("[[")))
    events, gaze = rows(tmp_path / "p01.events.csv"), rows(tmp_path / "p01.csv")[-1]
    markers, zero = [row for row in events if row["kind"] == "marker"], float(gaze["unix_time"]) - float(gaze["t"])
    due = [(label, index) for index, (_, labels) in enumerate(flips) for label in labels]
    assert [row["label"] for row in markers] == [label for label, _ in due]
    assert [row["label"] for row in markers[::3]] == [f"trial {number} start" for number in (1, 2, 3, 4)]
    delays_ms = []
    for row, (_, index) in zip(markers, due, strict=True):
        assert flips[index - 1][0] < zero + float(row["t"]) < flips[index + 1][0]
        delays_ms.append(1000 * (zero + float(row["t"]) - flips[index][0]))
    print(f"markers from {min(delays_ms):.1f} to {max(delays_ms):.1f} ms after their flips")
    assert sum(row["kind"] == "validation" for row in events) >= 5
    check_profile(tmp_path / "p01.csv.profile.json")


def test_pygaze_calibrates_and_passes_its_drift_check(person, check_profile, tmp_path):
    with (
        desktop((1280, 720)) as display,
        watching(display, person.follow),
        serving(person, tmp_path, "opengaze", port := free_port()),
    ):
        assert "calibrated True drift True" in call(
            [sys.executable, "-m", "tests.pygaze_experiment", port], display, tmp_path
        )
    assert [row["kind"] for row in rows(tmp_path / "g.events.csv")].count("calibration") == 1
    check_profile(tmp_path / "g.csv.profile.json")


def test_the_web_page_calibrates_itself(person, check_profile, browser, tmp_path):
    port, size = free_port(), {"width": 1280, "height": 720}
    (tmp_path / "index.html").write_text((EXAMPLES / "calibrate.html").read_text().replace("5580", str(port)))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        with browser.new_page(viewport=size, screen=size) as page, ExitStack() as run:
            page.goto(origin)
            page.wait_for_selector("text=Start gazepipe")
            run.enter_context(serving(person, tmp_path, "websocket", port, "--set", f"websocket.origins={origin}"))
            page.wait_for_selector("#gaze")
            page.click("#drift")
            page.wait_for_selector("text=There is no profile to correct")
            page.click("#calibrate")
            follow_dots(page, person, "#buttons")
            assert "Calibrated" in page.inner_text("#words")
            check_profile(tmp_path / "g.csv.profile.json")
            page.click("#drift")
            follow_dots(page, person, "#buttons")
            assert "Corrected a drift" in page.inner_text("#words")
        site.shutdown()
