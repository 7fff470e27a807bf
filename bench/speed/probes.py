"""Operators of known cost, for measuring the engine."""

import time
from collections.abc import Iterator

import numpy as np

from gazepipe.operators.geometry import Array
from gazepipe.pipeline import Capture, Operator, Source
from gazepipe.pipeline.buffers import new_buffer


class Bytes(Source[Array]):
    size_bytes: int = 100
    frames: int = 1000
    period_s: float = 0
    live: bool = False
    decoding: bool = False
    """Whether each payload is written anew into the engine's memory, as a decoder does."""

    def read(self) -> Iterator[Capture[Array]]:
        payload = np.ones(self.size_bytes, np.uint8)
        for _ in range(self.frames):
            if self.decoding:
                (payload := new_buffer(self.size_bytes)).fill(1)
            if self.period_s:
                time.sleep(self.period_s)
            yield Capture(payload, time.perf_counter())


class Burn(Operator):
    """Spins for a known time."""

    seconds: float = 0

    def process(self, payload: Array) -> int:
        until_s = time.perf_counter() + self.seconds
        while time.perf_counter() < until_s:
            pass
        return len(payload)


class Pass(Operator):
    def process(self, payload: Array) -> Array:
        return payload


class Stamped(Operator):
    """Takes the time as its last act, as the peers' senders do just before they send."""

    def process(self, payload: Array) -> tuple[float, Array]:
        return time.perf_counter(), payload


class Elapsed(Operator):
    def process(self, stamped: tuple[float, Array]) -> float:
        return time.perf_counter() - stamped[0]
