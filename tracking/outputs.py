"""Adds sinks to a graph, for the command line, for batches and for Python."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from ..calibration.profiles import config_folder
from ..formats.tables import events_beside
from ..operators.requests import Requester
from ..operators.sinks.bids_names import SUFFIX as BIDS_SUFFIX
from ..operators.sinks.file_sink import FileSink
from ..operators.sinks.gaze_file import GazeFile
from ..operators.sources.recording_format import MARKERS_FILE
from ..pipeline import InputError
from ..pipeline.errors import suggest
from ..pipeline.files import check_distinct
from ..pipeline.graph import Graph, Node
from ..pipeline.graph.catalog import find_operator, installed_operators
from ..pipeline.writer import FileWriter
from .inputs import Input, files_read, files_written, recording_of
from .markers import MERGER, with_client_markers
from .provenance import run_record
from .tracker import PathLike, Tracker

SINK_BY_SUFFIX = {BIDS_SUFFIX: "bids", ".mp4": "overlay"}  # a `GazeFile` is found by its own name
PROTOCOLS = "opengaze", "pupil", "lsl", "optikey", "websocket"


@dataclass(frozen=True)
class Outputs:
    """Outputs say what a run writes and serves. The fields are the options of `gazepipe run`."""

    files: Sequence[PathLike] = ()
    serve: Sequence[str] = ()
    publish: str | None = None
    pointer: bool = False
    events: PathLike | None = None
    areas: PathLike | None = None
    markers: str | None = None
    overwrite: bool = False
    screen: PathLike | None = None
    requests: str | None = None

    def run(self, tracker: Tracker, source: Input | None = None, *, realtime: bool = False) -> int:
        """Tracks the source to its end, and returns the number of frames."""
        with closing(tracker.packets(self.prepare(tracker, source), realtime=realtime)) as packets:
            return sum(1 for _ in packets)

    def prepare(
        self,
        tracker: Tracker,
        source: Input | None = None,
        edit: Callable[[Graph], Graph] = lambda graph: graph,
        kept: Iterable[str | Path | None] = (),
        *,
        scripted: bool = False,
    ) -> Graph:
        """Does as `Tracker.prepare`, with these outputs. None may be a file that the run reads, or one of `kept`.

        With `scripted`, the graph also finds events for a `Session`, and takes its markers.
        """
        graph = tracker.prepare(source, lambda graph: edit(self._added_to(graph, scripted)))
        check_distinct([tracker.profile_path, *files_read(graph), *kept], files_written(graph))
        graph = _filled(graph, graph.of_kind(FileSink), "run", lambda: json.dumps(run_record(tracker, graph)))
        if pointers := graph.using("pointer"):  # its user could not start the run again
            graph = _filled(graph, pointers, "settings", lambda: config_folder() / "pointer.json")
            graph = _filled(graph, graph.using("camera", "stream"), "wait", lambda: True)
            graph = _filled(graph, graph.using("stream"), "endless", lambda: True)
        return _filled(graph, graph.of_kind(FileWriter), "overwrite", lambda: True) if self.overwrite else graph

    def _added_to(self, graph: Graph, scripted: bool) -> Graph:
        files = [(_sink_for(Path(path)), Path(path)) for path in self.files]
        # Each of these passes on the events of those before it, so sinks need only the last.
        graph = _listening(graph, "markers", self.markers)
        if (folder := recording_of(graph)) and (folder / MARKERS_FILE).exists() and not graph.using("marker_log"):
            graph = graph.with_sink("marker_log", path=folder / MARKERS_FILE)
        if self.screen:
            graph = graph.with_sink("screen", path=Path(self.screen))
        needs_fixations = scripted or self.events or self.areas or any(op == "bids" for op, _ in files)
        if needs_fixations and not graph.using("fixations"):
            graph = graph.with_sink("fixations")
        if self.areas:
            graph = graph.with_sink("areas", path=Path(self.areas))
        for op in [*map(_protocol, self.serve), *["pointer"] * self.pointer]:
            graph = graph if graph.using(op) else graph.with_sink(op)
        graph = _listening(graph, "requests", self.requests)
        storing = scripted or files or self.events or self.publish or graph.of_kind(FileSink)
        graph = with_client_markers(
            graph, storing=bool(storing), calibrating=scripted or bool(graph.of_kind(Requester))
        )
        for op, path in files:
            graph = graph.with_sink(op, path=path)
        if events := self.events or self._events_beside(graph):
            graph = graph.with_sink("event_file", path=Path(events))
        return graph.with_sink("zeromq", address=self.publish) if self.publish else graph

    def _events_beside(self, graph: Graph) -> Path | None:
        """Names a file for markers and visits, so that they are kept even if the user named none."""
        if graph.using("event_file") or not (self.areas or graph.using("markers", "marker_log", MERGER)):
            return None
        tables = graph.using("csv", "jsonl", "parquet") or graph.using("overlay")
        return events_beside(Path(tables[0].parameters["path"])) if tables else None


def _listening(graph: Graph, op: str, address: str | None) -> Graph:
    """Has the graph's own node of that operator, or else a new one, listen on the address."""
    if address and (own := graph.using(op)):
        return graph.with_nodes(own[0].with_parameter("address", address, f"--{op}"))
    return graph.with_sink(op, address=address) if address else graph


def _sink_for(path: Path) -> str:
    for suffix, op in SINK_BY_SUFFIX.items():
        if path.name.lower().endswith(suffix):
            return op
    if _writes_gaze(op := path.suffix.lower().removeprefix(".")):
        return op
    suffixes = [*(f".{op}" for op in installed_operators() if _writes_gaze(op)), *SINK_BY_SUFFIX]
    raise InputError(f"Cannot tell what to write to {path}. End its name in one of {', '.join(suffixes)}.")


def _writes_gaze(op: str) -> bool:
    try:
        return op in installed_operators() and issubclass(find_operator(op), GazeFile)
    except InputError:  # another package's operator, which does not import
        return False


def _protocol(name: str) -> str:
    if name.lower() not in PROTOCOLS:
        raise InputError(f"There is no protocol '{name}' to serve. {suggest(name, PROTOCOLS)}")
    return name.lower()


def _filled(graph: Graph, nodes: list[Node], parameter: str, value: Callable[[], object]) -> Graph:
    """Sets the parameter on each of those nodes that lacks it."""
    nodes = [node for node in nodes if parameter not in node.parameters]
    given = {parameter: value()} if nodes else {}
    return graph.with_nodes(*(replace(node, parameters=node.parameters | given) for node in nodes))
