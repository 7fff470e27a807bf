"""The surfaces that a graph or a profile is for, and whether they are those that it is used on."""

import math
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..formats.profile import Profile
from ..operators.messages import Surface
from ..operators.sources.recording_format import read_description
from ..pipeline import InputError
from ..pipeline.codec import from_plain
from ..pipeline.graph import Graph, Node

SAME_SIZE = 0.03  # two measurements of one screen may differ by this share


def surfaces_in(graph: Graph, profile: Profile | None) -> list[Surface]:
    """Returns those that the profile was calibrated on, or else those that the graph's nodes are told to assume."""
    if profile and profile.targets:
        given = [target["surface"] for target in profile.targets]
    else:
        given = [node.parameters["surface"] for node in _assuming(graph) if "surface" in node.parameters]
    return list(dict.fromkeys(from_plain(list[Surface], given)))


def with_surface(graph: Graph, surface: Surface, origin: str) -> Graph:
    """Has the nodes that assume a surface without a profile assume this one, unless they name their own."""
    unset = [node for node in _assuming(graph) if "surface" not in node.parameters]
    return graph.with_nodes(*(node.with_parameter("surface", asdict(surface), origin) for node in unset))


def _assuming(graph: Graph) -> list[Node]:
    return [node for node in graph.nodes.values() if node.signature.parameters.get("surface") is Surface]


def for_recording(profile: Profile, folder: Path) -> Profile:
    description = read_description(folder)
    surfaces, unsized = [description.surface, *description.surfaces.values()], not description.size_known
    return for_surfaces(profile, surfaces, f"the recording {folder}", description.surface.name if unsized else None)


def for_surfaces(profile: Profile, present: Iterable[Surface], user: str, unsized: str | None = None) -> Profile:
    """Returns the profile at the resolution of the surfaces that `user` has. It refuses surfaces of another size.

    Of the surface named `unsized`, only the shape is known.
    """
    surfaces = {surface.name: surface for surface in present}

    def adjusted(plain: Any) -> Any:
        if isinstance(plain, list | tuple):
            return [adjusted(each) for each in plain]
        if not isinstance(plain, dict):
            return plain
        if not ({"size_mm", "size_px"} <= plain.keys() and (surface := surfaces.get(plain.get("name", "")))):
            return {key: adjusted(each) for key, each in plain.items()}
        if surface.name == unsized:
            width_mm, (width_px, height_px) = plain["size_mm"][0], surface.size_px
            surface = replace(surface, size_mm=(width_mm, round(width_mm * height_px / width_px, 1)))
        if not all(
            math.isclose(*pair, rel_tol=SAME_SIZE) for pair in zip(plain["size_mm"], surface.size_mm, strict=False)
        ):
            old, new = ("{:g} by {:g} mm".format(*each) for each in (plain["size_mm"], surface.size_mm))
            raise InputError(
                f"The profile is for a surface of {old}, and {user} has one of {new}. "
                "Calibrate on that surface, or correct its size."
            )
        return plain | {"size_px": surface.size_px}

    return replace(
        profile, nodes={name: replace(each, state=adjusted(each.state)) for name, each in profile.nodes.items()}
    )
