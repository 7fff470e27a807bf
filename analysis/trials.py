"""How long each person looked at each thing in each trial. docs/trials.md defines the columns."""

import logging
import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..operators.events.areas_file import Area, areas_in_trial, read_areas, trial_key, warn_of_unseen_surfaces
from ..pipeline import InputError
from ..pipeline.errors import suggest
from .participants import Paths, Run, each_run, find_runs
from .pictures.views import Looks
from .saved import SavedGaze
from .trial_markers import describe_markers, find_trials
from .trial_span import Dwell, Span

MIN_BIN_S, MAX_BINS = 0.001, 5_000_000  # the second counts the rows of one run
log = logging.getLogger("gazepipe")


class Bin(NamedTuple):
    participant: str
    trial: str
    area: str
    bin_start_s: float
    dwell_s: float
    valid_s: float
    dwell_share: float | None
    recording: str
    repeat: int


@dataclass
class Result:
    """This is all that one run gives."""

    run: Run
    dwell: list[Dwell] = field(default_factory=list)
    bins: list[Bin] = field(default_factory=list)
    looks: dict[str, Looks] = field(default_factory=dict)  # by trial, or under "" for all together
    trials: list[str] = field(default_factory=list)
    surfaces: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Trials:
    """Trials run from a marker like `start` to one like `end`, in which `*` stands for the trial's name.

    `gaze` is a table, a folder of them or of a batch's results, or several. `only` picks trials by name. With
    `workers` other than 1, the program needs `if __name__ == "__main__"`, and None uses every core.
    """

    gaze: Paths
    start: str
    end: str | None = None
    areas: str | os.PathLike[str] | None = None
    only: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    workers: int | None = 1

    def dwell(self) -> list[Dwell]:
        return [row for result in self.results() for row in result.dwell]

    def bins(self, bin_s: float) -> list[Bin]:
        return [row for result in self.results(bin_s) for row in result.bins]

    def looks(self) -> Looks:
        """Gives all the participants' looks in these trials, to draw as a heat map or as scan paths."""
        total, *others = [result.looks[""] for result in self.results(looks="together") if result.looks]
        for other in others:
            total.add(other)
        return total

    def results(self, bin_s: float | None = None, looks: str | None = None) -> Iterator[Result]:
        """Reads each run once. `looks` is "together" or "by trial"."""
        if bin_s is not None and not MIN_BIN_S <= bin_s < math.inf:
            raise InputError(f"A bin cannot last {bin_s:g} s. Give {MIN_BIN_S} or more.")
        areas, runs = self.read_areas(), find_runs(self.gaze)
        work = partial(_analyse, replace(self, gaze=()), areas, bin_s, looks)  # `gaze` may be a generator, or long
        trials, surfaces, remarks = dict[str, str](), set[str](), []
        drawn = False
        for result in each_run(work, runs, self.workers):
            trials |= {trial_key(name): name for name in result.trials}
            surfaces.update(result.surfaces)
            remarks += [f"{result.run}: {remark}" for remark in result.remarks]
            drawn |= bool(result.looks)
            yield result
        if not trials:
            raise InputError(remarks[0])
        self._check_names(areas, trials)
        for remark in remarks:
            log.warning("%s", remark)
        warn_of_unseen_surfaces(areas, surfaces)
        if looks and not drawn:
            raise InputError("No trial has a gaze point, so there is nothing to draw.")

    def read_areas(self) -> list[Area]:
        return read_areas(Path(self.areas), by_trial=True) if self.areas else []

    def _check_names(self, areas: list[Area], trials: dict[str, str]) -> None:
        if absent := [name for name in self.only if trial_key(name) not in trials]:
            raise InputError(f"Nobody has a trial '{absent[0]}'. {suggest(absent[0], trials.values())}")
        named = dict.fromkeys(area.trial for area in areas)
        if areas and not named.keys() & {"", *trials}:
            raise InputError(
                f"{self.areas} names no trial that anybody has. {suggest(areas[0].trial, trials.values())}"
            )
        if unknown := [name for name in named if name and name not in trials]:
            log.warning("%s has areas for trials that nobody has: %s.", self.areas, ", ".join(unknown[:10]))
        if areas and "" not in named and (bare := [name for key, name in trials.items() if key not in named]):
            log.warning("%s has no areas for these trials, so they have no rows: %s.", self.areas, ", ".join(bare[:10]))


def _analyse(study: Trials, areas: list[Area], bin_s: float | None, looks: str | None, run: Run) -> Result:
    start, end, only, settings = study.start, study.end, study.only, study.settings
    gaze = SavedGaze.load(run.path)
    trials, strays = find_trials(gaze.markers, start, end, gaze.span_s[1])
    result = Result(run, trials=[trial.name for trial in trials], surfaces=list(gaze.surfaces))
    if not trials:
        result.remarks.append(f"no marker is like '{start}'. {describe_markers(gaze.markers)}")
        return result
    result.remarks += [f"'{label}' ends a trial that had not started." for label in strays]
    trials = [trial for trial in trials if not only or trial_key(trial.name) in map(trial_key, only)]
    visits, measured = gaze.finders(settings)[1], []
    fixations = [event for event in gaze.find_events((), settings) if event.kind == "fixation"]
    listed = defaultdict[str, list[int]](list)
    for number, area in enumerate(areas):
        listed[area.trial].append(number)
    for trial in trials:
        shapes, numbers = defaultdict[str, list[Area]](list), sorted({*listed[""], *listed[trial_key(trial.name)]})
        for area in areas_in_trial([areas[number] for number in numbers], trial.name, trial.start_s):
            shapes[area.name].append(area)
        row = Dwell(
            run.participant, trial.name, "", start_s=trial.start_s, recording=run.recording, repeat=trial.repeat
        )
        if trial.end_s is None or trial.end_s <= gaze.span_s[0] or trial.start_s >= gaze.span_s[1]:
            status, words = (
                ("never_ended", "never ended") if trial.end_s is None else ("outside", "lies outside the gaze")
            )
            result.remarks.append(f"trial '{trial.name}', from {trial.start_s:g} s, {words}, so it has no figures.")
            result.dwell += [row._replace(area=name, status=status) for name in shapes]
            continue
        measured.append((trial.name, span := Span(gaze, trial, fixations)))
        if bin_s and len(result.bins) + len(shapes) * span.duration_s / bin_s > MAX_BINS:
            raise InputError(f"{run} would have over {MAX_BINS} rows of bins. Give longer bins, or fewer areas.")
        for name, parts in shapes.items():
            inside, fixated = span.inside(parts)
            result.dwell.append(span.measured(row, name, inside, fixated, visits))
            if bin_s:
                result.bins += [
                    Bin(run.participant, trial.name, name, *each, run.recording, trial.repeat)
                    for each in span.bins(inside, bin_s)
                ]
    if looks and (surface := gaze.main_surface):
        groups = defaultdict[str, list[tuple[str, Span]]](list)
        for name, span in measured:
            groups[name if looks == "by trial" else ""].append((name, span))
        for key, group in groups.items():
            paths = {str(run): [fixation for _, span in group for fixation in span.fixations]}
            result.looks[key] = Looks.of(gaze, surface, [span.rows for _, span in group], paths)
    return result
