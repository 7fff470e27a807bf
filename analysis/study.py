"""Tracks all of a study's recordings on Dask."""

import json
import os
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..formats.run_record import BATCH_NAME, SUFFIX, Record, read_record, record_output, record_path, write_json
from ..operators.events.areas_file import read_areas
from ..operators.extras import needing
from ..operators.sources.recording_format import MARKERS_FILE, has_timed_targets, is_recording, read_description
from ..pipeline import InputError, Missing, RunError
from ..pipeline.errors import suggest
from ..pipeline.files import Kind, Output, aside_of, writing
from ..pipeline.graph import Graph
from ..tracking.outputs import Outputs
from ..tracking.provenance import run_record
from ..tracking.tracker import PathLike, Tracker, from_anywhere
from .cluster import dask_client

FORMATS = "csv", "jsonl", "parquet", "mp4"
VIDEO_SUFFIXES = ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"
CALIBRATION, PROFILE = "calibration", "profile.json"


class Outcome(NamedTuple):
    name: str
    status: Literal["done", "kept", "failed"]  # kept from an earlier batch
    detail: str = ""


class Job(NamedTuple):
    name: str
    source: Path
    results: Path
    profile: Path | None
    calibration: Path | None  # which the profile is to be made from


@dataclass(frozen=True)
class Study:
    """Each recording or video under `folder` gets a folder of the same name under `results`.

    It uses `profile`, or else the nearest `profile.json` or recording named `calibration`, in its folder or above.
    Failing those, a recording that lists its targets by time is calibrated on them.
    """

    folder: PathLike
    results: PathLike
    graph: PathLike = "webcam"
    profile: PathLike | None = None
    formats: Sequence[str] = ("csv",)
    events: bool = False
    areas: PathLike | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    overwrite: bool = False

    def jobs(self) -> list[Job]:
        folder, results = Path(self.folder).resolve(), Path(self.results).resolve()
        if not folder.is_dir():
            raise InputError(f"There is no folder {self.folder}. Give the one that holds the recordings.")
        if folder.is_relative_to(results):
            raise InputError(f"The results would be mixed with the recordings in {self.folder}. Name another folder.")
        folder, sources = (
            (folder.parent, [folder]) if is_recording(folder) else (folder, recordings_in(folder, results))
        )
        jobs: dict[str, Job] = {}
        for source in sources:
            place = source.relative_to(folder)
            name = (place if source.is_dir() else place.with_suffix("")).as_posix()
            if name in jobs or any(parent.as_posix() in jobs for parent in place.parents):
                raise InputError(f"{source} would share its folder of results with another. Rename it.")
            jobs[name] = Job(name, source, results / name, *self._profile_for(source, folder, results))
        if not jobs:
            raise InputError(f"{self.folder} holds no recordings or videos, other than calibrations.")
        return list(jobs.values())

    def run(self, scheduler: str | None = None, workers: int | None = None) -> Generator[Outcome, None, None]:
        """Yields each recording's outcome as it is known. A cluster must see the files at the same paths."""
        with needing("batch"):
            from distributed import as_completed

        jobs, study = self.jobs(), self._checked()
        with dask_client(scheduler, min(workers or os.cpu_count() or 1, len(jobs))) as client:
            wanted = {job.profile: job.calibration for job in jobs if job.calibration}
            profiles = {
                path: client.submit(_calibrate, study, source, path, pure=False) for path, source in wanted.items()
            }
            futures = {client.submit(_track, study, job, profiles.get(job.profile), pure=False): job for job in jobs}
            for future in as_completed(futures, loop=client.loop):
                try:
                    yield future.result()
                except Exception as error:  # it killed each worker that tried it, or the scheduler has gone
                    yield Outcome(futures[future].name, "failed", _explain(error))

    def _profile_for(self, source: Path, folder: Path, results: Path) -> tuple[Path | None, Path | None]:
        if self.profile:
            return Path(self.profile), None
        for home in (source, *source.parents[: len(source.relative_to(folder).parts)]):
            if (home / PROFILE).is_file():
                return home / PROFILE, None
            if calibration := calibration_in(home):
                return results / home.relative_to(folder) / PROFILE, calibration
        with suppress(InputError):  # which its own job will report
            if is_recording(source) and has_timed_targets(source):
                return results / f"{source.relative_to(folder)}.{PROFILE}", source
        return None, None

    def _checked(self) -> "Study":
        """Refuses what would fail every recording, and makes the paths hold wherever a worker was started."""
        if unknown := [name for name in self.formats if name not in FORMATS]:
            raise InputError(f"There is no format '{unknown[0]}'. {suggest(unknown[0], FORMATS)}")
        graph = from_anywhere(self.graph)
        tracker = Tracker(graph, self.profile, settings=self.settings)
        check_no_sinks(tracker.graph, self.graph)
        if self.areas:
            read_areas(Path(self.areas))
        profile = tracker.profile_path and tracker.profile_path.resolve()
        return replace(self, graph=graph, profile=profile, areas=self.areas and Path(self.areas).resolve())


def check_no_sinks(graph: Graph, name: PathLike) -> None:
    if any(node.is_sink for node in graph.nodes.values()):
        raise InputError(f"{name} has sinks, which all the recordings would share. Take them out.")


def _is_calibration(path: Path) -> bool:
    return path.name.lower() == CALIBRATION and is_recording(path)


def calibration_in(folder: Path) -> Path | None:
    return next(filter(_is_calibration, folder.glob("*")), None)


def recordings_in(folder: Path, results: Path | None = None) -> Iterator[Path]:
    """Gives the recordings and the videos at any depth, other than calibrations and results."""
    for path in sorted(folder.iterdir(), key=lambda path: (path.stem, path.is_dir())):
        if path.name.startswith(".") or path == results or _is_calibration(path):
            continue
        if is_recording(path) or (path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()):
            yield path
        elif path.is_dir() and not folder.resolve().is_relative_to(path.resolve()):
            yield from recordings_in(path, results)


def _calibrate(study: Study, recording: Path, profile: Path) -> str | None:
    """Makes the profile unless it is up to date, and returns why that failed, if it did."""
    try:
        tracker = Tracker(study.graph, settings=study.settings)
        record = run_record(tracker, tracker.prepare(recording))
        if _difference(profile, record):
            accuracy = tracker.calibrate(recording)
            record["accuracy"] = accuracy and {"mean_mm": accuracy.mean_mm, "mean_deg": accuracy.mean_deg}
            record["delay_s"] = tracker.delay_s
            profile.parent.mkdir(parents=True, exist_ok=True)
            record_output(profile).check()
            tracker.save(profile)
            write_json(record_path(profile), record)
    except Exception as error:
        return f"Its calibration failed: {_explain(error)}"
    return None


def _track(study: Study, job: Job, obstacle: str | None) -> Outcome:
    """Works in a draft, so that a folder of results is either whole or absent."""
    if obstacle:
        return Outcome(job.name, "failed", obstacle)
    try:
        tracker = Tracker(
            study.graph, study.profile or job.profile, settings=_delay_setting(job) | dict(study.settings)
        )
        files, events = [job.results / f"gaze.{name}" for name in study.formats], job.results / "gaze.events.csv"
        graph = Outputs(files, events=events if study.events else None, areas=study.areas).prepare(tracker, job.source)
        sinks = [node for node in graph.nodes.values() if node.is_sink]
        record = json.loads(sinks[0].parameters["run"])
        if not (change := next(filter(None, (_difference(node.parameters["path"], record) for node in sinks)), "")):
            return Outcome(job.name, "kept")
        kind, aside = Kind("a folder of results alone", _holds_only_results, is_folder=True), aside_of(job.results)
        with writing(Output(job.results, kind, study.overwrite, makes_folders=True)) as draft:
            draft.mkdir()
            run = json.dumps(record | {BATCH_NAME: job.name})
            drafts = (
                node.with_parameter("path", draft / node.parameters["path"].name, "").with_parameter("run", run, "")
                for node in sinks
            )
            with closing(tracker.packets(graph.with_nodes(*drafts))) as packets:
                valid = [not isinstance(packet.values[graph.output], Missing) for packet in packets]
        detail = f"{len(valid)} frames, {sum(valid)} valid{'' if tracker.profile else ', no profile'}"
        kept = f". The earlier results, with other {change}, are now in {aside.name}." if aside.exists() else ""
        return Outcome(job.name, "done", detail + kept)
    except Exception as error:
        return Outcome(job.name, "failed", _explain(error))


def _delay_setting(job: Job) -> dict[str, Any]:
    """A recording's markers take the delay that its calibration showed, unless it states or shows its own."""
    if not (job.calibration and job.profile and is_recording(job.source) and (job.source / MARKERS_FILE).exists()):
        return {}
    found_s = (read_record(job.profile) or {}).get("delay_s")
    has_own = read_description(job.source).delay_s is not None or has_timed_targets(job.source)
    return {"marker_log.delay_s": found_s} if found_s and not has_own else {}


def _difference(path: Path, record: Record) -> str:
    """Names what differs from the run that made this file, if anything does."""
    if not (path.exists() and (earlier := read_record(path))):
        return "files"
    now, before = _causes(record), _causes(earlier)
    return next((name for name in now if now[name] != before[name]), "")


def _causes(record: Record) -> dict[str, Any]:
    """Gives all that a result depends on. Inputs count by their content, so a study can be moved."""
    inputs = record.get("inputs", {})
    nodes = {name: node | {"path": None} if name in inputs else node for name, node in record["graph"]["nodes"].items()}
    return {
        "inputs": inputs,
        "calibration": (record.get("profile") or {}).get("nodes"),
        "weights": record.get("weights"),
        "settings": record["graph"] | {"nodes": nodes},
    }


def _holds_only_results(folder: Path) -> bool:
    names = [path.name for path in folder.iterdir() if not path.name.startswith(".")] if folder.is_dir() else []
    return any(name.endswith(SUFFIX) for name in names) and all(name.startswith("gaze.") for name in names)


def _explain(error: Exception) -> str:
    return str(error) if isinstance(error, InputError | RunError | OSError) else f"{type(error).__name__}: {error}"
