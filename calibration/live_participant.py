"""Finds the participant of a live calibration, while the faces in view take turns."""

import logging
from collections.abc import Sequence
from typing import Any

from ..operators.messages import Face
from ..pipeline.graph import Graph
from ..pipeline.packet import Packet
from .fixation import Sample, by_face
from .participant import face_node, gaze_misfit, is_clear, with_face

log = logging.getLogger("gazepipe")


class LiveParticipant:
    """Knows which face's eyes follow the targets, once enough looks have shown it."""

    def __init__(self, graph: Graph) -> None:
        self._node = face_node(graph)
        self._number: int | None = None
        self._place: Any = None
        self._faces: dict[int, Face] = {}  # the last of each
        self._alone = False  # the run follows the participant, and numbers that face 0

    def face_in(self, packet: Packet) -> int | None:
        """Returns the number of the frame's face, or None if that is known to be someone else."""
        face = packet.values.get(self._node.name) if self._node else None
        if self._alone or not isinstance(face, Face):
            return self._number or 0
        self._faces[face.number] = face
        return face.number if self._number in (None, face.number) else None

    def choose(self, samples: Sequence[Sample], *, forced: bool) -> bool:
        """Chooses among several faces if the samples make it clear, or if `forced`. Returns whether it has."""
        if not self._node or len(faces := by_face(samples)) < 2:
            return False
        misfits = {
            number: gaze_misfit([each.gaze for each in own], [each.target for each in own])
            for number, own in faces.items()
        }
        if not is_clear(list(misfits.values())):
            if not forced:
                return False
            log.warning("Of %d faces, none clearly follows the targets best. To choose, set face.region.", len(faces))
        self._number = min(misfits, key=misfits.__getitem__)
        self._place = self._node.build().settings_from([self._faces[self._number]])["place"]
        return True

    def own(self, samples: Sequence[Sample]) -> list[Sample]:
        return [sample for sample in samples if self._number in (None, sample.face)]

    def followed_in(self, front: Graph) -> Graph:
        """Returns the graph that is to run from now on: with the participant alone, if that is known."""
        self._alone = self._number is not None
        return with_face(front, in_turn=False, place=self._place) if self._alone else front
