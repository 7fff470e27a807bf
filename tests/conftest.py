import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
from functools import cache

import pytest

from gazepipe import Tracker, graphs
from gazepipe.pipeline.graph.graph_file import expand
from tests.support import ROOT, SAMPLE, SHARED, WINDOWS, need

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would its children
collect_ignore = [] if WINDOWS else ["test_windows.py"]


def is_excused(reason):
    return WINDOWS and re.search(r"Linux|Mesa|(train|readers) extra|`make everything`", reason)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so a skip there means that a test has silently stopped running."""
    report = yield
    if report.skipped and os.environ.get("GAZEPIPE_NO_SKIPS") and not is_excused(str(report.longrepr)):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    """An empty configuration folder for this process, in place of the user's. A phone's page stays on loopback."""
    monkeypatch.setenv("GAZEPIPE_CONFIG", str(tmp_path / "config"))
    monkeypatch.setenv("GAZEPIPE_PHONE_ADDRESS", "127.0.0.1")
    return tmp_path / "config"


@pytest.fixture(scope="session")
def browser():
    need("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the measuring data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def mesa():
    try:
        pytest.importorskip("moderngl").create_standalone_context(backend="egl").release()
    except Exception as error:
        pytest.skip(f"needs Mesa's EGL: {error}")


@pytest.fixture(scope="session")
def render(shared, mesa):
    """Runs one of the simulator's commands."""

    def render(*arguments):
        command = [sys.executable, "-m", "bench.rig", *map(str, arguments), "--assets", shared / "rig/assets"]
        subprocess.run(command, check=True, cwd=ROOT)

    return render


@pytest.fixture(scope="session")
def case(shared, tmp_path_factory):
    """Gives the folder of one of the awkward set-ups that the data's own script builds from the tablet set."""
    folder = tmp_path_factory.mktemp("cases")

    @cache
    def build(name):
        subprocess.run([sys.executable, shared / "cases.py", shared / "data", folder, name], check=True)
        return folder / name

    return build


@pytest.fixture(scope="session")
def profile(tmp_path_factory):
    """Of the sample recording's person."""
    path, tracker = tmp_path_factory.mktemp("profile") / "profile.json", Tracker()
    tracker.calibrate(SAMPLE / "calibration")
    tracker.save(path)
    return path


@pytest.fixture
def write(tmp_path):
    """Writes a file, in which `toy:` stands for the module of toy operators."""

    def write(text, name="graph.yaml"):
        (tmp_path / name).write_text(textwrap.dedent(text).lstrip("\n").replace("toy:", "tests.toys:"), "utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def load(write):
    return lambda text: expand(write(text), graphs.FOLDER).checked()


@pytest.fixture
def live_person(tmp_path):
    from tests.calibration.live_person import LivePerson

    return LivePerson(tmp_path)
