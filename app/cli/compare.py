from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...pipeline.errors import InputError, RunError
from . import options

HEADERS = "error\nmm", "degrees", "on shared\nframes, mm", "precision\nRMS-S2S, °", "valid\n%", "CPU, ms\na frame"
DECIMALS = 1, 2, 1, 2, 1, 1


def compare(
    names: Annotated[
        list[str],
        Argument(metavar="GRAPH...", help="Graphs; or, without --input, two results of `gazepipe bench --json`."),
    ],
    recordings: Annotated[
        list[Path] | None,
        Option("--input", metavar="FOLDER", help="A recording with targets, or a folder of them. It can be repeated."),
    ] = None,
    calibration: Annotated[
        Path | None, Option(metavar="RECORDING", help="Without it, the nearest recording named calibration.")
    ] = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="Write each graph's figures to a .csv.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Sets graphs side by side on the same recordings: error, precision, valid frames and CPU time."""
    if recordings:
        _compare_graphs(names, recordings, calibration, output, overwrite)
        return
    if len(names) != 2 or calibration or output or any(map(_is_graph, names)):
        raise InputError("Give the recordings with --input. Without it, give two results of `gazepipe bench --json`.")

    from .tables import print_comparison, read_result

    print_comparison({f"{side}: {name}": read_result(Path(name)) for side, name in zip("AB", names, strict=True)})


def _is_graph(name: str) -> bool:
    from ... import graphs

    return name.lower().endswith((".yaml", ".yml")) or (graphs.FOLDER / f"{name}.yaml").exists()


def _compare_graphs(
    graphs: list[str], recordings: list[Path], calibration: Path | None, output: Path | None, overwrite: bool
) -> None:
    from ...analysis.comparison import Comparison, Score
    from ...formats.growing import table_lines
    from ...formats.tables import table_output
    from ...pipeline.files import writing
    from .tables import print_table

    def row(score: Score) -> list[str]:
        figures = zip(score[2:-1], DECIMALS, strict=True)
        return [score.graph, score.recording, *("n/a" if value is None else f"{value:.{n}f}" for value, n in figures)]

    table = output and table_output(output, Score._fields, "a table from `gazepipe compare`", overwrite)
    with writing(table, graphs) if table else nullcontext() as draft:
        groups = list(Comparison(graphs, recordings, calibration).scores())
        scores = [score for group in groups for score in group]
        if draft:
            draft.write_text(table_lines([Score._fields, *scores]), encoding="utf-8", newline="")
    means = [[Score.mean_of(each, "mean") for each in zip(*groups, strict=True)]] * (len(groups) > 1)
    print_table(["graph", "recording", *HEADERS], *([row(score) for score in group] for group in groups + means))
    if problems := [f"{score.graph} on {score.recording}: {score.problem}" for score in scores if score.problem]:
        raise RunError("\n".join(problems))
