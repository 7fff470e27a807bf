import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from . import options


def quality(
    gaze: options.GazeFiles,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="The table, as .csv. Without it, it is printed.")
    ] = None,
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Gives each participant's accuracy, precision and data loss in one table, for exclusions."""
    from ...analysis.participant_quality import ParticipantQuality
    from ...formats.growing import table_lines
    from ...formats.tables import table_output
    from ...pipeline.files import writing

    def table() -> bytes:
        return table_lines([ParticipantQuality._fields, *ParticipantQuality.of(gaze, workers)]).encode()

    if output is None:
        sys.stdout.buffer.write(table())
        return
    with writing(
        table_output(output, ParticipantQuality._fields, "a table from `gazepipe quality`", overwrite)
    ) as draft:
        draft.write_bytes(table())
    print(f"Wrote {output}.", file=sys.stderr)
