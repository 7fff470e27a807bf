import sys
from array import array
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Option

from . import options


def events(
    gaze: options.GazeFile,
    output: Annotated[Path | None, Option(metavar="FILE", help="A .csv or .jsonl. Without it, CSV is printed.")] = None,
    areas: options.AreasFile = None,
    settings: options.Settings = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Finds fixations, saccades, pursuits, blinks and visits to areas in saved gaze."""
    import numpy as np

    from ...analysis.saved import SavedGaze
    from ...formats.tables import DERIVED_EVENTS
    from ...operators.events.areas_file import read_areas
    from ...operators.sinks.event_file import HEADERS, event_lines, header_for
    from ...pipeline.files import Output, writing

    header, saved = header_for(output) if output else HEADERS[".csv"], SavedGaze.load(gaze)
    found = saved.find_events(read_areas(areas) if areas else (), options.read_settings(settings))
    # A day has 400,000 events, and the line of one takes a third of its memory.
    lines, times_s, kinds = [], array("d"), Counter[str]()
    for event in chain(saved.markers, found):
        lines.append(event_lines([event], as_table=bool(header)).encode())  # UTF-8, whatever the locale
        times_s.append(event.t)
        kinds[event.kind] += 1
    table = chain([header.encode()], map(lines.__getitem__, np.argsort(times_s, kind="stable")))
    if output is None:
        sys.stdout.buffer.writelines(table)
        return
    with writing(Output(output, DERIVED_EVENTS, overwrite), [gaze, areas]) as draft, draft.open("wb") as file:
        file.writelines(table)
    counts = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
    print(f"Wrote {output}: {counts or 'no events'}.", file=sys.stderr)
