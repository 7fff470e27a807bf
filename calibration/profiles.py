"""Finds profiles by name, and loads them for a graph."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from platformdirs import user_config_path

from ..formats.profile import PROFILE, Profile
from ..pipeline.errors import InputError
from ..pipeline.files import Output
from ..pipeline.graph import Graph
from ..pipeline.graph.node import shared_prefix

# Windows takes CON and the like for devices, whatever folder they are in.
NAME = re.compile(r"(?!(con|prn|aux|nul|com.|lpt.)\Z)\w([\w -]{0,46}\w)?", re.IGNORECASE)
T = TypeVar("T")


def config_folder() -> Path:
    return Path(os.environ.get("GAZEPIPE_CONFIG") or user_config_path("gazepipe", appauthor=False))


def named_path(name: str) -> Path:
    """Where the profile of that name is, or would be."""
    if not NAME.fullmatch(name):
        raise InputError("That cannot name a profile. Use up to 48 letters and digits, with spaces or hyphens between.")
    return config_folder() / "profiles" / f"{name}.json"


def saved_names() -> list[str]:
    return sorted(path.stem for path in config_folder().glob("profiles/*.json") if NAME.fullmatch(path.stem))


def profile_path(given: str | os.PathLike[str]) -> Path:
    """A file that exists comes first, and then a saved profile of that name. Anything else is a path."""
    text = os.fspath(given)
    if NAME.fullmatch(text) and not Path(text).is_file() and named_path(text).is_file():
        return named_path(text)
    return Path(text)


def check_replaceable(path: Path) -> None:
    """Refuses, before the work of calibrating, a path to which no profile could be saved."""
    Output(path, PROFILE).check()


def load_for(graph: Graph, path: Path) -> Profile:
    """Loads a profile under the graph's names, so that one made with `webcam` suits `{op: webcam}`, and the reverse."""
    profile, learners = Profile.load(path), {node.name for node in graph.nodes.values() if node.learns}
    if learners <= profile.nodes.keys():
        return profile
    old, new = shared_prefix(profile.nodes), shared_prefix(learners)

    def renamed(entries: Mapping[str, T]) -> dict[str, T]:
        return {new + name.removeprefix(old): entry for name, entry in entries.items()}

    explicit = profile.explicit and renamed(profile.explicit)
    return replace(
        profile,
        nodes=renamed(profile.nodes),
        measurements=renamed(profile.measurements),
        explicit=explicit,
        settings=renamed(profile.settings),
    )
