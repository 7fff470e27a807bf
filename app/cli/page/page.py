from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from ....analysis.pictures.markup import Markup, table, tag
from ....analysis.pictures.stimulus import Stimulus
from ....analysis.pictures.views import BLUR_DEG, MAX_FIXATIONS_DRAWN, Looks
from ....analysis.quality import Quality
from ....analysis.saved import SavedGaze
from ....operators.events.areas_file import Area
from ....operators.events.event import Event
from ....pipeline.files import Kind
from ..validate import figures, method
from .tables import EventSummary, quality_table
from .traces import traces

START = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="generator" content="gazepipe report">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">"""
MAX_MARKERS_LISTED = 1000
VISITS = "The time is that of whole visits, with the blinks and brief glances away in them."
REPORT = Kind.starting("a report", rb'.{0,200}content="gazepipe report"')


def page(
    title: str,
    gaze: SavedGaze,
    events: Iterable[Event],
    areas: list[Area],
    stimulus: Stimulus | None,
    quality: Quality | None,
) -> str:
    surface = gaze.main_surface
    about = f"{gaze.duration_s:.1f} s" + (f" at {gaze.rate_hz:.0f} Hz" if gaze.rate_hz else "")
    body, summary = [], EventSummary(gaze, events, areas)
    if surface:
        about += ", on '{}': {:g} by {:g} mm, {} by {} pixels".format(surface.name, *surface.size_mm, *surface.size_px)
        fixations = summary.first_fixations
        looks = Looks.of(gaze, surface, [slice(0, len(gaze))], {"": fixations})
        heat_map, scan_path = looks.heat_map(areas, stimulus).svg("heat"), looks.scan_path(areas, stimulus).svg("path")
        first = f"The first {MAX_FIXATIONS_DRAWN} fixations" if len(fixations) > MAX_FIXATIONS_DRAWN else "Fixations"
        body += [
            _section("Heat map", heat_map, note=f"Time spent, blurred by {BLUR_DEG:g}°. Yellow is the most."),
            _section("Scan path", scan_path, note=f"{first}, in order. A circle's area is its duration."),
            _section("Over time", traces(gaze, surface.name)),
        ]
    else:
        about += ". No frame has a gaze point"
    if areas:
        body.append(_section("Areas of interest", summary.area_table(), note=VISITS))
    body.append(
        _section("Data quality", tag("div", quality_table(gaze, surface), summary.event_table(), class_="pair"))
    )
    if quality:
        body.append(
            _section("At the targets", table(("", "mm", "degrees"), figures(quality), "targets"), note=method(quality))
        )
    if markers := gaze.markers:
        rows = ((marker.label, f"{marker.t:.3f}") for marker in markers[:MAX_MARKERS_LISTED])
        note = f"The first {MAX_MARKERS_LISTED} of {len(markers)}." if len(markers) > MAX_MARKERS_LISTED else ""
        body.append(_section("Markers", table(("Label", "Time, s"), rows, "markers"), note=note))
    style = tag("style", Markup(Path(__file__).with_name("style.css").read_text(encoding="utf-8")))
    main = tag("main", tag("h1", title), tag("p", f"{about}."), *body, tag("footer", f"gazepipe {version('gazepipe')}"))
    return f"{START}{tag('title', title)}{style}{main}</html>\n"


def _section(heading: str, content: Markup, note: str = "") -> Markup:
    return tag("section", tag("h2", heading), content, *([tag("p", note)] if note else []))
