"""The main loops of stages: one admits frames as credit allows, and the others answer the packets that reach them."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter
from typing import Any

from ..codec import from_plain, to_plain, unpack
from ..operator import Stamp
from ..packet import Packet, Revision
from ..runtime.stage import Stage
from ..runtime.synchronizer import SourceSynchronizer
from .endpoints import Inlet, Outlet
from .messages import INTERRUPTED, Attempt, ControlMessage, DataMessage
from .plan import COLLECTOR, proxy_of
from .transport import Layout, Transport

FILE_FRAMES_IN_FLIGHT = 8


class Loop:
    """A loop runs one stage on one thread, until it is told to stop."""

    def __init__(self, layout: Layout, name: str, *, resuming: bool) -> None:
        self.name, self.ready = name, False
        self._layout, self._resuming = layout, resuming
        self._nodes = [layout.nodes[node] for node in layout.plan.stages[name].nodes]
        self._stage: Stage | None = None

    def run(self, transport: Transport) -> None:
        raise NotImplementedError

    def interrupt(self) -> None:
        """Breaks a wait that no message can reach. Another thread calls this."""

    def busy(self) -> tuple[str, float]:
        """Returns the node that is at work, and for how many seconds it has been."""
        for step in self._stage.steps if self._stage else ():
            if since_s := step.busy_since_s:
                return step.name, perf_counter() - since_s
        return "", 0

    def _open(self) -> Stage:
        self._stage = Stage((node for node in self._nodes if not node.is_source), resuming=self._resuming)
        return self._stage

    def _end_stream(self, stage: Stage, transport: Transport, last: dict[str, Any]) -> None:
        """Passes what the operators still hold to the next stages on this host."""
        while transport.inbox.poll(0):  # the stop may have overtaken the caller's last messages
            self._deliver(stage, transport.receive())
        stage.end_of_stream(last)
        for receiver, nodes in self._layout.plan.stages[self.name].sends.items():
            if receiver != COLLECTOR and receiver in self._layout.addresses:
                values = {node: to_plain(Any, last[node]) for node in nodes if node in last}
                transport.send({"to": receiver, "kind": "last", "sender": self.name, "values": values})

    def _deliver(self, stage: Stage, message: DataMessage | ControlMessage | None) -> None:
        if isinstance(message, dict) and message.get("kind") == "message":
            stage.deliver(message["node"], unpack(message["packed"]))

    def _blank(self, packet: Packet) -> Packet:
        return replace(packet, values={node.name: INTERRUPTED for node in self._nodes})


class RelayLoop(Loop):
    """A relay runs its operators on each packet that arrives, and sends on their answers."""

    def run(self, transport: Transport) -> None:
        inlet = Inlet(self._layout, self.name, resuming=self._resuming)
        outlet, last_frame = Outlet(self._layout, self.name, transport), None
        awaited = {"stop", *(self._layout.addresses.keys() & self._layout.plan.senders_to(self.name))}
        last: dict[str, Any] = {}
        with self._open() as stage:
            self.ready = True
            while awaited:
                message = transport.receive()
                if isinstance(message, DataMessage) and (packet := inlet.add(message)):
                    # A new process cannot know what the old one answered, and no frame may be answered twice.
                    if message.attempt == Attempt.REPEAT and (
                        self._resuming if last_frame is None else message.frame <= last_frame
                    ):
                        packet = self._blank(packet)
                    else:
                        stage.process(packet)
                        last_frame = message.frame
                    outlet.send(packet, inlet.epoch, message.attempt)
                    del packet  # frees its shared memory
                elif isinstance(message, dict) and message.get("kind") == "last":
                    awaited.discard(message["sender"])
                    for node, value in message["values"].items():
                        last[node] = from_plain(self._layout.nodes[node].signature.output, value)
                elif isinstance(message, dict) and message.get("kind") == "stop":
                    awaited = awaited - {"stop"} if "stop" in awaited else set()  # a second one ends the wait
                else:
                    self._deliver(stage, message)
            self._end_stream(stage, transport, last)


class SourceLoop(Loop):
    """The source's loop admits a frame for each credit, which the collector returns once every stage has finished one.

    So a slow stage holds back the source itself, where a file waits and a live source keeps only its newest frame.
    """

    _synchronizer: SourceSynchronizer | None = None
    _reading_since_s: float | None = None

    def interrupt(self) -> None:
        if self._synchronizer:
            self._synchronizer.interrupt()

    def busy(self) -> tuple[str, float]:
        since_s = self._reading_since_s
        return (self._nodes[0].name, perf_counter() - since_s) if since_s else super().busy()

    def run(self, transport: Transport) -> None:
        layout = self._layout
        sources = [
            node.stand_in(f"{__package__}.remote:SourceProxy", layout=layout, node=node.name)
            if proxy_of(node.name) in layout.plan.stages
            else node
            for node in self._nodes
            if node.is_source
        ]
        self._outlet = Outlet(layout, self.name, transport)
        self._in_flight: deque[Packet] = deque()
        self._packets: Iterator[Packet] | None = None
        self._revision, self._revised = Revision(), False
        self._epoch, self._attempt, ended = 0, Attempt.FIRST, False
        synchronizer = SourceSynchronizer(sources, layout.tolerance_s, realtime=layout.realtime)
        with synchronizer, self._open() as stage:
            self._synchronizer, self.ready = synchronizer, True
            window = layout.live_frames_in_flight if synchronizer.live else FILE_FRAMES_IN_FLIGHT
            while True:
                if self._packets and not ended and len(self._in_flight) < window and not transport.inbox.poll(0):
                    self._reading_since_s = None if synchronizer.live else perf_counter()
                    packet, self._reading_since_s = next(self._packets, None), None
                    ended = packet is None
                    if packet:
                        self._admit(packet, stage)
                elif isinstance(message := transport.receive(), dict):
                    if message.get("kind") == "stop":
                        self._end_stream(stage, transport, {})
                        return
                    self._deliver(stage, message)
                    self._handle(message, synchronizer)
                if ended and not self._in_flight:
                    transport.send({"to": COLLECTOR, "kind": "ended"})

    def _admit(self, packet: Packet, stage: Stage) -> None:
        if self._attempt == Attempt.GAP:
            packet = self._blank(packet)
        packet.revision, self._revised = self._revision if self._revised else None, False
        stage.process(packet)
        self._outlet.send(packet, self._epoch, self._attempt)
        self._in_flight.append(self._blank(packet))
        self._attempt = Attempt.FIRST

    def _handle(self, message: ControlMessage, synchronizer: SourceSynchronizer) -> None:
        if message.get("kind") in ("revise", "go"):
            revision = from_plain(Revision, unpack(message["revision"]))
            self._revision, self._revised = max(self._revision, revision, key=lambda each: each.number), True
        if message.get("kind") == "credit":
            while self._in_flight and self._in_flight[0].stamp.frame <= message["frame"]:
                self._in_flight.popleft()
        elif message.get("kind") == "go":
            self._attempt = Attempt.GAP if message["after"] or self._packets else Attempt.FIRST
            self._epoch = message["epoch"]
            after = message["after"] and Stamp(*message["after"])
            self._packets = self._packets or synchronizer.packets(after, self._outlet.allocate)
            for packet in self._in_flight:
                self._outlet.send(packet, self._epoch, Attempt.REPEAT)
