import math

import numpy as np
import pytest

from gazepipe import InputError, Tracker
from gazepipe.calibration.collector import SampleCollector
from gazepipe.calibration.fixation import BLIND_DELAY_S
from gazepipe.calibration.guided import GREETING_S, GuidedCalibration, guide_drift_correction
from gazepipe.calibration.live import LiveCalibration
from gazepipe.calibration.patterns import PATTERNS, Pattern
from gazepipe.calibration.patterns.pattern import Pursuit
from tests.calibration.simulated_person import GRAPH, SCREEN, SimulatedPerson
from tests.support import run


@pytest.fixture
def tracker(write):
    return Tracker(write(GRAPH))


def calibrated(tracker, pattern, *, spoken=False, replacing=False, kind=SimulatedPerson, **habits):
    person = kind(tracker, **habits)
    collector = SampleCollector(person, LiveCalibration(tracker.graph), SCREEN, spoken)
    person.profile = run(
        GuidedCalibration(collector, replacing=replacing).run(
            PATTERNS[pattern] if isinstance(pattern, str) else pattern
        )
    )
    labelled = [(sample.target, person.truth[sample.t]) for sample in collector.samples if sample.target]
    person.targets = {(target.x, target.y) for target, _ in labelled}
    person.worst_label = max(math.dist((target.x, target.y), truth) for target, truth in labelled)
    return person


@pytest.mark.parametrize(("pattern", "delay_s"), [("4", 0.25), ("5", 1.5), ("9", 0.7), ("13", 0.35)])
def test_only_frames_at_rest_on_a_dot_are_learned_from_whatever_the_delay(tracker, pattern, delay_s):
    person = calibrated(tracker, pattern, delay_s=delay_s)
    assert person.worst_label == 0
    assert person.targets == set(PATTERNS[pattern].dots)
    assert [residual.target for residual in person.results[0].checked] == list(Pattern.checks)
    assert not person.targets & set(Pattern.checks)
    assert person.results[0].mean_mm < 6
    assert person.t < 30


def test_a_moving_target_allows_for_the_delay(tracker):
    person = calibrated(tracker, "moving", delay_s=0.45)
    assert person.worst_label < 0.015
    assert person.results[0].mean_mm < 6
    assert person.t < 30


def test_a_moving_target_waits_for_a_person_who_leaves_and_goes_on_from_there(tracker):
    person = calibrated(tracker, "moving", away_s=(9, 40))
    first, second = (prompt.path_s for prompt in person.prompts if prompt.path)
    assert first - second == pytest.approx(9 - GREETING_S - BLIND_DELAY_S, abs=0.3)
    assert person.worst_label < 0.015
    assert person.results[0].mean_mm < 6


def test_advice_names_only_what_was_measured(tracker, monkeypatch):
    monkeypatch.setattr("gazepipe.calibration.accuracy.GOOD_DEG", 0)
    assert [(each.grade, each.advice) for each in calibrated(tracker, "9").results] == [("ordinary", [])]
    assert "hardly moved" in calibrated(tracker, "9", sway_deg=0).results[0].advice[-1]
    assert "far worse" in calibrated(tracker, "13", strays={(0.5, 0.92): (0.3, 0.6)}).results[0].advice[0]


def test_a_new_pattern_may_have_both_a_path_and_dots(tracker):
    def loops(shares):
        return 0.5 + 0.4 * np.sin(2 * np.pi * np.outer(shares, (1, 2)))

    person = calibrated(tracker, Pattern([(0.1, 0.1), (0.9, 0.9)], Pursuit(loops, 12), checks=[(0.2, 0.7)]))
    assert person.targets > {(0.1, 0.1), (0.9, 0.9)}
    assert [residual.target for residual in person.results[0].checked] == [(0.2, 0.7)]
    assert person.results[0].mean_mm < 6


def test_dots_in_a_window_are_learned_at_their_places_on_the_screen(tracker):
    person = calibrated(tracker, "5", area=(0.2, 0.1, 0.7, 0.8))
    assert (0.55, 0.5) in person.targets
    assert person.worst_label == 0


def test_it_waits_for_a_person_who_leaves_and_asks_a_still_head_to_move(tracker):
    person = calibrated(tracker, "5", away_s=(3, 20), sway_deg=0)
    assert (person.targets, person.worst_label) == (set(PATTERNS["5"].dots), 0)
    assert sum("turn your head" in prompt.caption for prompt in person.prompts) == 1


def test_a_look_that_went_astray_is_among_the_worst_and_is_redone(tracker):
    person = calibrated(tracker, "9", strays={(0.5, 0.92): (0.3, 0.6)}, choices=["redo", "keep"])
    worst = person.results[0].worst
    assert len(worst) == 3
    assert (0.5, 0.92) in worst
    assert person.worst_label == 0


def test_with_no_hands_a_poor_result_is_redone_and_never_replaces_a_profile(tracker, monkeypatch):
    monkeypatch.setattr("gazepipe.calibration.accuracy.POOR_DEG", 0)
    person = calibrated(tracker, "4", replacing=True)
    assert [result.default for result in person.results] == ["redo", "redo", "discard"]
    assert person.profile is None


def test_with_no_hands_a_first_profile_may_be_poor_but_not_useless(tracker, monkeypatch):
    class Distracted(SimulatedPerson):
        async def ask(self, prompt):
            self._strays = {(x, y): (1 - x, 1 - y) for x, y in Pattern.checks}
            return await super().ask(prompt)

    monkeypatch.setattr("gazepipe.calibration.guided.AUTOMATIC_REDOS", 0)
    for poor_deg, kind, default in ((0, SimulatedPerson, "keep"), (90, Distracted, "discard")):
        monkeypatch.setattr("gazepipe.calibration.accuracy.POOR_DEG", poor_deg)
        person = calibrated(tracker, "5", kind=kind)
        assert [(result.grade, result.default) for result in person.results] == [("poor", default)]
        assert bool(person.profile) == (default == "keep")


def test_another_surface_is_calibrated_by_voice(tracker):
    person = calibrated(tracker, "13", spoken=True)
    assert person.prompts[1].speech == "Look at the top left corner."
    assert (person.targets, person.worst_label) == ({(0, 0), (1, 0), (1, 1), (0, 1)}, 0)
    assert person.results[0].mean_mm < 8


def test_one_point_corrects_drift_but_not_a_look_elsewhere(tracker):
    def drift_mm(slip):
        person = SimulatedPerson(tracker)
        person.slip, live = slip, LiveCalibration(tracker.graph, tracker.profile)
        (look,) = run(guide_drift_correction(SampleCollector(person, live, SCREEN, False))).residuals
        tracker.profile = live.profile
        return math.hypot(*np.subtract(look.gaze, look.target) * SCREEN.size_mm)

    tracker.profile = calibrated(tracker, "5").profile
    assert drift_mm((0.06, -0.08)) == pytest.approx(40, abs=4)
    assert drift_mm((0.06, -0.08)) < 3
    with pytest.raises(InputError, match="too far for drift"):
        drift_mm((0.45, 0.3))
