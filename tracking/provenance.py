"""Makes the record of a run: its id, its graph, and digests of all that its points depend on."""

import json
import platform
import re
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

from cv2.version import headless, opencv_version

from ..formats.digests import digest_of
from ..formats.run_record import FORMAT, VERSION, Record
from ..formats.weights import weight_digests
from ..operators.sources.recording_format import files_of, frames_digest, read_description
from ..pipeline import InputError
from ..pipeline.codec import adapter_for, array_to_json, to_plain
from ..pipeline.errors import url_host
from ..pipeline.graph import Graph, Node
from .tracker import Tracker

PACKAGES = "gazepipe", "av", "numpy", "onnxruntime", "scipy"
PLUMBING = "run", "overwrite", "nodes"
SECRET = re.compile("pass(word|wd|phrase)|secret|token|credential|api_?key|signature", re.IGNORECASE)


def run_record(tracker: Tracker, graph: Graph) -> Record:
    return {
        "format": FORMAT,
        "version": VERSION,
        "id": uuid4().hex,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in PACKAGES} | _opencv(),
        "graph": {
            "nodes": {name: _entry(node) for name, node in graph.nodes.items()},
            "output": graph.output,
            "tolerance_s": graph.tolerance_s,
        },
        "inputs": {name: digests for name, node in graph.nodes.items() if (digests := _digests(node))},
        "weights": weight_digests(graph, everywhere=True),
        "profile": _profile(tracker),
    }


def _opencv() -> dict[str, str]:
    """Names the build that was loaded. PsychoPy installs another into the same folder, and either may be on top."""
    return {f"opencv-python{'-headless' * headless}": opencv_version}


def _digests(node: Node) -> dict[str, str | None]:
    """Identifies what the node reads: `frames` for pictures or video, and `files` for anything else."""
    if node.is_sink or not isinstance(path := getattr(node.build(), "path", None), Path):
        return {}
    with suppress(InputError, OSError):  # the node itself will say what is wrong, unless it runs on another host
        if node.op == "recording":
            description = read_description(path)
            videos = {clip for camera in description.cameras.values() for clip in camera.paths(path)}
            return {
                "frames": frames_digest(*description.camera(node.parameters.get("camera")).paths(path)),
                "files": digest_of(*(file for file in files_of(path) if file not in videos)),
            }
        return {"frames": frames_digest(path)} if node.op in ("video", "images") else {"files": digest_of(path)}
    return {}


def _entry(node: Node) -> dict[str, Any]:
    """Lists every parameter, since defaults change between versions."""
    operator, entry = node.build(), dict[str, Any](op=node.op, **({"in": node.inputs} if node.inputs else {}))
    for name, kind in node.signature.parameters.items():
        value = getattr(operator, name)
        if isinstance(value, Path):  # an output is named as from its own folder, so that a study can be moved
            entry[name] = value.name if node.is_sink and name == "path" else str(value.resolve())
        elif name not in PLUMBING and not (node.is_source and kind is Any):  # which would be the frames themselves
            plain = adapter_for(kind).dump_python((value,), mode="json", warnings=False, fallback=_kind_of)[0]
            entry[name] = _without_secrets(plain, name)
    return entry


def _kind_of(value: object) -> str:
    return f"<{type(value).__name__}>"


def _without_secrets(value: Any, name: str) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(each, key) for key, each in value.items()}
    if isinstance(value, str | list) and SECRET.search(name):  # a face's signature could match it in another study
        return "<hidden>"
    if isinstance(value, list):
        return [_without_secrets(each, name) for each in value]
    if isinstance(value, str) and "://" in value:  # cameras take credentials in the path and the query too
        return f"{value.partition(':')[0]}://{url_host(value) or '<hidden>'}"
    return value


def _profile(tracker: Tracker) -> dict[str, Any] | None:
    if tracker.profile is None:
        return None
    path = tracker.profile_path
    return {
        "path": path and str(path.resolve()),
        "sha256": path and digest_of(path),
        "frames": tracker.profile.frames,
        # The file may be calibrated again, or lost.
        "nodes": json.loads(json.dumps(to_plain(Any, tracker.profile.nodes), default=array_to_json)),
    }
