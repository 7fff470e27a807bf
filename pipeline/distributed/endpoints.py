"""The two ends of a stage: one joins arriving messages into packets, and the other sends packets on."""

import logging
from collections import defaultdict

from ..codec import MALFORMED
from ..errors import RunError
from ..operator import Stamp
from ..packet import Packet
from .arena import MAX_READERS, Arena
from .messages import Attempt, DataMessage, Packer, Unpacker, epoch_tag, pack_extras, unpack_extras
from .transport import Layout, Transport

log = logging.getLogger("gazepipe")


def _readers(layout: Layout, sender: str) -> list[str]:
    """Returns the stages that read the sender's shared memory."""
    local = [name for name in layout.plan.stages[sender].sends if name in layout.addresses]
    return local[:MAX_READERS] if sender in layout.arenas else []


class Inlet:
    """An inlet joins messages by frame. Each sender sends in order, so packets come out in order."""

    def __init__(self, layout: Layout, name: str, *, resuming: bool = False) -> None:
        self.epoch = 0
        self._unpackers: dict[str, Unpacker] = {}
        for sender in layout.plan.senders_to(name):
            kinds = {node: layout.nodes[node].signature.output for node in layout.plan.stages[sender].sends[name]}
            readers = _readers(layout, sender)
            shared = (Arena(layout.arenas[sender]), readers.index(name)) if name in readers else (None, 0)
            self._unpackers[sender] = Unpacker(kinds, *shared)
        # These senders' messages were meant for the process that this one replaces.
        self._stale = set(self._unpackers) if resuming else set()
        self._partial: dict[int, tuple[Packet, set[str]]] = {}

    def add(self, message: DataMessage) -> Packet | None:
        """Returns the frame's packet, once every sender's part has come."""
        try:
            unpacker = self._unpackers[message.sender]
            values, (revision, messages, watched) = unpacker.unpack(message), unpack_extras(message.extras)
        except MALFORMED as error:
            log.warning("Dropped a malformed message: %s", error)
            return None
        if message.sender in self._stale:
            if message.attempt == Attempt.FIRST:
                return None
            self._stale.remove(message.sender)
            if unpacker.arena:
                unpacker.arena.release_older(unpacker.reader, epoch_tag(message.epoch))
        if message.epoch < self.epoch:
            return None
        if message.epoch > self.epoch:
            self.epoch, self._partial = message.epoch, {}

        if message.frame not in self._partial:
            stamp = Stamp(message.frame, message.t, message.unix_time, message.live)
            self._partial[message.frame] = (
                Packet(stamp, {}, message.entered_s, {}, message.dropped),
                set(),
            )
        packet, senders = self._partial[message.frame]
        packet.values |= values
        packet.spans_s |= message.spans_s
        packet.sent_bytes |= message.sent_bytes
        packet.revision = packet.revision or revision
        packet.messages |= messages
        packet.watched |= watched
        senders.add(message.sender)
        return self._partial.pop(message.frame)[0] if len(senders) == len(self._unpackers) else None


class Outlet:
    """An outlet packs each value at most twice: once for shared memory, and once for sockets."""

    def __init__(self, layout: Layout, name: str, transport: Transport) -> None:
        self._name, self._transport, self._sends = name, transport, layout.plan.stages[name].sends
        self._kinds = {node: layout.nodes[node].signature.output for node in layout.plan.stages[name].nodes}
        self._watched: dict[str, Packer] = {}
        readers = _readers(layout, name)
        arena = Arena(layout.arenas[name]) if readers else None
        self.allocate = arena.allocate if arena else None  # what is made there is sent with no copy
        groups: dict[tuple[str, bool, bool], list[str]] = defaultdict(list)
        for receiver, nodes in self._sends.items():
            for node in nodes:
                groups[node, receiver in readers, receiver in layout.addresses].append(receiver)
        self._packers: list[tuple[str, Packer, list[str]]] = []
        for (node, shared, local), receivers in groups.items():
            kind = layout.nodes[node].signature.output
            if shared:
                packer = Packer(kind, arena, tuple(map(readers.index, receivers)))
            else:
                packer = Packer(kind, jpeg_quality=None if local else layout.jpeg_quality)
            self._packers.append((node, packer, receivers))

    def send(self, packet: Packet, epoch: int, attempt: int) -> None:
        values: dict[str, dict[str, bytes | str]] = {receiver: {} for receiver in self._sends}
        for node, packer, receivers in self._packers:
            packed, size_bytes = _packed(packer, packet, node, epoch)
            packet.sent_bytes[node] = packet.sent_bytes.get(node, 0) + size_bytes
            for receiver in receivers:
                values[receiver][node] = packed
        if packet.revision:
            self._watched = {
                node: Packer(kind) for node, kind in self._kinds.items() if node in packet.revision.watched
            }
        packet.watched |= {node: _packed(packer, packet, node, epoch)[0] for node, packer in self._watched.items()}
        stamp, extras = packet.stamp, pack_extras(packet)
        header = stamp.frame, stamp.t, stamp.unix_time, packet.entered_s, packet.spans_s, packet.dropped, stamp.live
        for receiver, packed_values in values.items():
            self._transport.send(
                DataMessage(receiver, self._name, epoch, attempt, *header, packet.sent_bytes, packed_values, extras)
            )


def _packed(packer: Packer, packet: Packet, node: str, epoch: int) -> tuple[bytes | str, int]:
    try:
        return packer.pack(packet.values[node], epoch)
    except MALFORMED as error:
        raise RunError(f"What node '{node}' gives cannot pass between processes: {error}.") from error
