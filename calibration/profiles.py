"""Finds profiles by name, and loads them for a graph."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from platformdirs import user_config_path

from ..formats.profile import PROFILE, Profile
from ..pipeline.errors import InputError, suggest
from ..pipeline.files import Output
from ..pipeline.graph import Graph
from ..pipeline.graph.node import shared_prefix

# Windows takes CON and the like for devices, whatever folder they are in.
NAME = re.compile(r"(?!(con|prn|aux|nul|com.|lpt.)\Z)\w([\w -]{0,46}\w)?", re.IGNORECASE)
T = TypeVar("T")


def config_folder() -> Path:
    return Path(os.environ.get("GAZEPIPE_CONFIG") or user_config_path("gazepipe", appauthor=False))


def profiles_folder() -> Path:
    return config_folder() / "profiles"


def named_path(name: str) -> Path:
    """Where the profile of that name is, or would be."""
    if not NAME.fullmatch(name):
        raise InputError("That cannot name a profile. Use up to 48 letters and digits, with spaces or hyphens between.")
    return profiles_folder() / f"{name}.json"


def saved_names() -> list[str]:
    return sorted(path.stem for path in profiles_folder().glob("*.json") if NAME.fullmatch(path.stem))


def saved_name(path: Path) -> str | None:
    """Returns the name that the path has among the saved profiles, or would have."""
    return path.stem if NAME.fullmatch(path.stem) and path == named_path(path.stem) else None


def no_such_profile(name: str) -> InputError:
    return InputError(f"There is no profile '{name}'. {suggest(name, saved_names())}")


def profile_path(given: str | os.PathLike[str]) -> Path:
    """A bare name means the saved profile, unless the current folder has that file. Anything else is a path."""
    path = Path(given)
    if NAME.fullmatch(os.fspath(given)):
        return path if path.is_file() else named_path(path.name)
    return path.absolute() if NAME.fullmatch(str(path)) else path  # as a `Path`, ./ann would become a bare name


def check_replaceable(path: Path) -> None:
    """Refuses, before the work of calibrating, a path to which no profile could be saved."""
    if saved_name(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    Output(path, PROFILE).check()


def load_for(graph: Graph, path: Path) -> Profile:
    """Loads a profile under the graph's names, so that one made with `webcam` suits `{op: webcam}`, and the reverse."""
    if (name := saved_name(path)) and not path.exists():
        raise no_such_profile(name)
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
