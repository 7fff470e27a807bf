"""Reads a source on a thread, so that decoding overlaps with the operators' work."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from threading import Condition, Event, Thread
from typing import Any

from ..buffers import Allocator, BufferPool, allocator
from ..clock import Pacer, unix_now
from ..errors import WAKE_S
from ..graph import Node
from ..operator import Capture, Missing, Source
from .stage import blaming

READ_AHEAD_FRAMES = 3


@dataclass(frozen=True, slots=True)
class Arrival:
    """An arrival is a capture, its place in its source, and when reading it started and finished."""

    capture: Capture[Any]
    number: int
    span_s: tuple[float, float]


class SourceReader:
    """A reader keeps a few frames of a file in `waiting`, or the newest of a live source."""

    def __init__(self, node: Node, source: Source[Any], changed: Condition, pacer: Pacer | None) -> None:
        self.node, self.live, self.remote = node, source.live or bool(pacer), source.remote
        self.taken = -1  # the number of the last frame that was used or passed over
        self.waiting: deque[Arrival] = deque(maxlen=1 if self.live else None)
        self.ended, self.last_frame_s = False, time.perf_counter()
        self._source, self._changed, self._pacer = source, changed, None if source.live else pacer
        self._failure: Exception | None = None
        self._stop = Event()
        self._arrivals = self._read()
        self._thread = (
            Thread(target=self._fill, name=node.name, daemon=True) if source.read_ahead or self.live else None
        )

    def start(self, allocate: Allocator | None = None) -> None:
        """`allocate` serves the source's calls of `new_buffer`."""
        self._allocate = allocate or BufferPool().allocate
        if self._thread:
            self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._source.stopping = True
        with self._changed:
            self._changed.notify_all()
        if self._thread and self._thread.is_alive():
            self._thread.join(timeout=2)  # a stalled camera must not hold up the exit

    def settled(self) -> bool:
        """Returns whether there is a frame or never will be. After the last, it raises what the source raised."""
        if self._failure and not self.waiting:
            raise self._failure
        return bool(self.waiting) or self.ended

    def peek(self) -> Arrival | None:
        """Waits for a file's next frame."""
        if self._thread:
            wait_until(self._changed, self.settled)
        elif not self.waiting and (arrival := next(self._arrivals, None)):
            self.waiting.append(arrival)
        return self.waiting[0] if self.waiting else None

    def take(self) -> Arrival:
        self._changed.notify_all()
        self.taken = self.waiting[0].number
        return self.waiting.popleft()

    def take_nearest(self, time_s: float, tolerance_s: float) -> Arrival | None:
        """Takes the frame nearest to that time, drops those before it, and keeps those after."""
        nearest = min(reversed(self.waiting), key=lambda arrival: abs(arrival.capture.time_s - time_s))
        if nearest.capture.time_s > time_s + tolerance_s:
            return None
        while self.take() is not nearest:
            pass
        return nearest if nearest.capture.time_s >= time_s - tolerance_s else None

    def _read(self) -> Iterator[Arrival]:
        with blaming(self.node, "to read"):
            number, started_s = -1, time.perf_counter()
            for capture in self._source.read():
                number, span_s = number + 1 + capture.dropped, (started_s, time.perf_counter())
                if self._pacer:
                    self._stop.wait(self._pacer.delay_s(capture.time_s))
                    waited_s = time.perf_counter() - span_s[1]
                    span_s = span_s[0] + waited_s, span_s[1] + waited_s
                    capture = replace(capture, unix_time=unix_now())  # noqa: PLW2901
                yield Arrival(capture, number, span_s)
                if self._stop.is_set():
                    return
                started_s = time.perf_counter()

    def _fill(self) -> None:
        allocator.set(self._allocate)
        try:
            for arrival in self._arrivals:
                with self._changed:
                    self.waiting.append(arrival)
                    if not isinstance(arrival.capture.value, Missing):
                        self.last_frame_s = time.perf_counter()
                    self._changed.notify_all()
                    if not self.live:
                        self._changed.wait_for(lambda: len(self.waiting) < READ_AHEAD_FRAMES or self._stop.is_set())
        except Exception as error:
            self._failure = error
        with self._changed:
            self.ended = True
            self._changed.notify_all()


def wait_until(changed: Condition, condition: Callable[[], bool]) -> None:
    """Waits for the condition in short spells, so that Ctrl-C gets through."""
    while not changed.wait_for(condition, WAKE_S):
        pass
