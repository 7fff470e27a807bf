"""Corrects a profile for drift, from one look at a known point."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from ..formats.profile import Learned, Profile
from ..operators.messages import Gaze, Target
from ..pipeline.codec import to_plain
from ..pipeline.errors import InputError
from ..pipeline.graph import Graph
from ..pipeline.operator import overrides
from ..pipeline.runtime.stage import opened

MAX_DRIFT_DEG = 12


def correct_drift(profile: Profile, graph: Graph, target: Target, gazes: Sequence[Gaze]) -> Profile:
    """Returns the profile, moved so that the median of `gazes` lands on the target."""
    x, y = ((target.x, target.y) - np.median([gaze.raw_point for gaze in gazes], axis=0)).tolist()
    surface, distance_mm = gazes[-1].surface, abs(gazes[-1].head_mm[2])
    drift_mm = math.hypot(x * surface.size_mm[0], y * surface.size_mm[1])
    if math.degrees(math.atan2(drift_mm, distance_mm)) > MAX_DRIFT_DEG:
        raise InputError(
            f"That look was {drift_mm:.0f} mm off, too far for drift, so nothing was changed. Calibrate again."
        )
    return shifted(profile, graph, surface.name, (x, y))


def shifted(profile: Profile, graph: Graph, surface_name: str, by: tuple[float, float]) -> Profile:
    """Returns a profile whose points on that surface lie further along by these fractions of it."""
    nodes = [node for node in profile.applied_to(graph).nodes.values() if node.learns and overrides(node.kind, "shift")]
    if not nodes:
        raise InputError("No node of this graph can correct drift. Calibrate again.")
    node = replace(nodes[-1], state=deepcopy(nodes[-1].state))
    with opened(node) as operator:
        operator.shift(surface_name, by)
        state = to_plain(node.signature.state, operator.state)
    return profile.corrected(profile.nodes | {node.name: Learned(node.op, state)})
