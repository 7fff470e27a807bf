import json
import shutil

import pytest

from gazepipe import Tracker
from gazepipe.calibration.profiles import named_path
from gazepipe.operators.sources.media import read_video
from tests.app.studio.actors import PERSON
from tests.app.studio.machine import Machine, rolled
from tests.support import write_video


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine")


@pytest.fixture(scope="session")
def calibrated(tmp_path_factory):
    """Gives the file of the machine's person's profile: for `webcam`, or for `multiview` with a rolled left camera."""
    folder = tmp_path_factory.mktemp("calibrated")

    def make(graph):
        if not (path := folder / f"{graph}.json").exists():
            recording = PERSON
            if graph == "multiview":
                recording = shutil.copytree(PERSON, folder / "two")
                images = [image for image, _ in read_video(PERSON / "main.mp4")]
                write_video(recording / "centre.mp4", images)
                write_video(recording / "left.mp4", list(map(rolled, images)))
                cameras = "centre: {frames: centre.mp4}\n  left: {frames: left.mp4}"
                description = recording / "recording.yaml"
                description.write_text(description.read_text().replace("main: {frames: main.mp4}", cameras))
            (tracker := Tracker(graph)).calibrate(recording)
            tracker.save(path)
        return path

    return make


@pytest.fixture
def save(calibrated, config):
    """Saves a profile as the last one used, with its cameras by number as version 0.2.0 did."""
    setups = {}

    def save(name, graph="webcam", **numbers):
        named_path(name).parent.mkdir(parents=True, exist_ok=True)
        named_path(name).write_text(calibrated(graph).read_text() + " " * len(setups))  # so that no two are the same
        setups[name] = {"graph": graph, "cameras": {key: str(n) for key, n in (numbers or {"camera": 0}).items()}}
        (config / "studio.json").write_text(json.dumps({"profile": name, "setups": setups}))
        return named_path(name).read_bytes()

    return save
