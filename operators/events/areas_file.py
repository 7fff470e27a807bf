"""Areas of interest, and the table that lists them. docs/events.md describes it."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from ...pipeline import InputError
from ...pipeline.errors import suggest
from ...pipeline.table import Row, read_table
from ..messages import Surface

MAX_AREAS, MAX_ROWS = 1000, 20_000  # in force in one trial, and in all
OVERHANG = 0.5  # an area that reaches further off the surface than this is taken to be in pixels or per cent
SIDES = "x", "y", "width", "height"
PLACES = *SIDES, "points"
COLUMNS = "name", *PLACES, *(f"{name}_px" for name in PLACES), "shape", "surface", "trial", "start_s", "end_s", "note"
HEADERS = [("name", *(f"{name}{unit}" for name in names)) for names in (SIDES, ["points"]) for unit in ("", "_px")]
SHAPES = {"": "rectangle", "rect": "rectangle", "circle": "ellipse"} | {
    name: name for name in ("rectangle", "ellipse", "polygon")
}
TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum)\W*", re.IGNORECASE)
Point = tuple[float, float]
log = logging.getLogger("gazepipe")


class Area(NamedTuple):
    """An area is a shape on a surface. Several may share a name."""

    name: str
    shape: str
    points: tuple[Point, ...]  # a polygon's corners, or the top left and bottom right of the box around another shape
    in_pixels: bool = False
    surface: str = "main"
    trial: str = ""
    start_s: float = -math.inf  # from the start of its trial, or without one on the gaze clock
    end_s: float = math.inf

    def contains(self, x: Any, y: Any, surface: Surface) -> Any:
        """Says whether points are inside, given as fractions of the surface: as two numbers, or two arrays."""
        if self.in_pixels:
            x, y = x * surface.size_px[0], y * surface.size_px[1]
        if self.shape == "polygon":  # a ray from inside crosses an odd number of edges
            inside = False
            for (x0, y0), (x1, y1) in zip(self.points, (*self.points[1:], self.points[0]), strict=True):
                if y0 != y1:
                    inside = inside ^ (((y0 <= y) != (y1 <= y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0)))
            return inside
        (left, top), (right, bottom) = self.points
        if self.shape == "ellipse":
            return ((2 * x - left - right) / (right - left)) ** 2 + ((2 * y - top - bottom) / (bottom - top)) ** 2 <= 1
        return (left <= x) & (x < right) & (top <= y) & (y < bottom)

    @property
    def is_timed(self) -> bool:
        return self.start_s > -math.inf or self.end_s < math.inf

    def holds_at(self, t: Any) -> Any:
        return (self.start_s <= t) & (t < self.end_s)

    def is_on(self, surface: Surface) -> bool:
        return self.surface == surface.name.casefold()

    def outline(self, surface: Surface) -> list[Point]:
        """Gives its corners, or points around it, in fractions of the surface."""
        points = list(self.points)
        if self.shape != "polygon":
            (left, top), (right, bottom) = points
            points = [(left, top), (right, top), (right, bottom), (left, bottom)]
        if self.shape == "ellipse":
            turns = [(1 + math.cos(math.tau * n / 96), 1 + math.sin(math.tau * n / 96)) for n in range(96)]
            points = [(left + (right - left) * u / 2, top + (bottom - top) * v / 2) for u, v in turns]
        width, height = surface.size_px if self.in_pixels else (1, 1)
        return [(x / width, y / height) for x, y in points]


def as_typed(text: str) -> str:
    """Gives one form to text that looks the same, whichever spaces it has and however its accents are stored."""
    return " ".join(normalize("NFC", text).split())


def trial_key(name: str) -> str:
    """Names of trials match in any letter case, and numbers however a spreadsheet has written them."""
    number = re.fullmatch(r"0*(\d+)([.,]0+)?", name := as_typed(name))
    return number[1] if number else name.casefold()


def read_areas(path: Path, *, by_trial: bool = False) -> list[Area]:
    """Areas that belong to trials are refused unless the caller knows of trials."""
    areas, counts = [], dict[str, int]()
    for row in _without_totals(read_table(path, *HEADERS)):
        areas.append(area := _area(row))
        counts[area.trial] = counts.get(area.trial, 0) + 1
        if counts[area.trial] > MAX_AREAS or len(areas) > MAX_ROWS:
            raise InputError(f"{path} has more than {MAX_AREAS} areas for one trial, or {MAX_ROWS} in all. Split it.")
        if area.trial and not by_trial:
            raise InputError(
                f"{row.origin}: the area belongs to a trial, and no trials are known here. "
                "Use `gazepipe trials`, or `gazepipe report --trial`."
            )
    if not areas:
        raise InputError(f"{path} has no areas. Add rows such as: face,0.4,0.2,0.2,0.3")
    return areas


def areas_in_trial(areas: list[Area], name: str, start_s: float) -> list[Area]:
    """Gives those that hold in the trial, with their times on the gaze clock."""
    keys = "", trial_key(name)
    return [
        area._replace(trial="", start_s=area.start_s + start_s, end_s=area.end_s + start_s) if area.trial else area
        for area in areas
        if area.trial in keys
    ]


def warn_of_unseen_surfaces(areas: list[Area], seen: Collection[str]) -> None:
    if seen and (unseen := sorted({area.surface for area in areas} - {name.casefold() for name in seen})):
        names = ", ".join(sorted(seen))
        log.warning("There are areas on '%s', but the gaze was only on %s. Check the name.", unseen[0], names)


def _without_totals(rows: Iterable[Row]) -> Iterator[Row]:
    """Leaves out a spreadsheet's row of sums. An area may be called Total too, so the numbers decide."""
    sums, names = defaultdict[str, float](float), set[str]()
    for row in rows:
        numbers = {}
        for column in (f"{side}{unit}" for side in SIDES for unit in ("", "_px") if row.text(f"{side}{unit}")):
            with suppress(InputError):  # which the area will report
                numbers[column] = row.number(column)
        is_sum = all(math.isclose(value, sums[column], rel_tol=0.01) for column, value in numbers.items())
        is_area = row.text("points") or row.text("points_px") or row.text("name") in names
        if is_area or not (is_sum and any(map(TOTAL.fullmatch, row.cells.values()))):
            names.add(row.text("name"))
            for column, value in numbers.items():
                sums[column] += value
            yield row


def _area(row: Row) -> Area:
    if unknown := [name for name, text in row.cells.items() if text and name and name not in COLUMNS]:
        raise InputError(
            f"{row.origin}: areas have no column '{unknown[0]}'. {suggest(unknown[0], COLUMNS)} "
            "For remarks, name it 'note'."
        )
    if not row.text("name"):
        raise InputError(f"{row.origin}: the area has no name. Give it one.")
    unit = "_px" if any(row.text(f"{name}_px") for name in PLACES) else ""
    shape = row.text("shape").lower() or ("polygon" if row.text(f"points{unit}") else "")
    if shape not in SHAPES:
        raise InputError(f"{row.origin}: there is no shape '{shape}'. {suggest(shape, set(SHAPES.values()))}")
    used = [f"{name}{unit}" for name in (("points",) if shape == "polygon" else SIDES)]
    if [name for name in COLUMNS[1 : 1 + 2 * len(PLACES)] if row.text(name)] != used:
        raise InputError(f"{row.origin}: a {SHAPES[shape]} takes {', '.join(used)}, and no other place or size.")
    points = _corners(row, *used) if shape == "polygon" else _box(row, *used)
    if not unit and not all(-OVERHANG <= value <= 1 + OVERHANG for point in points for value in point):
        raise InputError(
            f"{row.origin}: the area is far off the surface. Sides are fractions from 0 to 1, "
            f"so divide pixels by its size, or name the columns {', '.join(f'{name}_px' for name in used)}."
        )
    if unit and all(abs(value) <= 1 + OVERHANG for point in points for value in point):
        raise InputError(f"{row.origin}: the area is about one pixel. For fractions, take _px off the columns' names.")
    start_s = row.number("start_s") if row.text("start_s") else -math.inf
    end_s = row.number("end_s") if row.text("end_s") else math.inf
    if end_s <= start_s:
        raise InputError(f"{row.origin}: the area ends before it starts. Give end_s above start_s.")
    surface, trial = row.text("surface").casefold() or "main", trial_key(row.text("trial"))
    return Area(as_typed(row.text("name")), SHAPES[shape], points, bool(unit), surface, trial, start_s, end_s)


def _box(row: Row, *columns: str) -> tuple[Point, Point]:
    x, y, width, height = map(row.pixels if columns[0].endswith("_px") else row.number, columns)
    if min(width, height) <= 0:
        raise InputError(f"{row.origin}: the area is empty. Give it a width and a height above 0.")
    return (x, y), (x + width, y + height)


def _corners(row: Row, column: str) -> tuple[Point, ...]:
    """With a space between x and y, a comma in a number is its decimal mark. Otherwise commas part the numbers."""
    text = row.text(column)
    decimal_commas = all(re.fullmatch(r"\s*[^\s;]*\d\s+[^\s;]+\s*", pair) for pair in text.strip("; ").split(";"))
    words = re.findall(r"[^\s;,()\[\]]+", text.replace(",", ".") if decimal_commas else text)
    numbers = [Row(row.origin, {column: word}).number(column) for word in words]
    corners = tuple(zip(numbers[::2], numbers[1::2], strict=False))
    if len(numbers) % 2 or len(set(corners)) < 3:
        raise InputError(f"{row.origin}: a polygon needs three corners or more, as in '0.1 0.1; 0.4 0.1; 0.2 0.5'.")
    return corners
