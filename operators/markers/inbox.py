from collections import deque
from contextlib import ExitStack
from pathlib import Path

import msgpack
import zmq

from ...pipeline import Operator, Stamp
from ...pipeline.codec import MALFORMED
from ...pipeline.publisher import answering, serving
from ...pipeline.sockets import Keys
from ..events.event import Event
from ..messages import Gaze
from .marker import Marker, read_marker


class Markers(Operator):
    """Takes markers on a ZeroMQ PULL socket, and puts them on the gaze clock.

    A message is UTF-8 text, or a msgpack map with `label` and, optionally, `unix_time`. The input `gaze` only
    keeps this node on the same host as the servers that pass their clients' markers to it.
    """

    address: str = "tcp://127.0.0.1:5579"
    """Where to listen. Any address but loopback needs `key`."""
    key: Path | None = None
    """This machine's `.key_secret` file."""

    def open(self) -> None:
        self._arrived: deque[Marker] = deque()
        with ExitStack() as stack:
            socket = stack.enter_context(serving(zmq.PULL, self.address, Keys.beside(self.key)))
            stack.enter_context(answering({socket: self._receive}))
            self._held = stack.pop_all()

    def process(self, stamp: Stamp, gaze: Gaze | None = None) -> list[Event]:
        events = []  # none is held back for a later frame, as this one may be the last
        while self._arrived:
            label, unix_time = self._arrived.popleft()
            after_s = 0 if stamp.unix_time is None else unix_time - stamp.unix_time
            events.append(Event("marker", stamp.t + after_s, label=label))
        return events

    def close(self) -> None:
        self._held.close()

    def _receive(self, parts: list[bytes]) -> None:
        if marker := _decode(parts[-1]):
            self._arrived.append(marker)


def _decode(message: bytes) -> Marker | None:
    try:
        if not b"\x80" <= message[:1] <= b"\x8f":  # a msgpack map starts so, and UTF-8 cannot
            return read_marker(message.decode())
        fields = msgpack.unpackb(message)
        return read_marker(fields["label"], fields.get("unix_time"))
    except MALFORMED:
        return read_marker(None)
