import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..pipeline.errors import InputError
from . import options

if TYPE_CHECKING:
    from ..pipeline.graph import Graph

SINK_BY_SUFFIX = {".csv": "csv", ".mp4": "overlay"}


def run(
    graph: options.GraphName,
    inputs: options.Inputs = None,
    profile: options.ProfileFile = None,
    outputs: Annotated[
        list[Path] | None, Option("--output", metavar="FILE", help="A .csv of points, or an .mp4 with them drawn in.")
    ] = None,
    publish: Annotated[str | None, Option(metavar="ADDRESS", help="Publish points on ZeroMQ.")] = None,
    realtime: options.Realtime = False,
    settings: options.Settings = None,
    placement: options.PlacementName = None,
    host: options.Host = None,
    records: Annotated[
        list[str] | None, Option("--record", metavar="NODE=FILE", help="Record a node's output.")
    ] = None,
    taps: Annotated[list[str] | None, Option("--tap", metavar="NODE=ADDRESS", help="Publish a node's output.")] = None,
    replays: options.Replays = None,
) -> None:
    """Tracks gaze, and writes or publishes one point a frame."""
    from ..inputs import files_read, files_written
    from ..pipeline.edges import replaying, tapped
    from ..pipeline.publisher import Publisher
    from ..tracker import Tracker
    from .progress import Tally

    def edit(graph: "Graph") -> "Graph":
        for path in outputs or ():
            if path.suffix.lower() not in SINK_BY_SUFFIX:
                raise InputError(f"Cannot tell what to write to {path}. End its name in {' or '.join(SINK_BY_SUFFIX)}.")
            graph = graph.with_sink(SINK_BY_SUFFIX[path.suffix.lower()], path=path)
        if publish:
            graph = graph.with_sink("zeromq", address=publish)
        for name, path in options.paths_by_node(records).items():
            graph = tapped(graph, name, "record", path=path)
        for name, address in options.pairs(taps, "NODE=ADDRESS").items():
            graph = tapped(graph, name, "publish_edge", address=address, topic=name)
        return replaying(graph if host else _with_some_sink(graph), options.paths_by_node(replays))

    tracker = Tracker(graph, profile, settings=options.read_settings(settings), placement=placement, host=host)
    prepared, tally = tracker.prepare(options.read_inputs(inputs), edit), Tally()
    options.protect([graph, tracker.profile_path, placement, *files_read(prepared)], files_written(prepared))
    try:
        with closing(tracker.packets(prepared, realtime=realtime)) as packets:
            for number, _ in enumerate(tally.watch(prepared, packets)):
                if number == 0 and not publish and (sink := prepared.nodes.get("zeromq")):
                    address = sink.parameters.get("address", Publisher.address)
                    print(f"Publishing on {address}. `gazepipe listen` shows the points.", file=sys.stderr)
    except KeyboardInterrupt:
        if not (realtime or prepared.live):  # for a camera, this is the usual end
            raise
    if tally.statuses:
        print(tally, file=sys.stderr)


def _with_some_sink(graph: "Graph") -> "Graph":
    from ..operators.messages import Gaze

    nodes = graph.nodes.values()
    unheard = any(node.signature.output is Gaze for node in nodes) and not any(node.is_sink for node in nodes)
    return graph.with_sink("zeromq") if unheard else graph
