"""Reads benchmark results, and prints them."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from rich import box
from rich.console import Console
from rich.table import Column, Table

from ...pipeline import InputError
from ...pipeline.files import Kind
from ...pipeline.runtime.measure import PERCENTILES
from ...pipeline.versions import check_version
from ...pipeline.yaml_file import read_text

FORMAT, VERSION = "gazepipe-bench", 1
RESULT = Kind.starting(
    "a benchmark result", rb'.{0,48}gazepipe-bench|{\s*"fps": \S+\s*"frames": \S+\s*"warm_up_frames"'
)
TRACE = Kind.starting(
    "a trace from gazepipe", rb'{"traceEvents": \[{"ph": "M", "name": "thread_name", "pid": 1, "tid": 1,'
)
MAX_RESULT_BYTES = 4 * 1024 * 1024


class Times(BaseModel):
    p50_ms: float
    p95_ms: float
    p99_ms: float


class Versioned(BaseModel):
    version: int = 1


class Result(BaseModel):
    fps: float
    end_to_end: Times
    operators: dict[str, Times]


def read_result(path: Path) -> dict[str, Any]:
    try:
        text = read_text(path, MAX_RESULT_BYTES)
        check_version(path, Versioned.model_validate_json(text).version, VERSION)
        return Result.model_validate_json(text).model_dump()
    except ValidationError as error:
        raise InputError(f"{path} is not a benchmark result. Make one with `gazepipe bench --json`.") from error


def print_result(result: dict[str, Any]) -> None:
    rows = [
        [
            name,
            *_times(figures),
            *_times(figures, "wait_"),
            *(str(figures[key]) for key in ("frames", "dropped")),
            f"{figures['bytes_sent'] / 1e6:.1f}",
        ]
        for name, figures in result["operators"].items()
    ]
    headers = ["node", "compute\np50", "p95", "p99", "wait\np50", "p95", "p99", "frames", "drops", "sent\nMB"]
    print_table(headers, rows, [["end to end", *_times(result["end_to_end"])]])
    print(f"Times in ms, without the first {result['warm_up_frames']} frames. {result['fps']:.1f} frames a second.")


def print_comparison(results: dict[str, dict[str, Any]]) -> None:
    first, second = results.values()

    def row(name: str, a: float | None, b: float | None) -> list[str]:
        return [name, *("" if value is None else f"{value:.3f}" for value in (a, b)), f"{b / a:.2f}" if a and b else ""]

    rows = [
        row(name, *(result["operators"].get(name, {}).get("p50_ms") for result in (first, second)))
        for name in first["operators"] | second["operators"]
    ]
    totals = [
        row(f"end to end p{n}", *(each["end_to_end"][f"p{n}_ms"] for each in (first, second))) for n in PERCENTILES
    ]
    print(*results, sep="\n")
    print_table(
        ["compute p50, ms", "A", "B", "B / A"], rows, [*totals, row("frames a second", first["fps"], second["fps"])]
    )


def _times(figures: dict[str, float], prefix: str = "") -> list[str]:
    return [f"{figures[f'{prefix}p{rank}_ms']:.2f}" for rank in PERCENTILES]


def print_table(headers: list[str], *sections: list[list[str]]) -> None:
    columns = (Column(header, justify="right") for header in headers[1:])
    table = Table(headers[0], *columns, box=box.HORIZONTALS, padding=(0, 0, 0, 1), show_edge=False)
    for section in sections:
        for row in section:
            table.add_row(*row)
        table.add_section()
    Console(markup=False, width=200).print(table)
