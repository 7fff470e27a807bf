"""The options that several commands share, and how they are read."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ...pipeline.errors import InputError

if TYPE_CHECKING:
    from ...tracking.inputs import Input

GraphName = Annotated[str, Argument(metavar="GRAPH", help="A shipped graph, such as webcam, or a YAML file.")]
Inputs = Annotated[
    list[str] | None,
    Option(
        "--input",
        metavar="SOURCE",
        help="A recording, video, picture, folder, camera number or URL. Repeat as NAME=SOURCE for several cameras.",
    ),
]
# It stays text, since a `Path` cannot tell ./ann from the name ann.
ProfileFile = Annotated[str | None, Option("--profile", metavar="FILE|NAME", help="From `gazepipe calibrate`.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="NODE.PARAMETER=VALUE", help="Changes a parameter.")]
PlacementName = Annotated[
    str | None, Option("--placement", metavar="each|FILE", help="A process for each node, or as a file says.")
]
Host = Annotated[str | None, Option("--host", metavar="NAME", help="Which of the placement's hosts this is.")]
Realtime = Annotated[bool, Option("--realtime", help="Play a file at its own pace, as a live source.")]
Replays = Annotated[
    list[str] | None, Option("--replay", metavar="NODE=FILE", help="Use a node's recorded output in its place.")
]
AreasFile = Annotated[
    Path | None, Option("--areas", metavar="FILE", help="Areas of interest: a table with name,x,y,width,height.")
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace an earlier output, which is otherwise kept under a numbered name.")
]
GazeFile = Annotated[Path, Argument(metavar="GAZE", help="A .csv, .jsonl or .parquet from `gazepipe run`.")]
GazeFiles = Annotated[
    list[Path],
    Argument(metavar="GAZE...", help="Tables from `gazepipe run`, folders of them, or the results of `batch`."),
]
START = "The marker that starts a trial, with * for its name, as in 'trial * start'."
TrialEnd = Annotated[
    str | None, Option("--end", metavar="PATTERN", help="The marker that ends it. Without it, the next start does.")
]
StimulusPlace = Annotated[
    str | None,
    Option(
        "--stimulus-at",
        metavar="X,Y[,W,H]|fit",
        help="Where the stimulus was, in pixels from the top left. Without it, centred at its own size.",
    ),
]
Workers = Annotated[int | None, Option("--workers", min=1, help="How many local cores to use.")]


def pairs(texts: list[str] | None, form: str) -> dict[str, str]:
    if bad := [text for text in texts or () if not re.match(r"[\w.-]+=", text)]:
        raise InputError(f"'{bad[0].split('://')[0]}' is not of the form {form}.")
    return dict(text.split("=", 1) for text in texts or ())


def paths_by_node(texts: list[str] | None) -> dict[str, Path]:
    return {name: Path(file) for name, file in pairs(texts, "NODE=FILE").items()}


def read_settings(texts: list[str] | None) -> dict[str, Any]:
    """Lists, maps and null are YAML. Anything else stays text, and the parameter's type says what it means."""
    from ...pipeline.yaml_file import parse_yaml

    return {
        key: parse_yaml(text, f"--set {key}") if re.match(r"[\[{]|null$", text) else text
        for key, text in pairs(texts, "node.parameter=value").items()
    }


def read_inputs(texts: list[str] | None) -> "Input | None":
    if texts and len(texts) == 1 and (not re.match(r"[\w.-]+=", texts[0]) or Path(texts[0]).exists()):
        return texts[0]
    return pairs(texts, "NAME=SOURCE, which several inputs need") or None
