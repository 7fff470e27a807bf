import json
import shutil
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ...formats.suffixes import suffix_of
from ...pipeline.errors import InputError, RunError
from . import options

if TYPE_CHECKING:
    from ...pipeline.graph import Graph

IMAGE_SUFFIXES, MERMAID_SUFFIX = (".svg", ".png", ".pdf"), ".mmd"


def draw(
    graph: options.GraphName,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="A .mmd, or with Graphviz a .svg, .png or .pdf.")
    ] = None,
    result: Annotated[Path | None, Option("--bench", metavar="FILE", help="Show this result's times.")] = None,
    settings: options.Settings = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draws a graph. Without --output, it prints Mermaid."""
    from ... import graphs
    from ...formats.drawings import DRAWING, signed
    from ...pipeline.files import Output, writing
    from ...pipeline.graph.graph_file import expand
    from .tables import read_result

    checked = expand(graph, graphs.FOLDER).checked(options.read_settings(settings))
    times = read_result(result)["operators"] if result else {}
    labels = {
        name: [
            name,
            *([node.op] if node.op != name else []),
            *([f"{times[name]['p50_ms']:.2f} ms"] if name in times else []),
        ]
        for name, node in checked.nodes.items()
    }
    if output is None:
        print(_mermaid(checked, labels), end="")
        return
    suffix = suffix_of(output, MERMAID_SUFFIX, *IMAGE_SUFFIXES)
    with writing(Output(output, DRAWING, overwrite), [graph, result]) as draft:
        drawn = _mermaid(checked, labels).encode() if suffix == MERMAID_SUFFIX else _image(checked, labels, suffix)
        draft.write_bytes(signed(drawn, suffix))


def _edges(graph: "Graph") -> list[tuple[int, int, str]]:
    from ...pipeline.graph.signature import type_name

    numbers = {name: number for number, name in enumerate(graph.nodes)}
    return [
        (numbers[source], numbers[name], type_name(graph.nodes[source].signature.output))
        for name, node in graph.nodes.items()
        for source in node.inputs.values()
    ]


def _mermaid(graph: "Graph", labels: dict[str, list[str]]) -> str:
    lines = [f'n{number}["{"<br>".join(label)}"]' for number, label in enumerate(labels.values())]
    lines += [f'n{start} -->|"{kind}"| n{end}' for start, end, kind in _edges(graph)]
    return "\n    ".join(["flowchart LR", *lines]) + "\n"


def _image(graph: "Graph", labels: dict[str, list[str]], suffix: str) -> bytes:
    if (dot := shutil.which("dot")) is None:
        raise InputError(
            "Drawing an image needs Graphviz's `dot`. Install Graphviz, or leave out --output for Mermaid."
        )
    lines = [
        "rankdir=LR; ranksep=0.2",
        'node [shape=box, style="rounded,filled", fillcolor="#e8f0fb", color="#5b7fb5", fontname=Helvetica]',
        'edge [fontname=Helvetica, fontsize=10, color="#777777"]',
    ]
    for number, label in enumerate(labels.values()):
        lines.append(f"n{number} [label={json.dumps(chr(10).join(label), ensure_ascii=False)}]")
    lines += [f"n{start} -> n{end} [label={json.dumps(kind)}]" for start, end, kind in _edges(graph)]
    source = "digraph {\n" + "\n".join(lines) + "\n}"
    drawn = subprocess.run([dot, f"-T{suffix[1:]}"], input=source.encode(), capture_output=True, check=False)
    if drawn.returncode:
        raise RunError(f"Graphviz failed: {drawn.stderr.decode().strip()}")
    return drawn.stdout
