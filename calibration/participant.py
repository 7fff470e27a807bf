"""Finds whose calibration it is, among several faces: the participant is the one whose eyes follow the targets."""

from collections.abc import Sequence

from ..operators.messages import Target
from ..pipeline.graph import Graph, Node
from .looks import looks_by_surface, misfit

MIN_LOOKS = 4
CLEAR_BELOW, CLEAR_MARGIN = 0.4, 0.25  # for one face's misfit to settle the matter before the last target
WHOLE_PICTURE = [0.0, 0.0, 1.0, 1.0]


def face_node(graph: Graph) -> Node | None:
    """Returns the node that has a face to choose: the only one that finds faces, unless the user has chosen."""
    nodes = graph.using("face")
    return nodes[0] if len(nodes) == 1 and not nodes[0].parameters.get("region") else None


def with_face(graph: Graph, **parameters: object) -> Graph:
    """Sets parameters of the node that has a face to choose, if there is one."""
    node = face_node(graph)
    settings = {f"{node.name}.{name}": value for name, value in parameters.items()} if node else {}
    return graph.with_settings(settings)


def gaze_misfit(gazes: Sequence[object], targets: Sequence[Target | None]) -> float:
    """Returns how little one face's gaze follows the targets, from 0 to 1."""
    looks = next(iter(looks_by_surface(gazes, targets)), None)
    return misfit(looks.targets_mm, looks.points_mm) if looks and len(looks.points_mm) >= MIN_LOOKS else 1


def is_clear(misfits: Sequence[float]) -> bool:
    best, second, *_ = sorted(misfits)
    return best < min(CLEAR_BELOW, second - CLEAR_MARGIN)
