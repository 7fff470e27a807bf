import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat

from ...pipeline import Missing, Operator, Stamp
from ..geometry import Array
from ..messages import Gaze, Surface
from .areas_file import Area, read_areas, warn_of_unseen_surfaces
from .clock import FrameClock
from .event import Event


@dataclass(slots=True)
class Visit:
    """A visit is the gaze's stay in one area, so far."""

    start_s: float
    left_s: float | None = None  # when the gaze went out, if it has
    entered: bool = False
    dwelt: bool = False


class Areas(Operator):
    """Says when the gaze enters an area of interest, has dwelt in it, and leaves it."""

    path: Path
    """A table of areas, such as `name,x,y,width,height` in fractions of the surface."""
    enter_s: NonNegativeFloat = 0.06
    """A shorter stay is only passing through."""
    dwell_s: PositiveFloat = 0.5
    leave_s: NonNegativeFloat = 0.25
    """A shorter absence, such as a blink or noise at the edge, does not end a visit."""

    def open(self) -> None:
        self.areas = read_areas(self.path)

    def reset(self) -> None:
        self._visits: dict[str, Visit] = {}
        self._clock, self._t = FrameClock(), math.nan
        self._by_surface: dict[str, list[Area]] = {}  # for those that were looked at

    def process(self, gaze: Gaze | Missing, stamp: Stamp, others: list[Event] | None = None) -> list[Event]:
        found = (
            self.take(stamp.t, *gaze.point, gaze.surface) if isinstance(gaze, Gaze) else self.take(stamp.t, 0, 0, gaze)
        )
        return [*(others or ()), *found]

    def take(self, t: float, x: float, y: float, surface: Surface | Missing) -> list[Event]:
        events, step_s = [], t - self._t
        if step_s > 0 and (covered_s := self._clock.advance(step_s)) < step_s:  # a gap is time spent outside
            events += self._absent(list(self._visits), self._t + covered_s, t)
        self._t = t
        inside = []
        if isinstance(surface, Surface):
            if (here := self._by_surface.get(surface.name)) is None:
                here = self._by_surface[surface.name] = [area for area in self.areas if area.is_on(surface)]
            inside = [area.name for area in here if area.contains(x, y, surface) and area.holds_at(t)]
        events += self._absent([name for name in self._visits if name not in inside], t, t)
        for name in inside:
            if (earlier := self._visits.get(name)) and earlier.left_s is not None:
                events += self._absent([name], t, t)
            visit = self._visits.get(name) or self._visits.setdefault(name, Visit(t))
            visit.left_s = None
            if not visit.entered and t - visit.start_s >= self.enter_s:
                visit.entered = True
                events.append(Event("enter", visit.start_s, label=name))
            if visit.entered and not visit.dwelt and t - visit.start_s >= self.dwell_s:
                visit.dwelt = True
                events.append(Event("dwell", t, t - visit.start_s, name))
        return events

    def end_of_stream(self, others: list[Event] | None = None, **_: Any) -> list[Event]:
        """Ends the visits that are under way."""
        return [*(others or ()), *self._absent(list(self._visits), self._t + self._clock.period_s, math.inf)]

    def close(self) -> None:
        warn_of_unseen_surfaces(self.areas, self._by_surface)

    def visits_in(self, t: Array, durations_s: Array, inside: Array) -> list[float]:
        """Gives the start of each visit that `take` would find, from which frames are in one area."""
        rows = inside.nonzero()[0]
        starts_s, entered, before, first_s, end_s = [], False, -2, 0.0, -math.inf
        for row, frame_s, duration_s in zip(rows.tolist(), t[rows].tolist(), durations_s[rows].tolist(), strict=True):
            if row - before > 1 or frame_s - end_s > 1e-6:  # a stay begins
                entered, first_s = entered and frame_s - end_s < self.leave_s, frame_s
            if not entered and (entered := frame_s - first_s >= self.enter_s):
                starts_s.append(first_s)
            before, end_s = row, frame_s + duration_s
        return starts_s

    def _absent(self, names: list[str], since_s: float, until_s: float) -> list[Event]:
        """Notes that the gaze was outside these areas, and ends the visits that it has been away from for too long."""
        events = []
        for name in names:
            visit = self._visits[name]
            visit.left_s = since_s if visit.left_s is None else visit.left_s
            if not visit.entered or until_s - visit.left_s >= self.leave_s:
                del self._visits[name]
                events += [Event("leave", visit.left_s, visit.left_s - visit.start_s, name)] * visit.entered
        return events
