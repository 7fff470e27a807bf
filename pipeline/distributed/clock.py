"""Estimates how far another host's clocks are from ours, as NTP does."""

import time
from collections import deque
from typing import NamedTuple

SAMPLES_KEPT = 100


class Ping(NamedTuple):
    sent_s: float
    unix_time: float
    echo_s: float | None  # the `sent_s` of the last ping that the sender heard
    held_s: float  # how long ago it heard that


class Clock:
    def __init__(self) -> None:
        self._heard: tuple[float, float] | None = None
        self._samples: deque[tuple[float, float]] = deque(maxlen=SAMPLES_KEPT)
        self.offset_s: float | None = None  # add this to their `perf_counter` to get ours
        self.unix_offset_s = 0.0

    def ping(self) -> Ping:
        now_s = time.perf_counter()
        echo_s, heard_s = self._heard or (None, now_s)
        return Ping(now_s, time.time(), echo_s, now_s - heard_s)

    def hear(self, ping: Ping) -> None:
        now_s, unix_time = time.perf_counter(), time.time()
        self._heard = ping.sent_s, now_s
        if ping.echo_s is not None and (round_trip_s := now_s - ping.echo_s - ping.held_s) >= 0:
            self._samples.append((round_trip_s, now_s - round_trip_s / 2 - ping.sent_s))
            self.offset_s = min(self._samples)[1]  # the quickest exchange was the least delayed in either direction
            self.unix_offset_s = self.offset_s + (unix_time - now_s) - (ping.unix_time - ping.sent_s)
