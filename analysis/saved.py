"""A run's gaze, held whole, for analysis after the fact."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from ..formats.run_record import Record, nodes_of, read_record
from ..formats.tables import events_path
from ..operators.events.areas import Areas
from ..operators.events.areas_file import Area, read_areas
from ..operators.events.clock import advance_all
from ..operators.events.event import Event
from ..operators.events.fixations import Fixations
from ..operators.events.segments import Sample
from ..operators.geometry import Array
from ..operators.messages import Surface
from ..operators.sinks.row import DROPPED, GazePoint
from ..pipeline import InputError, Missing
from ..pipeline.graph import Node
from ..pipeline.graph.catalog import installed_operators
from ..pipeline.graph.graph import apply_settings
from .saved_files import SCALED, Table, read_markers

ROWS_AT_ONCE = 20_000
CLOCK_ROWS = 100  # before each part, from which the clock learns the period again


class SavedGaze:
    """Saved gaze is a whole run's table. `gaze["x"]` is a column, with NaN where there is no point."""

    path: Path | None = None
    record: Record | None = None

    def __init__(self, table: Table, markers: Iterable[Event] = (), name: str = "The gaze") -> None:
        self._table, self.markers, self.name = table, list(markers), name
        if not len(self):
            raise InputError(f"{name} has no rows. Give a file from a run that saw frames.")
        self.valid: Array = self._by_view([view.surface is not None for view in table.views])
        self._refuse(self.valid & ~((self["distance_mm"] > 0) & (self["error_mm"] >= 0)), "has an impossible distance")
        self._refuse(~np.isfinite(self["t"]), "has no time")
        frames, t = self["frame"], self["t"]
        in_order = np.r_[frames[0] >= 0, (frames[1:] > frames[:-1]) & (t[1:] >= t[:-1])]
        self._refuse(~in_order, "is out of order. Keep one run in a file, sorted by frame")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads a .csv, .jsonl or .parquet, with the markers of the same run."""
        record = read_record(path := Path(path))  # first, since it says whether this version can read the table
        table, events = Table.read(path), events_path(path)
        gaze = cls(table, read_markers(events, own_kinds=_has_own_operators(record)) if events else (), str(path))
        gaze.path, gaze.record = path, record
        return gaze

    @classmethod
    def of(cls, points: Iterable[GazePoint]) -> Self:
        """Collects the points of `Tracker.track`."""
        return cls(Table.of(points))

    def __len__(self) -> int:
        return len(self["t"])

    def __getitem__(self, column: str) -> Array:
        if column in SCALED:
            sizes = {name: (*each.size_mm, *each.size_px)[SCALED.index(column)] for name, each in self.surfaces.items()}
            return np.asarray(
                self[column[0]] * self._by_view([sizes.get(view.surface or "", 0) for view in self._table.views])
            )
        return self.valid.astype(int) if column == "valid" else self._table.columns[column]

    def between(self, start_s: float, end_s: float) -> Self:
        first, last = np.searchsorted(self["t"], [start_s, end_s])
        if first >= last:
            raise InputError(
                f"{self.name} has no frames in that span. It runs from {self['t'][0]:g} to {self['t'][-1]:g} s."
            )
        table = self._table._replace(columns={name: each[first:last] for name, each in self._table.columns.items()})
        part = type(self)(table, (each for each in self.markers if start_s <= each.t < end_s), self.name)
        before_s, until_s = self["t"][[first - 1, last - 1]] + self.durations_s[[first - 1, last - 1]]
        part.record, part.durations_s = self.record, self.durations_s[first:last]
        part.span_s = (  # with any gap that the part starts or ends in
            float(max(start_s, before_s if first else self.span_s[0])),
            float(max(until_s, min(end_s, self.span_s[1]))),
        )
        return part

    def on(self, surface: str, rows: slice = slice(None)) -> Array:
        """Says which rows have a point on that surface."""
        return self._by_view([view.surface == surface for view in self._table.views], rows)

    @cached_property
    def period_s(self) -> float:
        return float(np.median(self._steps_s(), overwrite_input=True)) if len(self) > 1 else 0.0

    @property
    def rate_hz(self) -> float:
        return 1 / self.period_s if self.period_s else 0

    @cached_property
    def durations_s(self) -> Array:
        """This is the time that each row stands for. What lies between them is a gap, in which nothing was seen."""
        durations_s = np.zeros(len(self))
        for first in range(0, len(self) - 1, ROWS_AT_ONCE):
            known = max(0, first - CLOCK_ROWS)
            covered_s, periods_s = advance_all(self._steps_s(slice(known, first + ROWS_AT_ONCE + 1)))
            durations_s[first : known + len(covered_s) + 1] = np.append(covered_s[first - known :], periods_s[-1])
        return durations_s

    @cached_property
    def adjoining(self) -> Array:
        """This says, for each row but the last, whether the next follows it with no gap."""
        return np.asarray(np.diff(self["t"]) - self.durations_s[:-1] < 1e-6)

    @cached_property
    def span_s(self) -> tuple[float, float]:
        """This runs from the first row's start to the last row's end."""
        return float(self["t"][0]), float(self["t"][-1] + self.durations_s[-1])

    @property
    def duration_s(self) -> float:
        return self.span_s[1] - self.span_s[0]

    def data_loss(self) -> dict[str, float]:
        """Gives the share of the time that has no point, by status. Time without a frame is a `gap`."""
        shares = np.bincount(self["view"], self.durations_s if self.duration_s else None) / (
            self.duration_s or len(self)
        )
        lost: dict[str, float] = defaultdict(float, gap=round(1 - shares.sum(), 9))
        for view, share in zip(self._table.views, shares, strict=False):
            lost[view.status] += share if view.surface is None else 0
        return {status: float(share) for status, share in sorted(lost.items(), key=lambda item: -item[1]) if share > 0}

    @cached_property
    def surfaces(self) -> dict[str, Surface]:
        """The most looked at comes first. Their sizes follow from each point's being given in three units."""
        counts, surfaces = {name: np.count_nonzero(self.on(name)) for name in self._table.sizes}, {}
        for name in sorted(filter(counts.__getitem__, counts), key=lambda name: -counts[name]):
            width_mm, height_mm, width_px, height_px = self._table.sizes[name].tolist()
            if min(width_mm, height_mm, width_px, height_px) < 1:
                raise InputError(
                    f"{self.name}: x and y are not fractions of what x_mm and x_px measure. Was it edited?"
                )
            size_mm = round(width_mm, 2), round(height_mm, 2)
            surfaces[name] = Surface(size_mm, (round(width_px), round(height_px)), name)
        return surfaces

    @property
    def main_surface(self) -> Surface | None:
        """This is the one that was looked at most, unless no row has a point."""
        return next(iter(self.surfaces.values()), None)

    def events(self, areas: str | os.PathLike[str] | None = None, settings: Mapping[str, Any] = {}) -> list[Event]:
        """Gives what the live operators would, with the markers, in order of time.

        `settings` is as in `{"fixations.threshold": 5, "areas.dwell_s": 1}`.
        """
        found = self.find_events(read_areas(Path(areas)) if areas else (), settings)
        return sorted([*self.markers, *found], key=lambda event: event.t)

    def find_events(self, areas: Sequence[Area] = (), settings: Mapping[str, Any] = {}) -> Iterator[Event]:
        """Gives them as they are found, without the markers, and holds none."""
        fixations, visits = self.finders(settings)
        visits.areas = list(areas)
        fixations.reset()
        visits.reset()
        views = self._table.views
        seen = [
            self.surfaces[view.surface] if view.surface in self.surfaces else Missing(view.status) for view in views
        ]
        for rows, covered_s, periods_s in self._parts():
            t, numbers, samples = self["t"][rows], self["view"][rows], self._samples(rows, seen)
            follows = self.valid[rows][1:] & (numbers[1:] == numbers[:-1]) & (np.diff(t) <= fixations.max_gap_s)
            for first, end in pairwise([0, *(np.flatnonzero(~follows) + 1).tolist(), len(rows)]):
                frame = seen[numbers.item(first)], samples[first], covered_s.item(first), periods_s.item(first)
                yield from fixations.take(frame, samples[first + 1 : end], periods_s.item(end - 1))
            columns = (t, self["x"][rows], self["y"][rows], numbers) if areas else ()
            for time_s, x, y, number in zip(*(column.tolist() for column in columns), strict=True):
                yield from visits.take(time_s, x, y, seen[number])
        yield from (*fixations.end_of_stream(), *visits.end_of_stream())
        visits.close()

    def finders(self, settings: Mapping[str, Any]) -> tuple[Fixations, Areas]:
        """Builds the operators that find events, as the run's graph set them, and then as `settings` do."""
        nodes = [
            Node(op, op, {}, self._recorded(op) | more) for op, more in (("fixations", {}), ("areas", {"path": ""}))
        ]
        return cast("tuple[Fixations, Areas]", tuple(node.build() for node in apply_settings(nodes, settings)))

    def _recorded(self, op: str) -> dict[str, Any]:
        """A record of 0.2.0 lists the defaults of another method, so it does not count."""
        nodes = nodes_of(self.record, op) if self.record and "inputs" in self.record else []
        return {name: value for node in nodes[:1] for name, value in node.items() if name not in ("op", "in")}

    def _parts(self) -> Iterator[tuple[Array, Array, Array]]:
        """Gives the rows that the live operators saw, some at a time, with what their clock said at each."""
        kept = np.flatnonzero(self._by_view([view.status != DROPPED.reason for view in self._table.views]))
        for first in range(0, len(kept), ROWS_AT_ONCE):
            rows, known = kept[first : first + ROWS_AT_ONCE], kept[max(0, first - CLOCK_ROWS) : first + ROWS_AT_ONCE]
            covered_s, periods_s = (np.r_[0, each][-len(rows) :] for each in advance_all(np.diff(self["t"][known])))
            yield rows, covered_s, periods_s

    def _samples(self, rows: Array, seen: list[Surface | Missing]) -> list[Sample]:
        sizes_mm = np.array([each.size_mm if isinstance(each, Surface) else (0, 0) for each in seen])
        width_mm, height_mm = sizes_mm[self["view"][rows]].T
        points_mm = self["x_raw"][rows] * width_mm + 1j * (self["y_raw"][rows] * height_mm)
        columns = self["t"][rows], points_mm, self["distance_mm"][rows], self["error_mm"][rows]
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def _steps_s(self, rows: slice = slice(None)) -> Array:
        steps_s = np.diff(self["t"][rows])
        steps_s /= np.diff(self["frame"][rows])
        return steps_s

    def _by_view(self, values: list[Any], rows: slice = slice(None)) -> Array:
        return np.array(values)[self["view"][rows]]

    def _refuse(self, rows: Array, problem: str) -> None:
        if rows.any():
            raise InputError(f"{self.name}: frame {self['frame'][rows.argmax()]} {problem}.")


def _has_own_operators(record: Record | None) -> bool:
    shipped = {name for name, target in installed_operators().items() if target.startswith("gazepipe.")}
    return bool(record and any(node["op"] not in shipped for node in record["graph"]["nodes"].values() if "in" in node))
