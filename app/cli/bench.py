import json
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Option

from . import options

ONE_PROCESS = "none"


def bench(
    graph: options.GraphName,
    inputs: options.Inputs = None,
    profile: options.ProfileFile = None,
    json_file: Annotated[Path | None, Option("--json", metavar="FILE", help="Write the figures.")] = None,
    trace_file: Annotated[Path | None, Option("--trace", metavar="FILE", help="Write a trace for Perfetto.")] = None,
    against: Annotated[
        str | None, Option(metavar="none|each|FILE", help="Run again with this placement, and compare.")
    ] = None,
    frames: Annotated[int, Option(min=2, help="Stop after this many frames. Ctrl-C stops too.")] = 10_000,
    realtime: options.Realtime = False,
    settings: options.Settings = None,
    placement: options.PlacementName = None,
    host: options.Host = None,
    replays: options.Replays = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measures where each operator's time goes."""
    from ...pipeline.edges import replaying
    from ...pipeline.files import Output, check_distinct, writing
    from ...pipeline.graph import Graph
    from ...pipeline.packet import Packet
    from ...pipeline.runtime.measure import summarise, trace
    from ...tracking.inputs import files_read, files_written
    from ...tracking.tracker import Tracker
    from .progress import Tally
    from .tables import FORMAT, RESULT, TRACE, VERSION, print_comparison, print_result

    def measure(placement: str | None) -> tuple[Graph, list[Packet]] | None:
        tracker = Tracker(graph, profile, settings=options.read_settings(settings), placement=placement, host=host)
        prepared = tracker.prepare(
            options.read_inputs(inputs), lambda graph: replaying(graph, options.paths_by_node(replays))
        )
        check_distinct(
            [graph, tracker.profile_path, placement, *files_read(prepared)], [*results, *files_written(prepared)]
        )
        timed = []
        with suppress(KeyboardInterrupt), closing(tracker.packets(prepared, realtime=realtime)) as packets:
            for packet in Tally().watch(prepared, islice(packets, frames)):
                timed.append(replace(packet, values={}))
        if host and not timed:  # another host has the output, and so the figures
            return None
        return prepared, timed

    outputs = [Output(path, kind, overwrite) for path, kind in ((json_file, RESULT), (trace_file, TRACE)) if path]
    results = [output.path for output in outputs]
    for output in outputs:
        output.check()
    if (first := measure(placement)) is None:
        return
    result = summarise(*first)
    print_result(result)
    for output in outputs:
        with writing(output) as draft:
            document = {"format": FORMAT, "version": VERSION, **result} if output.kind is RESULT else trace(*first)
            draft.write_text(json.dumps(document, indent=2 if output.kind is RESULT else None))
    if against and (second := measure(None if against == ONE_PROCESS else against)):
        print_comparison({f"A: {placement or ONE_PROCESS}": result, f"B: {against}": summarise(*second)})
