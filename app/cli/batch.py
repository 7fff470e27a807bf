import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Option

from ...pipeline.errors import RunError
from . import options


def batch(
    graph: options.GraphName,
    folder: Annotated[Path, Option("--input", metavar="FOLDER", help="Holds the recordings, at any depth.")],
    results: Annotated[Path, Option("--output", metavar="FOLDER", help="Gets a folder for each recording.")],
    profile: Annotated[
        str | None,
        Option(metavar="FILE|NAME", help="For all. Otherwise each takes the nearest profile.json or calibration."),
    ] = None,
    formats: Annotated[list[str] | None, Option("--format", help="csv (the default), jsonl, parquet or mp4.")] = None,
    events: Annotated[bool, Option("--events", help="Also write fixations, saccades, pursuits and blinks.")] = False,
    areas: options.AreasFile = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler, in place of local cores.")
    ] = None,
    workers: options.Workers = None,
    settings: options.Settings = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Tracks all of a study's recordings on Dask. Run it again to carry on where it stopped."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    from ...analysis.study import Study

    kinds = [name.lower().removeprefix(".") for name in formats or ["csv"]]
    study = Study(folder, results, graph, profile, kinds, events, areas, options.read_settings(settings), overwrite)
    counts, total = Counter[str](), len(study.jobs())
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with (
        Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress,
        closing(study.run(scheduler, workers)) as outcomes,
    ):
        for name, status, detail in progress.track(outcomes, total):
            counts[status] += 1
            print(f"[{counts.total()}/{total}] {name}: {status}. {detail}".strip(), file=sys.stderr)
    summary = f"{counts['done']} done, {counts['kept']} kept from before, {counts['failed']} failed."
    if counts["failed"]:
        raise RunError(f"{summary} Mend those, and run this again.")
    print(f"{summary} The results are in {results}.")
