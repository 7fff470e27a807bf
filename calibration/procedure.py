"""Fits a graph's learning operators, in graph order, to frames whose truth is known."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..formats.profile import Learned, Profile
from ..formats.weights import weight_digests
from ..pipeline.codec import from_plain, to_plain
from ..pipeline.errors import InputError
from ..pipeline.graph import Graph
from ..pipeline.operator import Missing, Stamp, overrides
from ..pipeline.packet import Packet
from ..pipeline.runtime.stage import Stage, Step, blaming
from .participant import with_face

LARGEST_MEASUREMENT = 2048  # numbers in an array; anything larger is taken for a picture
# The share of the frames whose answers `settings_from` gets. Steps of the golden ratio choose them, since every fourth
# frame would keep in step with a lamp that lights every second one.
SAMPLED_SHARE, GOLDEN_RATIO = 0.25, 0.618034


class Calibration:
    """Splits a graph at its first learning nodes.

    The caller runs `front` once and keeps the `measured` values. The rest is cheap, so it can be
    fitted and replayed on them any number of times.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        learners = [node.name for node in graph.nodes.values() if node.learns]
        if not learners:
            raise InputError("No node of this graph learns, so there is nothing to calibrate. Run it as it is.")
        needed, rest = graph.upstream([*learners, graph.output]), set(learners)
        for node in graph.nodes.values():
            if node.name in needed and rest.intersection(node.inputs.values()):
                rest.add(node.name)
        self._rest = [node for node in graph.nodes.values() if node.name in rest]
        self.measured = sorted({source for node in self._rest for source in node.inputs.values()} - rest)
        front = graph.upstream(self.measured) | {node.name for node in graph.sources}
        self.front = for_calibration(graph.only(front, self.measured[-1]))
        self._sampled = [node for node in self.front.nodes.values() if overrides(node.kind, "settings_from")]
        self.kept = [*self.measured, *(node.name for node in self._sampled)]

    def trimmed(self, packet: Packet) -> Packet:
        names = self.kept if packet.stamp.frame * GOLDEN_RATIO % 1 < SAMPLED_SHARE else self.measured
        return Packet(packet.stamp, {name: packet.values[name] for name in names if name in packet.values})

    def fit(self, packets: Sequence[Packet], targets: Sequence[Any]) -> dict[str, Learned]:
        """Fits each learning node. A frame with no target is not fitted, but operators with a memory still see it."""
        packets, learned = [self.trimmed(packet) for packet in packets], {}
        with Stage(replace(node, state=None) for node in self._rest) as stage:
            for node, step in zip(self._rest, stage.steps, strict=True):
                if node.learns:
                    with blaming(node, "to calibrate"):
                        step.operator.fit(*_examples(step, packets, targets))
                    learned[node.name] = Learned(node.op, to_plain(node.signature.state, step.operator.state))
                    if len(learned) == sum(other.learns for other in self._rest):
                        break
                for packet in packets:
                    step(packet)
        return learned

    def replay(self, learned: dict[str, Learned], packets: Sequence[Packet]) -> list[Any]:
        """Returns the graph's output for each packet. A node that is not in `learned` runs uncalibrated."""
        packets = [self.trimmed(packet) for packet in packets]
        with Stage(
            replace(node, state=learned[node.name].state if node.name in learned else None) for node in self._rest
        ) as stage:
            for packet in packets:
                stage.process(packet)
        return [packet.values.get(self.graph.output) for packet in packets]

    def profile(
        self, packets: Sequence[Packet], targets: Sequence[Any], learned: dict[str, Learned] | None = None
    ) -> Profile:
        measurements, looks = {}, [pair for pair in zip(packets, targets, strict=True) if pair[1] is not None]
        for name in self.measured:
            values = [to_plain(Any, packet.values[name]) for packet, _ in looks]
            if not _holds_picture(values):
                measurements[name] = values
        return Profile(
            learned or self.fit(packets, targets),
            weight_digests(self.graph),
            [to_plain(Any, target) for _, target in looks],
            measurements,
            settings=self._settings([packet for packet, _ in looks]),
        )

    def _settings(self, packets: Sequence[Packet]) -> dict[str, dict[str, Any]]:
        settings = {}
        for node in self._sampled:
            values = (packet.values[node.name] for packet in packets if node.name in packet.values)
            if answers := [value for value in values if not isinstance(value, Missing)]:
                with blaming(node, "to calibrate"):
                    settings[node.name] = dict(node.build().settings_from(answers))
        return settings

    def recall(self, profile: Profile, target_kind: type) -> tuple[list[Packet], list[Any]]:
        """Returns the frames and targets that a profile was fitted to, or none if it holds no measurements."""
        if profile.measurements.keys() != set(self.measured):
            return [], []
        columns = {
            name: from_plain(list[Missing | self.graph.nodes[name].signature.output], profile.measurements_of(name))  # type: ignore[misc]
            for name in profile.measurements
        }
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        packets = [Packet(Stamp(frame, 0), values) for frame, values in enumerate(rows)]
        return packets, [from_plain(target_kind, target) for target in profile.targets]


def for_calibration(graph: Graph) -> Graph:
    """Returns the graph without the shortcuts that operators take while tracking, and with a turn for each face."""
    nodes = with_face(graph, in_turn=True).nodes.values()
    return graph.with_nodes(
        *(replace(node, parameters={**node.parameters, **node.kind.while_calibrating}) for node in nodes)
    )


def _examples(step: Step, packets: Sequence[Packet], targets: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """Returns the inputs and targets of the frames on which the operator would have been called."""
    inputs, kept = [], []
    for packet, target in zip(packets, targets, strict=True):
        if target is not None and not isinstance(arguments := step.arguments(packet), Missing):
            inputs.append(next(iter(arguments.values())) if len(arguments) == 1 else arguments)
            kept.append(target)
    return inputs, kept


def _holds_picture(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.size > LARGEST_MEASUREMENT or (data.ndim >= 2 and data.dtype == np.uint8)
    parts = data.values() if isinstance(data, dict) else data if isinstance(data, list | tuple) else ()
    return any(map(_holds_picture, parts))
