import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ...pipeline.processes import loading
from . import options

if TYPE_CHECKING:
    from ...pipeline.graph import Graph

FORMATS = "Points as .csv, .jsonl, .parquet or BIDS (_physio.tsv.gz), or an .mp4 with them drawn in."


def run(
    graph: options.GraphName,
    inputs: options.Inputs = None,
    profile: options.ProfileFile = None,
    outputs: Annotated[list[Path] | None, Option("--output", metavar="FILE", help=FORMATS)] = None,
    publish: Annotated[str | None, Option(metavar="ADDRESS", help="Publish points on ZeroMQ.")] = None,
    serve: Annotated[
        list[str] | None, Option(metavar="PROTOCOL", help="opengaze, pupil, lsl, optikey or websocket.")
    ] = None,
    pointer: Annotated[bool, Option("--pointer", help="Work the mouse by gaze.")] = False,
    events: Annotated[
        Path | None, Option(metavar="FILE", help="Eye movements, blinks and markers, as .csv or .jsonl.")
    ] = None,
    areas: options.AreasFile = None,
    markers: Annotated[str | None, Option(metavar="ADDRESS", help="Take markers on a ZeroMQ PULL socket.")] = None,
    screen: Annotated[
        Path | None, Option(metavar="FILE", help="Record all that is on the screen, as .mp4, for `gazepipe render`.")
    ] = None,
    requests: Annotated[
        str | None, Option(metavar="ADDRESS", help="Take requests to calibrate on a ZeroMQ REP socket.")
    ] = None,
    update_profile: Annotated[
        bool, Option("--update-profile", help="Save a client's calibration to --profile, which may be new.")
    ] = False,
    clicks: Annotated[
        bool, Option("--clicks", help="Improve the profile from mouse clicks, or from a recording's clicks.csv.")
    ] = False,
    realtime: options.Realtime = False,
    settings: options.Settings = None,
    placement: options.PlacementName = None,
    host: options.Host = None,
    records: Annotated[
        list[str] | None, Option("--record", metavar="NODE=FILE", help="Record a node's output.")
    ] = None,
    taps: Annotated[list[str] | None, Option("--tap", metavar="NODE=ADDRESS", help="Publish a node's output.")] = None,
    replays: options.Replays = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Tracks gaze, and writes or publishes one point a frame."""

    if records or taps or replays:  # ZeroMQ is slow to import
        from ...pipeline.edges import replaying, tapped

    def edit(graph: "Graph") -> "Graph":
        for name, path in options.paths_by_node(records).items():
            graph = tapped(graph, name, "record", path=path)
        for name, address in options.pairs(taps, "NODE=ADDRESS").items():
            graph = tapped(graph, name, "publish_edge", address=address, topic=name)
        graph = graph if host else _with_some_sink(graph)
        return replaying(graph, options.paths_by_node(replays)) if replays else graph

    with loading():
        from ...tracking.outputs import Outputs
        from ...tracking.tracker import Tracker
        from .progress import Tally

        tracker = Tracker(
            graph,
            profile,
            settings=options.read_settings(settings),
            placement=placement,
            host=host,
            clicks=clicks,
            update_profile=update_profile,
        )
        wanted = Outputs(
            outputs or (), serve or (), publish, pointer, events, areas, markers, overwrite, screen, requests
        )
        prepared, tally = wanted.prepare(tracker, options.read_inputs(inputs), edit, [graph, placement]), Tally()
    try:
        with closing(tracker.packets(prepared, realtime=realtime)) as packets:
            for number, _ in enumerate(tally.watch(prepared, packets)):
                if number == 0:
                    _say_where(prepared, told=bool(publish))
    except KeyboardInterrupt:
        if not (realtime or prepared.live):  # for a camera, this is the usual end
            raise
    if tally.statuses:
        print(tally, file=sys.stderr)


def _with_some_sink(graph: "Graph") -> "Graph":
    from ...operators.messages import Gaze

    nodes = graph.nodes.values()
    unheard = any(node.signature.output is Gaze for node in nodes) and not any(node.is_sink for node in nodes)
    return graph.with_sink("zeromq") if unheard else graph


def _say_where(graph: "Graph", *, told: bool) -> None:
    from ...operators.sinks.server import Server

    if not told and (sink := graph.nodes.get("zeromq")):
        from ...pipeline.publisher import Publisher

        address = sink.parameters.get("address", Publisher.address)
        print(f"Publishing on {address}. `gazepipe listen` shows the points.", file=sys.stderr)
    for node in graph.nodes.values():
        if node.is_sink and isinstance(server := node.build(), Server):
            print(f"Serving {server.where()}", file=sys.stderr)
