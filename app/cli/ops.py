import json
from typing import Annotated

from typer import Argument, Option


def ops(
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Only these, or module:Class.")] = None,
    markdown: Annotated[bool, Option("--markdown", help="Print the reference page.")] = False,
) -> None:
    """Lists operators with their ports and parameters."""
    from ...pipeline.graph.catalog import installed_operators
    from ...pipeline.graph.reference import Entry, as_markdown, as_text

    entries = [Entry.of(name) for name in names or sorted(installed_operators())]
    print(as_markdown(entries) if markdown else "\n\n".join(map(as_text, entries)))


def messages() -> None:
    """Prints the reference for the values that pass between operators."""
    from ...operators import geometry
    from ...operators.messages import Target
    from ...pipeline import Missing, Stamp
    from ...pipeline.graph.catalog import find_operator, installed_operators
    from ...pipeline.graph.signature import signature_of
    from ...pipeline.graph.type_reference import as_section, port_types

    kinds = port_types(signature_of(find_operator(name)) for name in installed_operators())
    frames = (geometry.__doc__ or "").partition("\n\n")[2]
    print("# Messages\n\n`gazepipe messages` writes this page from the source. These are the coordinate frames:\n")
    print(f"```text\n{frames}```", *map(as_section, [*kinds, Target, Missing, Stamp]), sep="\n\n")


def schema() -> None:
    """Prints a JSON Schema for graph files, which gives completion in editors."""
    from ... import graphs
    from ...pipeline.graph.catalog import installed_operators
    from ...pipeline.graph.reference import Entry
    from ...pipeline.graph.schema import graph_schema

    entries = [Entry.of(name) for name in sorted(installed_operators())]
    print(json.dumps(graph_schema(entries, sorted(path.stem for path in graphs.FOLDER.glob("*.yaml"))), indent=2))
