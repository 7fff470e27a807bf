"""Follows another host's clocks, from the pings that hosts exchange."""

import time
from typing import NamedTuple

from ..clock import ClockOffset, unix_now


class Ping(NamedTuple):
    sent_s: float
    unix_time: float
    echo_s: float | None  # the `sent_s` of the last ping that the sender received
    held_s: float  # how long ago it received that


class PeerClock:
    """A peer's offsets are what to add to its `perf_counter` and its Unix time. They need one round trip."""

    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None  # when its last ping was sent, and received
        self._estimate = ClockOffset()
        self.offset_s: float | None = None
        self.unix_offset_s = 0.0

    def ping(self) -> Ping:
        now_s = time.perf_counter()
        echo_s, received_s = self._last or (None, now_s)
        return Ping(now_s, unix_now(), echo_s, now_s - received_s)

    def receive(self, ping: Ping) -> None:
        now_s, unix_time = time.perf_counter(), unix_now()
        self._last = ping.sent_s, now_s
        if ping.echo_s is not None and now_s - ping.echo_s >= ping.held_s:  # or else it echoes an earlier boot
            self._estimate.add_outbound(ping.echo_s, ping.sent_s - ping.held_s)
            self._estimate.add_inbound(ping.sent_s, now_s)
            self.offset_s = self._estimate.offset_s
            self.unix_offset_s = self.offset_s + (unix_time - now_s) - (ping.unix_time - ping.sent_s)
