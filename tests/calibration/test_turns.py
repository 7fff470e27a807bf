"""A moving target, while two faces take turns."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from gazepipe import Tracker
from gazepipe.calibration.collector import SampleCollector
from gazepipe.calibration.fixation import by_face
from gazepipe.calibration.live import LiveCalibration
from gazepipe.calibration.patterns import PATTERNS
from tests.calibration.simulated_person import FPS, GRAPH, SCREEN, SimulatedPerson
from tests.support import run


def test_each_face_is_labelled_by_its_own_lag(write, monkeypatch):
    tracker, rng = Tracker(write(GRAPH)), np.random.default_rng(0)
    person, sample = SimulatedPerson(tracker), LiveCalibration.sample

    def in_turn(live, packet):
        own = sample(live, packet)
        stray = replace(own.gaze, raw_point=tuple(rng.random(2)))
        return replace(own, face=1) if round(own.t * FPS) % 2 else replace(own, gaze=stray)

    monkeypatch.setattr(LiveCalibration, "sample", in_turn)
    pursuit = next(pattern.pursuit for pattern in PATTERNS.values() if pattern.pursuit)
    with closing(LiveCalibration(tracker.graph)) as live:
        run(SampleCollector(person, live, SCREEN, spoken=False).follow(pursuit))
    faces = by_face(each for each in live.collected[pursuit] if each.target)
    assert min(len(faces[0]), len(faces[1])) > 100
    assert (
        np.mean([np.subtract((each.target.x, each.target.y), person.truth[each.t]) ** 2 for each in faces[1]]) < 0.01**2
    )
