"""Reads back the gaze and the markers that a run wrote, also after a spreadsheet has saved them."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..formats.columns import BATCH_ROWS, COUNT, FLAG, NUMBER, TEXT, read_batches
from ..formats.growing import FORMULA_STARTS
from ..operators.events.event import KINDS, Event
from ..operators.geometry import Array
from ..operators.sinks.row import GazePoint
from ..pipeline import InputError
from ..pipeline.errors import suggest
from ..pipeline.table import read_table

SUFFIXES = ".parquet", ".csv", ".jsonl", ".tsv", ".txt"
POINTS, SCALED = ("x", "y", "x_raw", "y_raw"), ("x_mm", "y_mm", "x_px", "y_px")
LENGTHS = "distance_mm", "head_x_mm", "head_y_mm", "error_mm"
TYPES = {"frame": COUNT, "t": NUMBER, "valid": FLAG, "status": TEXT, "surface": TEXT} | dict.fromkeys(
    (*POINTS, *SCALED, *LENGTHS), NUMBER
)
# A day has millions of rows, so each column takes no more than it needs. `view` numbers a row's status and surface.
STORED = {"frame": "q", "t": "d", "view": "I"} | dict.fromkeys(POINTS, "d") | dict.fromkeys(LENGTHS, "f")


class View(NamedTuple):
    status: str
    surface: str | None  # None for a row with no point


class Table(NamedTuple):
    """A table holds a run's columns. Those in other units are left out, since `sizes` gives them from x and y."""

    columns: dict[str, Array]
    views: list[View]
    sizes: dict[str, Array]  # by surface: its width and height in millimetres, and in pixels

    @classmethod
    def read(cls, path: Path) -> Self:
        if path.suffix.lower() not in SUFFIXES:
            raise InputError(f"Cannot read gaze from {path}. Give a .csv, .jsonl or .parquet from `gazepipe run`.")
        return cls._gathered(read_batches(path, TYPES), str(path))

    @classmethod
    def of(cls, points: Iterable[GazePoint]) -> Self:
        return cls._gathered(_batches_of(iter(points)), "The gaze")

    @classmethod
    def _gathered(cls, batches: Iterable[pa.RecordBatch], name: str) -> Self:
        stored: dict[str, Any] = {column: array(code) for column, code in STORED.items()}  # which grow in place
        views, sums = dict[View, int](), defaultdict[str, Array](lambda: np.zeros((2, 4)))
        for batch in filter(len, batches):
            if batch["frame"].null_count or batch["valid"].null_count:
                raise InputError(f"{name} has a row with no frame, or no valid. Keep the fields as they were written.")
            part = {column: batch[column].to_numpy(False) for column, kind in TYPES.items() if kind != TEXT}
            measures = np.where(
                valid := part["valid"], [part[column] for column in (*POINTS, *LENGTHS, *SCALED)], np.nan
            )
            if (lacking := valid & ~(abs(measures) < np.finfo("f").max).all(0)).any():
                raise InputError(f"{name}: frame {part['frame'][lacking][0]} is valid, but lacks a number.")
            part |= dict(zip((*POINTS, *LENGTHS), measures, strict=False)) | {"view": _numbered(batch, valid, views)}
            for column, code in STORED.items():
                stored[column].frombytes(part[column].astype(code, copy=False).tobytes())
            listed = list(views)
            for number in np.unique(part["view"][valid]):
                on = measures.compress(part["view"] == number, axis=1)
                points = on[[0, 1, 0, 1]]
                sums[listed[number].surface or ""] += np.vecdot(on[-4:], points), np.vecdot(points, points)
        sizes = {surface: products / np.maximum(squares, 1e-12) for surface, (products, squares) in sums.items()}
        return cls({column: np.asarray(values) for column, values in stored.items()}, list(views), sizes)


def _batches_of(points: Iterator[GazePoint]) -> Iterator[pa.RecordBatch]:
    while some := list(islice(points, BATCH_ROWS)):
        yield pa.record_batch({name: [getattr(point, name) for point in some] for name in TYPES}).cast(pa.schema(TYPES))


def _numbered(batch: pa.RecordBatch, valid: Array, views: dict[View, int]) -> Array:
    """Gives the number of each row's view, and adds new ones to `views`."""
    texts = pc.if_else(batch["valid"], batch["surface"], batch["status"]).fill_null("").dictionary_encode()
    keys, rows = np.unique(2 * texts.indices.to_numpy() + valid, return_inverse=True)
    names = [_unguarded(text.strip()) for text in texts.dictionary.to_pylist()]
    found = (View("ok", names[key // 2]) if key % 2 else View(names[key // 2].lower(), None) for key in keys)
    return np.array([views.setdefault(view, len(views)) for view in found])[rows]


def read_markers(path: Path, *, own_kinds: bool = False) -> list[Event]:
    """Reads the markers in a file of events. With `own_kinds`, a user's operator may have added other kinds."""
    markers = []
    for batch in read_batches(path, {"kind": TEXT, "t": NUMBER, "label": TEXT}):
        kinds = pc.utf8_lower(pc.utf8_trim_whitespace(batch["kind"].fill_null("")))
        for kind in set(kinds.unique().to_pylist()) - set(KINDS):
            if not own_kinds or get_close_matches(kind, ["marker"]):
                _refuse_kind(path, kind)
        for row in batch.filter(pc.equal(kinds, "marker")).to_pylist():
            if row["t"] is None or not np.isfinite(row["t"]):
                raise InputError(f"{path}: the marker '{row['label']}' has no time. Give t in seconds.")
            markers.append(Event("marker", row["t"], label=_unguarded((row["label"] or "").strip())))
    return sorted(markers, key=lambda marker: marker.t)


def _refuse_kind(path: Path, kind: str) -> None:
    """Names the line, unless it is a blank row or a comment."""
    origin: str | None = str(path)
    if path.suffix.lower() != ".jsonl":
        rows = read_table(path, ("kind", "t", "label"), max_bytes=np.inf)
        origin = next((row.origin for row in rows if row.text("kind").lower() == kind), None)
    if origin:
        raise InputError(f"{origin}: there is no kind of event '{kind}'. {suggest(kind, KINDS)}")


def _unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and text[1:].startswith(FORMULA_STARTS) else text
