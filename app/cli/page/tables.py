"""The report's figures."""

from array import array
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ....analysis.pictures.markup import Markup, table
from ....analysis.pictures.views import MAX_FIXATIONS_DRAWN
from ....analysis.saved import SavedGaze
from ....operators.events.areas_file import Area
from ....operators.events.event import Event
from ....operators.geometry import Array
from ....operators.messages import Surface

NOTHING = "n/a"


class EventSummary:
    """A summary keeps what the report shows of the events, since a day has too many to hold."""

    def __init__(self, gaze: SavedGaze, events: Iterable[Event], areas: list[Area]) -> None:
        self.first_fixations: list[Event] = []
        self._start_s, self._duration_s, self._areas = gaze.span_s[0], gaze.duration_s, areas
        self._values: dict[tuple[str, str | None], array[float]] = defaultdict(lambda: array("d"))  # by kind and area
        self._entries_s: dict[str | None, float] = {}
        main = next(iter(gaze.surfaces), None)
        for event in events:
            value = event.amplitude_deg if event.kind == "saccade" else event.duration_s
            self._values[event.kind, event.label].append(value or 0)
            if event.kind == "enter":
                self._entries_s.setdefault(event.label, event.t)
            elif event.kind == "fixation":
                if event.surface == main and len(self.first_fixations) <= MAX_FIXATIONS_DRAWN:
                    self.first_fixations.append(event)
                on, middle_s = gaze.surfaces[event.surface or ""], event.t + event.duration_s / 2
                holding = (each for each in areas if each.is_on(on) and each.holds_at(middle_s))
                for name in {each.name for each in holding if each.contains(event.x, event.y, on)}:
                    self._values["fixation", name].append(event.duration_s)

    def area_table(self) -> Markup:
        rows = []
        for name in dict.fromkeys(area.name for area in self._areas):
            visits_s, fixations_s = self._values["leave", name], self._values["fixation", name]
            first = f"{max(0, self._entries_s[name] - self._start_s):.2f}" if visits_s else NOTHING
            time, share = f"{sum(visits_s):.2f}", f"{sum(visits_s) / (self._duration_s or 1):.0%}"
            rows.append(
                [name, len(visits_s), time, share, first, len(fixations_s), _median(fixations_s, 1000, "{:.0f}")]
            )
        headers = "Area", "Visits", "Time, s", "Share", "First entry, s", "Fixations", "Median fixation, ms"
        return table(headers, rows, "areas")

    def event_table(self) -> Markup:
        rows = []
        for kind in ("fixation", "saccade", "pursuit", "blink"):
            values = self._values[kind, None]
            median = _median(values, 1, "{:.1f}°") if kind == "saccade" else _median(values, 1000, "{:.0f} ms")
            rows.append((f"{kind.title()}s", len(values), median))
        return table(("Events", "Count", "Median"), rows, "events")


def quality_table(gaze: SavedGaze, surface: Surface | None) -> Markup:
    frames, lost = int(gaze["frame"][-1] - gaze["frame"][0]) + 1, gaze.data_loss()
    rows = [("Data loss", f"{sum(lost.values()):.1%}")]
    rows += [(f"\N{EM SPACE}{status}", f"{share:.1%}") for status, share in lost.items()][:10]
    if surface:
        on = gaze.on(surface.name)
        off = (gaze["x"] < 0) | (gaze["x"] > 1) | (gaze["y"] < 0) | (gaze["y"] > 1)
        across, down = (
            np.diff(gaze[f"{axis}_raw"].astype("f")) * mm for axis, mm in zip("xy", surface.size_mm, strict=True)
        )
        steps_mm = np.hypot(across, down)[on[1:] & on[:-1] & gaze.adjoining]
        rows += [
            ("Points off the surface", f"{off[on].mean():.1%}"),
            ("Median step, before smoothing", _median(steps_mm, 1, "{:.1f} mm")),
            ("Median error_mm", _median(gaze["error_mm"][on], 1, "{:.0f} mm")),
            ("Median distance", _median(gaze["distance_mm"][on], 1, "{:.0f} mm")),
        ]
    return table(("Frames", str(frames)), rows, "quality")


def _median(values: "array[float] | Array", factor: float, form: str) -> str:
    return form.format(factor * np.median(values)) if len(values) else NOTHING
