"""Identifies the weights that a graph measures with. A profile is right only with those that made it."""

import logging
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..models import FOLDER as BUILT_IN
from ..pipeline.errors import InputError
from ..pipeline.graph import Graph, Node
from .digests import digest_of

# Profiles of version 1 may name an earlier export of the two eye networks. The weights in them are the same.
REEXPORTED = {
    "1901e32416e73abc918b9b01a4ce0a95f803a0566ecdc4eaf2e7b4fd7bca2962": (
        "64bef9de8b0255e48b83493f0f362348f09c4456f79e27a18f3697f1b2936c61"
    ),
    "827ccf73313a0b607335cc550b96f6ec41b277752b3e79239e8f74879267dee8": (
        "3910e2ce30c903205d05c044ee707ea1b5806eb0de743b57faca11ed57577123"
    ),
}
# Not .npz, .pkl or .h5, which as often name data that changes from run to run.
SUFFIXES = ".onnx", ".ort", ".pt", ".pth", ".ckpt", ".safetensors", ".tflite", ".task", ".keras"
EXTERNAL_DATA = re.compile(rb"\n\x08location\x12([\x01-\x7f])")  # in protobuf: that key, and the length of its value
log = logging.getLogger("gazepipe")


def weight_digests(graph: Graph, *, everywhere: bool = False) -> dict[str, str]:
    """Returns the SHA-256 of each file of weights up to the learning nodes, or in the whole graph, by its name."""
    digests: dict[str, str] = {}
    for node in graph.nodes.values() if everywhere else _measuring(graph):
        for name, digest in ((path.name, digest) for path in _files(node) if (digest := digest_of(path))):
            digests[name if digests.get(name, digest) == digest else f"{name} of {node.name}"] = digest
    return dict(sorted(digests.items()))


def with_weights(graph: Graph, wanted: Mapping[str, str]) -> Graph:
    """Returns the graph with the built-in weights that have these digests. It refuses one that has other weights."""
    graph = graph.with_nodes(*(_with_weights(node, wanted) for node in _measuring(graph)))
    present = weight_digests(graph).values()
    absent = [name for name, digest in wanted.items() if digest not in present]
    if absent and not any(node.stands_for for node in graph.nodes.values()):  # a replay has been through its weights
        raise InputError(
            f"The profile was made with the weights {', '.join(absent)}, which this graph lacks. "
            "Give them as in calibration, or calibrate again."
        )
    return graph


def _with_weights(node: Node, wanted: Mapping[str, str]) -> Node:
    own = _digests(node)
    if not (unknown := [name for name, digest in own.items() if digest not in wanted.values()]):
        return node
    choices = [replace(node, parameters={**node.parameters, **each}) for each in node.kind.built_in_weights]
    digests = [_digests(choice) for choice in choices]
    for choice, each in zip(choices, digests, strict=True):
        if own in digests and set(each.values()) <= set(wanted.values()):
            log.warning(
                "The profile was made with %s, so those weights are used. Calibrate again to use %s.",
                ", ".join(each),
                ", ".join(own),
            )
            return choice
    raise InputError(
        f"Node '{node.name}' measures with {', '.join(unknown)}, but the profile was made with other weights "
        f"({', '.join(wanted) or 'none'}). Give those as in calibration, or calibrate again."
    )


def _measuring(graph: Graph) -> list[Node]:
    names = graph.upstream(node.name for node in graph.nodes.values() if node.learns)
    return [node for node in graph.nodes.values() if node.name in names]


def _files(node: Node) -> list[Path]:
    """Returns the weights that it declares, any that its parameters name, and those that lie outside an ONNX file."""
    operator = node.build()
    values = (getattr(operator, name) for name in node.signature.parameters if not (node.is_sink or node.is_source))
    named = [Path(each) for each in values if isinstance(each, str | Path) and str(each).lower().endswith(SUFFIXES)]
    files = [path for path in dict.fromkeys([*map(Path, operator.weights()), *named]) if path.is_file()]
    return files + [each for path in files for each in _external_data(path)]


def _external_data(path: Path) -> list[Path]:
    """torch's exporter puts the numbers in a second file, and leaves only the layers in the first."""
    if path.suffix.lower() != ".onnx" or path.parent == BUILT_IN:
        return []
    model = path.read_bytes()
    names = {model[found.end() : found.end() + found[1][0]] for found in EXTERNAL_DATA.finditer(model)}
    return [path.parent / os.fsdecode(name) for name in sorted(names)]


def _digests(node: Node) -> dict[str, str]:
    """Returns those of the weights that it declares. A profile of 0.2.0 names no others."""
    return {path.name: digest for path in map(Path, node.build().weights()) if (digest := digest_of(path))}
