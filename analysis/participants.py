"""Finds a study's tables of gaze, says whose each is, and works through them on several cores."""

import os
import re
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..formats.run_record import BATCH_NAME, SUFFIX, read_record
from ..formats.tables import EVENTS, EVENTS_SUFFIX
from ..pipeline import InputError
from ..pipeline.files import head_of
from .saved_files import SUFFIXES

BATCH_STEM, BYTES_A_WORKER = "gaze", 30 << 20  # a process takes longer to start than a smaller share does to read
SET_ASIDE = re.compile(r"\.old\d+(\.|$)")
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
T = TypeVar("T")


class Run(NamedTuple):
    participant: str
    recording: str  # which of the participant's, in a batch's results
    path: Path

    def __str__(self) -> str:
        return f"{self.participant}/{self.recording}".removesuffix("/")


def find_runs(given: Paths) -> list[Run]:
    """Takes tables and folders of them. A run that was saved in several formats counts once."""
    paths = [Path(os.path.abspath(path)) for path in ([given] if isinstance(given, str | os.PathLike) else given)]  # noqa: PTH100
    if absent := [path for path in paths if not path.exists()]:
        raise InputError(f"There is no file or folder {absent[0]}. Check the path.")
    found = [each for path in paths for each in (_tables_in(path) if _is_folder(path) else [path])]
    # A pattern such as *.csv also takes in events, areas and results.
    found = [path for path in found if _is_gaze(path) or (len(paths) == 1 and path in paths)]
    if not found:
        raise InputError(
            f"Found no gaze in {paths[0] if paths else 'nothing'}. Give files from `run`, or the results of `batch`."
        )
    order = {suffix: rank for rank, suffix in enumerate(SUFFIXES)}
    tables = {path.with_suffix(""): path for path in sorted(found, key=lambda path: -order.get(path.suffix.lower(), 9))}
    root, runs = Path(os.path.commonpath([path if _is_folder(path) else path.parent for path in paths])), list[Run]()
    for path in sorted(tables.values()):
        folders = path.parent.relative_to(root).parts
        if path.stem == BATCH_STEM:  # the root may be one person's folder, or lie inside it
            depth = len(Path((read_record(path) or {}).get(BATCH_NAME, "")).parts)
            folders = path.parent.parts[-depth:] if depth > len(folders) else folders
        by_folder = path.stem == BATCH_STEM and folders
        person, *recording = folders if by_folder else (path.stem, *folders)
        runs.append(Run(person, "/".join(recording), path))
    return sorted(runs, key=lambda run: re.sub(r"\d+", lambda digits: digits[0].zfill(32), str(run)))


def each_run(work: Callable[[Run], T], runs: Sequence[Run], workers: int | None) -> Iterator[T]:
    """Gives the answers in order. None uses every core."""
    size_bytes = sum(run.path.stat().st_size * (8 if run.path.suffix == ".parquet" else 1) for run in runs)
    if (workers := min(workers or os.cpu_count() or 1, len(runs), size_bytes // BYTES_A_WORKER)) < 2:
        yield from map(work, runs)
        return
    with ProcessPoolExecutor(workers, get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        yield from pool.map(work, runs)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and path.suffix.lower() != ".parquet"


def _tables_in(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if not (path.name.startswith(".") or SET_ASIDE.search(path.name)):
            if not _is_folder(path):
                yield path
            elif not folder.resolve().is_relative_to(path.resolve()):
                yield from _tables_in(path)


def _is_gaze(path: Path) -> bool:
    """A table with a run's record counts even if it is damaged, so that nobody is left out unnoticed."""
    if path.suffix.lower() not in SUFFIXES or path.name.lower().endswith(EVENTS_SUFFIX):
        return False
    if path.suffix.lower() == ".parquet":
        return True
    head = head_of(path).lower().replace(b"\0", b"")
    return all(re.search(rb"\b%s\b" % column, head) for column in (b"frame", b"valid")) or (
        path.with_name(path.name + SUFFIX).exists() and not EVENTS.recognises(path)
    )
