"""How gazepipe's tables are recognised, and which file holds the markers of which."""

import csv
import json
import logging
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from ..pipeline.files import Kind, Output, earlier_versions, head_of
from .run_record import SUFFIX, Record, nodes_of, read_record, record_output, record_path
from .suffixes import suffix_of

EVENTS_SUFFIX = ".events.csv"
FIRST_GAZE_COLUMNS = "frame", "t", "x", "y", "x_px", "y_px", "x_mm", "y_mm", "valid", "confidence", "status"
EVENTS = Kind.starting(
    "a table of events from gazepipe",
    rb'kind,t,duration_s,label,x,y,amplitude_deg,surface\r?\n|{"kind":"[^"]*","t":[^,]*,"duration_s":',
)
# A run's own events have a record beside them, and may hold the only copy of its markers.
DERIVED_EVENTS = Kind(
    "a table from `gazepipe events`", lambda path: EVENTS.recognises(path) and not record_path(path).exists()
)
log = logging.getLogger("gazepipe")


def table_output(path: Path, columns: Iterable[str], name: str, overwrite: bool) -> Output:
    """Describes a CSV of results, of which an earlier one is known by its header."""
    suffix_of(path, ".csv")
    return Output(path, Kind.starting(name, rb"%s\r?\n" % ",".join(columns).encode()), overwrite)


def are_gaze_columns(found: Collection[str], known: Collection[str]) -> bool:
    """A table with a column of the user's own is the user's."""
    return set(FIRST_GAZE_COLUMNS) <= set(found) <= set(known)


def columns_of(path: Path) -> list[str]:
    """Gives the names in the first line of a CSV or JSON Lines file."""
    line = head_of(path).decode(errors="replace").partition("\n")[0].strip()
    try:
        return list(json.loads(line) if line.startswith("{") else next(csv.reader([line])))
    except (ValueError, csv.Error):
        return []


def events_beside(gaze: Path) -> Path:
    """Names the file for a run's markers. Runs that write a.csv and a.parquet do not share one."""
    return gaze.with_name((gaze.stem if gaze.suffix.lower() in (".csv", ".tsv", ".txt") else gaze.name) + EVENTS_SUFFIX)


def profile_beside(gaze: Path) -> Path:
    """Names the file for the profile that was calibrated during a run."""
    return gaze.with_name(f"{gaze.name}.profile.json")


def events_companions(gaze: Path) -> list[Output]:
    """Markers go aside with their gaze, whoever wrote them. Only gazepipe's own may be overwritten with it."""
    path = events_beside(gaze)
    ours = Output(path, EVENTS).is_earlier()
    return [Output(path, Kind("a table of events", _holds_events), ours), replace(record_output(path), overwrite=ours)]


def events_path(gaze: Path) -> Path | None:
    """Finds the run's markers: in the file with its name or else, in its folder, the one with its id."""
    record, named = read_record(gaze), events_beside(gaze)
    if not named.exists() and not gaze.with_suffix(".csv").exists():
        named = gaze.with_suffix(EVENTS_SUFFIX)
    if named.is_file():
        other = read_record(named)
        if not (record and other) or other["id"] == record["id"]:
            return named
    if record is None:
        return None
    for path in _events_files(gaze, record):
        if (other := read_record(path)) and other["id"] == record["id"]:
            return path
    if named.is_file():
        log.warning("%s is from another run than %s, so its markers are left out.", named, gaze.name)
    elif nodes_of(record, "event_file"):
        log.warning(
            "The run of %s wrote events, which are not beside it. Put them in %s.", gaze, events_beside(gaze).name
        )
    return None


def _events_files(gaze: Path, record: Record) -> list[Path]:
    if "inputs" not in record:  # runs of 0.2.0 can share a record, so it counts only with the names that it gives
        homes = [gaze.with_name(Path(node["path"]).name) for node in nodes_of(record, "csv", "jsonl", "parquet")]
        unrenamed = any(gaze.name == each.name for home in homes for each in (home, *earlier_versions(home)))
        named = [gaze.with_name(Path(node["path"]).name) for node in nodes_of(record, "event_file") if unrenamed]
        paths = [gaze.with_suffix(EVENTS_SUFFIX), *named, *(each for path in named for each in earlier_versions(path))]
        return [path for path in paths if path.is_file()]
    paths = [path.with_name(path.name.removesuffix(SUFFIX)) for path in sorted(gaze.parent.glob(f"?*{SUFFIX}"))]
    return [path for path in paths if path.is_file() and _holds_events(path)] if nodes_of(record, "event_file") else []


def _holds_events(path: Path) -> bool:
    """Tells them also after a person or a spreadsheet has saved the file."""
    head = head_of(path).lower()
    return path.suffix.lower() in (".csv", ".jsonl") and b"kind" in head and b"label" in head
