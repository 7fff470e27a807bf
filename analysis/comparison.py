"""Calibrates several graphs on the same recordings, and measures each on the same others."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from ..calibration.accuracy import Accuracy
from ..operators.messages import Gaze, Target
from ..operators.sinks.row import checked, gaze_point
from ..operators.sources.recording_format import TARGETS_FILE, is_recording
from ..pipeline import InputError, RunError
from ..pipeline.runtime.stage import Stage
from ..tracking.tracker import PathLike, Tracker, check_gives_gaze, load_graph
from .quality import Quality, targets_seen_in
from .saved import SavedGaze
from .study import CALIBRATION, calibration_in, check_no_sinks, recordings_in


class Score(NamedTuple):
    """A score is one graph's on one recording, before smoothing. What could not be measured is None."""

    graph: str
    recording: str
    error_mm: float | None = None
    error_deg: float | None = None
    shared_error_mm: float | None = None  # on the frames for which every graph that worked has a point
    rms_s2s_deg: float | None = None
    valid_percent: float | None = None  # of the frames that have a target
    cpu_ms: float | None = None  # for each frame
    problem: str = ""

    @classmethod
    def mean_of(cls, scores: Sequence["Score"], name: str) -> "Score":
        """A figure that one recording lacks has no mean, or a graph would gain by failing on the hard ones."""
        columns = list(zip(*scores, strict=True))[2:-1]
        return cls(scores[0].graph, name, *(None if None in column else fmean(column) for column in columns))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Comparison:
    """A comparison takes recordings with targets, or folders of them.

    Each is tracked after a calibration on `calibration`, or else on the nearest recording of that name.
    """

    graphs: Sequence[PathLike]
    recordings: Sequence[PathLike]
    calibration: PathLike | None = None

    def scores(self) -> Iterator[list[Score]]:
        """Yields the scores of each recording, in the order of the graphs."""
        tests = self._tests()
        for graph in self.graphs:
            _check(graph)
        for calibration, recordings in tests.items():
            trackers = [_calibrated(graph, calibration) for graph in self.graphs]
            for recording in recordings:
                runs = [
                    _run(os.fspath(graph), each, recording) for graph, each in zip(self.graphs, trackers, strict=True)
                ]
                answered = [set(answers) for _, answers in runs if answers]
                shared = set.intersection(*answered) if answered else set()
                accuracies = (Accuracy.of([answers[n] for n in sorted(shared) if answers]) for _, answers in runs)
                yield [
                    score._replace(shared_error_mm=accuracy.mean_mm if accuracy else None)
                    for (score, _), accuracy in zip(runs, accuracies, strict=True)
                ]

    def _tests(self) -> dict[Path, list[Path]]:
        """Gives the recordings by their calibration."""
        tests: dict[Path, list[Path]] = {}
        for given in map(Path, self.recordings):
            if not given.is_dir():
                raise InputError(f"There is no folder {given}. Give recordings with targets, or a folder of them.")
            found = [given] if is_recording(given) else list(recordings_in(given))
            pairs = [(self._calibration_of(each, given), each) for each in found if (each / TARGETS_FILE).exists()]
            if not (pairs := [pair for pair in pairs if not Path.samefile(*pair)]):
                raise InputError(f"{given} holds no recording with a {TARGETS_FILE}, other than a calibration.")
            for calibration, recording in pairs:
                tests.setdefault(calibration, []).append(recording)
        return tests

    def _calibration_of(self, recording: Path, given: Path) -> Path:
        if self.calibration:
            if not is_recording(Path(self.calibration)):
                raise InputError(f"{self.calibration} is not a recording. Give a folder with recording.yaml.")
            return Path(self.calibration)
        homes = recording.absolute().parents[: max(1, len(recording.relative_to(given).parts))]
        if found := next(filter(None, map(calibration_in, (recording, *homes))), None):
            return found
        raise InputError(f"No recording named '{CALIBRATION}' lies beside {recording}. Give one with --calibration.")


def _check(graph: PathLike) -> None:
    """Refuses a graph that would fail on every recording, as one with the wrong weights does."""
    loaded = load_graph(graph, {})
    check_no_sinks(loaded, graph)
    check_gives_gaze(loaded)
    Stage(node for node in loaded.nodes.values() if node.inputs).close()


def _calibrated(graph: PathLike, recording: Path) -> Tracker | str:
    """Gives the tracker, or why its calibration failed. A graph that learns nothing is taken as it is."""
    tracker = Tracker(graph)
    try:
        if any(node.learns for node in tracker.graph.nodes.values()):
            tracker.calibrate(recording)
    except (InputError, RunError) as error:
        return f"Its calibration failed: {error}"
    return tracker


def _run(name: str, tracker: Tracker | str, recording: Path) -> tuple[Score, dict[int, tuple[Gaze, Target]]]:
    """Also gives each point that has a target, by its frame."""
    score = Score(name, str(recording))
    if isinstance(tracker, str):
        return score._replace(problem=tracker), {}
    try:
        graph, seen, times_s = tracker.prepare(recording), [], []
        with closing(tracker.packets(graph)) as packets:
            for packet in packets:
                seen.append((checked(packet.values[graph.output]), packet.stamp))
                times_s.append(time.process_time())
        gaze = SavedGaze.of(gaze_point(*each) for each in seen)
        quality = Quality.at(gaze, targets := targets_seen_in(gaze, recording))
    except (InputError, RunError) as error:
        return score._replace(problem=str(error)), {}
    answers = {
        stamp.frame: (answer, target)
        for answer, stamp in seen
        if isinstance(answer, Gaze)
        and (target := targets.get(stamp.frame))
        and target.surface.name == answer.surface.name
    }
    accuracy = Accuracy.of(list(answers.values()))
    assert accuracy  # or there would have been no quality
    score = score._replace(
        error_mm=accuracy.mean_mm,
        error_deg=accuracy.mean_deg,
        rms_s2s_deg=quality.deg.rms_s2s,
        valid_percent=100 * len(answers) / len(targets),
        cpu_ms=1000 * (times_s[-1] - times_s[0]) / (len(times_s) - 1) if len(times_s) > 1 else None,
    )
    return score, answers
