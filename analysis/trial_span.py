"""Measures the looking in one trial."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..operators.events.areas import Areas
from ..operators.events.areas_file import Area
from ..operators.events.event import Event
from ..operators.geometry import Array
from .saved import SavedGaze
from .trial_markers import Trial

MIN_OVERLAP_S = 0.1  # a fixation counts in a trial that has this much of it, or half


class Dwell(NamedTuple):
    """This is one person's looking at one area in one trial. What could not be measured is None."""

    participant: str
    trial: str
    area: str
    dwell_s: float | None = None
    dwell_share: float | None = None
    visits: int | None = None
    fixations: int | None = None
    first_visit_s: float | None = None
    first_fixation_s: float | None = None
    valid_share: float | None = None
    start_s: float = 0
    duration_s: float | None = None
    status: str = "ok"
    recording: str = ""
    repeat: int = 1


class Span:
    """A span is one trial's gaze. A frame that straddles its start or its end counts for the time inside."""

    def __init__(self, gaze: SavedGaze, trial: Trial, fixations: list[Event]) -> None:
        assert trial.end_s is not None
        self._gaze, self._start_s, self.duration_s = gaze, trial.start_s, trial.end_s - trial.start_s
        t = gaze["t"]
        first = max(0, int(t.searchsorted(trial.start_s, "right")) - 1)
        first += int(t[first] + gaze.durations_s[first] < trial.start_s + 1e-5)  # a table's times are rounded
        self.rows = rows = slice(first, max(first, int(t.searchsorted(trial.end_s - 1e-5))))
        self._t = np.maximum(t[rows], trial.start_s)
        self._durations_s = np.minimum(t[rows] + gaze.durations_s[rows], trial.end_s) - self._t
        self._valid_s = float(self._durations_s @ gaze.valid[rows])
        early, late = (bisect_left(fixations, t, key=attrgetter("t")) for t in (trial.start_s, trial.end_s))
        self.fixations = [
            each
            for each in fixations[max(0, early - 1) : late]
            if _overlap_s(each, trial) >= min(each.duration_s / 2, MIN_OVERLAP_S)
        ]
        self._onsets_s = [max(each.t, trial.start_s) for each in self.fixations]
        middles_s = [(max(e.t, trial.start_s) + min(e.t + e.duration_s, trial.end_s)) / 2 for e in self.fixations]
        # The frames and then the fixations, so that one test of an area serves both.
        self._x = np.concatenate((gaze["x"][rows], [each.x or 0.0 for each in self.fixations]))
        self._y = np.concatenate((gaze["y"][rows], [each.y or 0.0 for each in self.fixations]))
        self._times_s = np.concatenate((self._t + 1e-5, middles_s))
        self._on = [
            (
                surface,
                np.concatenate((gaze.on(name, rows), np.array([e.surface == name for e in self.fixations], bool))),
            )
            for name, surface in gaze.surfaces.items()
        ]

    def inside(self, parts: list[Area]) -> tuple[Array, Array]:
        """Says which frames lie in any of the parts, and which fixations."""
        inside = np.zeros(len(self._x), bool)
        for area in parts:
            for surface, on in self._on:
                if area.is_on(surface):
                    counted = on & area.holds_at(self._times_s) if area.is_timed else on
                    inside |= counted & area.contains(self._x, self._y, surface)
        return inside[: len(self._t)], inside[len(self._t) :]

    def measured(self, row: Dwell, area: str, inside: Array, fixated: Array, areas: Areas) -> Dwell:
        dwell_s, visits_s = float(self._durations_s @ inside), areas.visits_in(self._t, self._durations_s, inside)
        onsets_s = list(compress(self._onsets_s, fixated.tolist()))
        return row._replace(
            area=area,
            dwell_s=dwell_s,
            dwell_share=dwell_s / self._valid_s if self._valid_s else None,
            visits=len(visits_s),
            fixations=len(onsets_s),
            first_visit_s=visits_s[0] - self._start_s if visits_s else None,
            first_fixation_s=onsets_s[0] - self._start_s if onsets_s else None,
            valid_share=self._valid_s / self.duration_s if self.duration_s else None,
            duration_s=self.duration_s,
        )

    def bins(self, inside: Array, bin_s: float) -> Iterator[tuple[float, float, float, float | None]]:
        """Gives each bin's start, its time in the area, its valid time, and the share that the one is of the other."""
        edges_s = np.arange(math.ceil(round(self.duration_s / bin_s, 4)) + 1) * bin_s
        knots_s = np.maximum.accumulate(np.r_[0, np.c_[self._t, self._t + self._durations_s].ravel() - self._start_s])
        dwell_s, valid_s = (
            np.diff(np.interp(edges_s, knots_s, np.r_[0, np.cumsum(np.c_[0 * self._t, self._durations_s * rows])]))
            .round(6)
            .tolist()
            for rows in (inside, self._gaze.valid[self.rows])
        )
        for start_s, dwell, valid in zip(edges_s.round(9).tolist(), dwell_s, valid_s, strict=False):
            yield start_s, dwell, valid, dwell / valid if valid > 1e-5 else None


def _overlap_s(fixation: Event, trial: Trial) -> float:
    return min(fixation.t + fixation.duration_s, trial.end_s or 0) - max(fixation.t, trial.start_s)
