import json
import logging
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Annotated

from pydantic import Field

from ...pipeline import Missing, Stamp
from ..events.event import Event
from ..messages import Gaze
from . import bids_names
from .bids_names import SAMPLE_COLUMNS, Names, sidecar_of
from .file_sink import FileSink, write_json
from .growing import GrowingGzip, table_lines
from .row import GazePoint, gaze_point, on_surface

MEASURING_S, USUAL_HZ, MAX_HZ = 1.0, 30, 2000
NO_VALUE, INSTANTS = "n/a", ("dwell", "leave")
log = logging.getLogger("gazepipe")


class Bids(FileSink):
    """Writes a BIDS eye-tracking recording: gaze in regular steps, events, and their sidecars.

    `path` is as in `study/sub-01/beh/sub-01_task-read_recording-eye1_physio.tsv.gz`.
    """

    rate_hz: Annotated[float, Field(gt=0, le=MAX_HZ)] | None = None
    """The rate of the steps. Without it, the camera's over the first second."""
    surface: str = "main"
    """The one that is the screen."""

    def written(self) -> list[Path]:
        names = Names.of(self.path)
        return [path for table in (names.samples, names.events) for path in (table, sidecar_of(table))]

    def open(self) -> None:
        self._names = Names.of(self.path)
        super().open()
        self._waiting: list[tuple[GazePoint, list[Event]]] = []
        self._screen: Gaze | None = None
        self._rate_hz, self._next_step, self._left_out = 0.0, 0, 0

    def process(self, gaze: Gaze | Missing, stamp: Stamp, events: list[Event] | None = None) -> None:
        gaze = on_surface(gaze, self.surface)
        if self._screen is None and isinstance(gaze, Gaze):
            self._screen = gaze
            self._describe_screen(gaze)
        self._waiting.append((gaze_point(gaze, stamp), events or []))
        if self._rate_hz or stamp.t - self._waiting[0][0].t >= MEASURING_S:
            self._write()

    def close(self) -> None:
        with self._held:
            if self._waiting:
                self._write()
        if self._left_out:
            log.warning(
                "%s leaves out %d frames that came faster than its %g a second. Set bids.rate_hz to the camera's rate.",
                *(self.path, self._left_out, self._rate_hz),
            )

    def _check_path(self) -> None:
        if self.path.parent.is_dir() or not self._names.description:
            super()._check_path()

    def _write(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not self._rate_hz:
            self._start([point for point, _ in waiting])
        for point, events in waiting:
            self._samples.write(table_lines(self._steps_to(point), "\t", NO_VALUE))
            if events:
                rows = (
                    (each.t, 0.0 if each.kind in INSTANTS else each.duration_s, each.kind, each.label)
                    for each in events
                )
                self._events.write(table_lines(rows, "\t", NO_VALUE))

    def _steps_to(self, point: GazePoint) -> list[tuple[object, ...]]:
        """A frame goes in the nearest step or, where jitter has taken that, in the next. Gaps get empty steps."""
        first, place = self._next_step, point.t * self._rate_hz
        if (step := max(round(place), first)) - place >= 1:
            self._left_out += 1
            return []
        self._next_step = step + 1
        raw_px: tuple[float | None, ...] = None, None
        if self._screen and point.x_raw is not None and point.y_raw is not None:
            raw_px = point.x_raw * self._screen.surface.size_px[0], point.y_raw * self._screen.surface.size_px[1]
        values = point.x_px, point.y_px, *raw_px, point.t, point.confidence, point.distance_mm, point.status
        gaps = [(each / self._rate_hz, *[None] * (len(SAMPLE_COLUMNS) - 2), "dropped") for each in range(first, step)]
        return [*gaps, (step / self._rate_hz, *values)]

    def _start(self, points: list[GazePoint]) -> None:
        names, sidecar = self._names, sidecar_of(self.path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if adding := self.resuming and sidecar.exists():
            rate_hz = json.loads(sidecar.read_bytes())["SamplingFrequency"]
        else:
            rate_hz = self.rate_hz or _rate_hz(points)
            write_json(
                sidecar, bids_names.samples_sidecar(names.task, rate_hz) | {"GazepipeRun": json.loads(self.run or "{}")}
            )
            write_json(sidecar_of(names.events), bids_names.events_sidecar(names.task))
        if names.description and not names.description.exists():
            write_json(names.description, bids_names.description(names.description.resolve().parent.name))
        self._samples, self._events = (GrowingGzip(table, adding=adding) for table in (names.samples, names.events))
        self._held.callback(self._samples.close)
        self._held.callback(self._events.close)
        self._rate_hz, self._next_step = rate_hz, self._samples.earlier.count(b"\n")

    def _describe_screen(self, gaze: Gaze) -> None:
        """BIDS keeps this with the experiment's own events. Those are never replaced."""
        table = self._names.task_events
        table.parent.mkdir(parents=True, exist_ok=True)
        if not table.exists():
            table.write_text("onset\tduration\n", encoding="utf-8", newline="")
        if not sidecar_of(table).exists():
            write_json(sidecar_of(table), bids_names.task_sidecar(self._names.task, gaze))


def _rate_hz(points: list[GazePoint]) -> float:
    """Over the whole span, so that jitter averages out, but without stalls."""
    periods_s = [(b.t - a.t) / (b.frame - a.frame) for a, b in pairwise(points)]
    steady_s = [period_s for period_s in periods_s if period_s <= 1.8 * median(periods_s)]
    return min(MAX_HZ, max(1, round(len(steady_s) / sum(steady_s)))) if any(steady_s) else USUAL_HZ
