from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options

MM_PER_INCH = 25.4
Diagonal = Annotated[float | None, Option(metavar="INCHES", min=2, max=390, help="The screen's size.")]
Browser = Annotated[bool, Option(help="Open the link in a browser, as well as printing it.")]


def studio(
    graph: Annotated[str | None, Argument(metavar="[GRAPH]", help="A shipped graph or a YAML file.")] = None,
    inputs: Annotated[
        list[str] | None,
        Option("--input", metavar="SOURCE", help="A camera number, a URL, a file or `phone`; or NAME=SOURCE for each."),
    ] = None,
    profile: Annotated[str | None, Option(metavar="FILE|NAME", help="A profile, if not the last one used.")] = None,
    drift: Annotated[bool, Option("--drift", help="Start by correcting drift, with one look.")] = False,
    diagonal: Diagonal = None,
    publish: Annotated[str | None, Option(metavar="ADDRESS", help="Publish points on ZeroMQ.")] = None,
    recordings: Annotated[Path | None, Option(metavar="FOLDER", file_okay=False, help="Where to record.")] = None,
    clicks: Annotated[bool, Option("--clicks", help="Improve the profile from mouse clicks, and record them.")] = False,
    settings: options.Settings = None,
    port: Annotated[int, Option(min=0, max=65535, help="On loopback. 0 takes any that is free.")] = 0,
    browser: Browser = True,
) -> None:
    """Sets up, calibrates and watches, in a browser."""
    from ...tracking.live.options import Options
    from ..studio.server import open_studio

    chosen = Options(
        graph,
        options.read_inputs(inputs),  # type: ignore[arg-type]
        options.read_settings(settings),
        profile,
        diagonal_mm=diagonal and diagonal * MM_PER_INCH,
        drift=drift,
        publish=publish,
        recordings=recordings,
        clicks=clicks,
    )
    open_studio(chosen, port=port, browser=browser)
