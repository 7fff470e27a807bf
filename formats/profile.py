"""What calibration learned, as one JSON file."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..pipeline.codec import MALFORMED, array_from_json, array_to_json, from_plain, to_plain
from ..pipeline.errors import InputError
from ..pipeline.files import Kind, Output, earlier_versions, head_of, writing
from ..pipeline.graph import Graph
from ..pipeline.versions import check_version
from ..pipeline.yaml_file import read_text
from .digests import digest_of
from .weights import REEXPORTED, with_weights

FORMAT, VERSION = "gazepipe-profile", 2
PROFILE = Kind.starting("a profile", rb".{0,240}gazepipe-profile")  # by how it starts, so that a damaged one counts
ORIGIN = re.compile(rb'.{0,64}"origin": "(\w+)"')  # it is written early, so that no profile need be loaded for it
MAX_BYTES = 256 * 1024 * 1024


@dataclass(frozen=True)
class Learned:
    op: str
    state: Any


@dataclass(frozen=True)
class Profile:
    nodes: dict[str, Learned]
    weights: dict[str, str]  # the SHA-256 of each file of weights that the measurements came through
    targets: list[Any]
    measurements: Mapping[str, list[Any] | str]  # by the node that gave them: one for each target, or those as JSON
    explicit: dict[str, Learned] | None = None  # what `nodes` held before clicks changed it
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)  # parameters that calibration found, by node
    frames: list[str] = field(default_factory=list)  # the digest of each camera's frames, if a recording made it
    origin: str = ""  # once drift or clicks have changed it: the digest of the `nodes` that calibration gave

    def corrected(self, nodes: dict[str, Learned]) -> "Profile":
        """Returns it with these states, as a later form of the same calibration."""
        origin = self.origin or hashlib.sha256(_json(to_plain(Any, self.nodes)).encode()).hexdigest()
        return replace(self, nodes=nodes, origin=origin)

    def encoded(self) -> "Profile":
        """Returns it with its measurements as JSON. They are most of it, so it is then quick to pass on and to save."""
        texts = {name: each if isinstance(each, str) else _json(each) for name, each in self.measurements.items()}
        return replace(self, measurements=texts)

    def measurements_of(self, node: str) -> list[Any]:
        values = self.measurements[node]
        return json.loads(values, object_hook=array_from_json) if isinstance(values, str) else values

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        """Keeps the profile that was there under a numbered name, unless it is the same or `overwrite` is set."""
        document = {"format": FORMAT, "version": VERSION, "origin": self.origin, **to_plain(Profile, self.encoded())}
        text = _object({name: (_object if name == "measurements" else _json)(each) for name, each in document.items()})
        if digest_of(path) != hashlib.sha256(text.encode()).hexdigest():
            with writing(Output(path, PROFILE, overwrite)) as draft:
                draft.write_text(text, encoding="utf-8")
            if self.origin:
                _drop_superseded(path)

    @classmethod
    def load(cls, path: Path) -> "Profile":
        text = read_text(path, MAX_BYTES)
        try:
            document = json.loads(text, object_hook=array_from_json)
            if document["format"] != FORMAT:
                raise ValueError(document["format"])
            check_version(path, document["version"], VERSION)
            profile: Profile = from_plain(Profile, document)
            if any(isinstance(values, str) for values in profile.measurements.values()):
                raise ValueError("the measurements are no list")
        except MALFORMED as error:
            raise InputError(f"{path} is not a profile, or is damaged. Make one with `gazepipe calibrate`.") from error
        return replace(profile, weights={name: REEXPORTED.get(each, each) for name, each in profile.weights.items()})

    def applied_to(self, graph: Graph) -> Graph:
        """Returns the graph with what was learned, the settings that it leaves open, and the profile's weights."""
        for node in (node for node in graph.nodes.values() if node.learns):
            if node.name not in self.nodes or self.nodes[node.name].op != node.op:
                held = ", ".join(f"'{name}' ({learned.op})" for name, learned in self.nodes.items()) or "none"
                raise InputError(
                    f"The profile lacks the node '{node.name}' ({node.op}); it has {held}. Calibrate with this graph."
                )
        graph = with_weights(graph, self.weights)
        for node in (graph.nodes[name] for name in self.settings if name in graph.nodes):
            known = {
                name: value for name, value in self.settings[node.name].items() if name in node.signature.parameters
            }
            graph = graph.with_nodes(replace(node, parameters=known | node.parameters))
        return graph.with_nodes(
            *(replace(node, state=self.nodes[node.name].state) for node in graph.nodes.values() if node.learns)
        )


def _drop_superseded(path: Path) -> None:
    """Of two kept corrections of one calibration, the later is enough. A pointer's user makes one every day."""
    kept = earlier_versions(path)[-2:]
    origins = [found[1] for each in kept if (found := ORIGIN.match(head_of(each)))]
    if len(origins) == 2 and origins[0] == origins[1]:
        kept[0].unlink(missing_ok=True)


def _json(value: Any) -> str:
    return json.dumps(value, default=array_to_json)


def _object(members: dict[str, str]) -> str:
    """Joins values that are JSON already."""
    return "{" + ", ".join(f"{json.dumps(name)}: {text}" for name, text in members.items()) + "}"


class ProfileFile:
    """The file of a profile that is being improved. An update never undoes what another program has saved there."""

    def __init__(self, path: Path) -> None:
        self.path, self._digest, self._updated = path, digest_of(path), False

    @property
    def has_changed(self) -> bool:
        return digest_of(self.path) != self._digest

    def update(self, profile: Profile) -> None:
        """Only the first update keeps the profile before it, since the others are steps on the way."""
        if self.has_changed:
            raise InputError(f"{self.path} has changed since it was read, so it is left alone. Load it again.")
        profile.save(self.path, overwrite=self._updated)
        self._updated |= self.has_changed
        self._digest = digest_of(self.path)
