"""Lets frames into a graph: every one from a file, the newest from a live source."""

import math
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import dropwhile
from threading import Condition, Event, Thread
from typing import Any, cast

from .errors import NO_SOURCE, InputError
from .node import Node
from .operator import Capture, Missing, Operator, Source, Stamp
from .packet import Packet
from .stage import blaming, opened

READ_AHEAD_FRAMES = 3
STALLED_S = 0.3  # the other live sources no longer wait for one that has been silent this long
NO_FRAME = Missing("no_frame")


@dataclass(frozen=True, slots=True)
class Arrival:
    capture: Capture[Any]
    number: int
    span_s: tuple[float, float]


class Reader:
    """Reads one source on a thread of its own."""

    def __init__(self, node: Node, source: Source[Any], changed: Condition, *, realtime: bool) -> None:
        self.node, self.live = node, source.live or realtime
        self.waiting: deque[Arrival] = deque(maxlen=1 if self.live else None)
        self.ended, self.last_frame_s = False, time.perf_counter()
        self._source, self._changed, self._paced = source, changed, realtime and not source.live
        self._failure: Exception | None = None
        self._stop = Event()
        self._arrivals = self._read()
        self._thread = (
            Thread(target=self._fill, name=node.name, daemon=True) if source.read_ahead or self.live else None
        )

    def start(self) -> None:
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
        """Whether there is a frame or there never will be. Raises what the source raised, after its last frame."""
        if self._failure and not self.waiting:
            raise self._failure
        return bool(self.waiting) or self.ended

    def peek(self) -> Arrival | None:
        """Waits for a file's next frame."""
        if self._thread:
            self._changed.wait_for(self.settled)
        elif not self.waiting and (arrival := next(self._arrivals, None)):
            self.waiting.append(arrival)
        return self.waiting[0] if self.waiting else None

    def take(self) -> Arrival:
        self._changed.notify_all()
        return self.waiting.popleft()

    def _read(self) -> Iterator[Arrival]:
        with blaming(self.node, "to read"):
            started_s, epoch_s = time.perf_counter(), None
            for number, capture in enumerate(self._source.read()):
                span_s = started_s, time.perf_counter()
                if self._paced:
                    epoch_s = span_s[1] - capture.time_s if epoch_s is None else epoch_s
                    self._stop.wait(epoch_s + capture.time_s - span_s[1])
                    waited_s = time.perf_counter() - span_s[1]
                    span_s = span_s[0] + waited_s, span_s[1] + waited_s
                    capture = replace(capture, unix_time=time.time())  # noqa: PLW2901
                yield Arrival(capture, number, span_s)
                if self._stop.is_set():
                    return
                started_s = time.perf_counter()

    def _fill(self) -> None:
        try:
            for arrival in self._arrivals:
                with self._changed:
                    self.waiting.append(arrival)
                    if not isinstance(arrival.capture.value, Missing):
                        self.last_frame_s = time.perf_counter()
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: len(self.waiting) < READ_AHEAD_FRAMES or self._stop.is_set())
        except Exception as error:
            self._failure = error
        with self._changed:
            self.ended = True
            self._changed.notify_all()


class Admission(ExitStack):
    """Opens a graph's sources, joins them by time, and numbers the frames. The first source leads."""

    def __init__(
        self, sources: list[Node], tolerance_s: float, *, realtime: bool = False, stand_ins: Mapping[str, Operator] = {}
    ) -> None:
        super().__init__()
        if not sources:
            raise InputError(NO_SOURCE)
        self._tolerance_s, self._changed, self._interrupted = tolerance_s, Condition(), False
        self._readers: list[Reader] = []
        with ExitStack() as opening:
            for node in sources:
                source = cast("Source[Any]", opening.enter_context(opened(node, stand_ins.get(node.name))))
                self._readers.append(Reader(node, source, self._changed, realtime=realtime))
                opening.callback(self._readers[-1].stop)
            self.live = self._readers[0].live
            if any(reader.live != self.live for reader in self._readers):
                raise InputError(
                    "The graph mixes files with live sources. Use one kind, or play the files with --realtime."
                )
            self.push(opening.pop_all())

    def interrupt(self) -> None:
        """Ends `packets` early. Any thread may call this."""
        with self._changed:
            self._interrupted = True
            self._changed.notify_all()

    def packets(self, after: Stamp | None = None) -> Iterator[Packet]:
        """`after` is where an earlier process left off."""
        for reader in self._readers:
            reader.start()
        frame, t = (after.frame, after.t) if after else (-1, 0.0)
        numbers = {reader.node.name: -1 for reader in self._readers}
        zero_s = None
        while True:
            with self._changed:
                arrivals = self._newest() if self.live else self._next()
            if not arrivals or self._interrupted:
                return
            lead = next(iter(arrivals.values())).capture
            if zero_s is None or lead.time_s - zero_s < t:  # the first frame, or a clock that jumped back
                zero_s = lead.time_s - t
            t = max(t, lead.time_s - zero_s)
            dropped = min(arrival.number - numbers[name] - 1 for name, arrival in arrivals.items()) if self.live else 0
            frame += 1 + dropped
            values = dict.fromkeys(numbers, NO_FRAME) | {
                name: arrival.capture.value for name, arrival in arrivals.items()
            }
            numbers |= {name: arrival.number for name, arrival in arrivals.items()}
            spans_s = {name: arrival.span_s for name, arrival in arrivals.items()}
            entered_s = min(end_s for _, end_s in spans_s.values()) if self.live else time.perf_counter()
            yield Packet(Stamp(frame, t, lead.unix_time), values, entered_s, spans_s, dropped, self.live)

    def _next(self) -> dict[str, Arrival]:
        """The next frame of the first file that has one, and from each other the frame nearest to it in time."""
        if not (unfinished := list(dropwhile(lambda reader: reader.peek() is None, self._readers))):
            return {}
        leader, *others = unfinished
        arrivals = {leader.node.name: leader.take()}
        time_s = arrivals[leader.node.name].capture.time_s
        for reader in others:
            nearest_s = math.inf
            while (arrival := reader.peek()) and (lag_s := arrival.capture.time_s - time_s) <= self._tolerance_s:
                if lag_s >= nearest_s:
                    break
                reader.take()
                if abs(lag_s) <= self._tolerance_s:
                    arrivals[reader.node.name], nearest_s = arrival, abs(lag_s)
        return arrivals

    def _newest(self) -> dict[str, Arrival]:
        """Whichever sources have a frame within the tolerance of the newest, so that one that stalls stops nothing."""
        readers = self._readers

        def any_or_over() -> bool:
            over = all([reader.settled() for reader in readers])  # noqa: C419 - any of them may raise
            return over or self._interrupted or any(reader.waiting for reader in readers)

        self._changed.wait_for(any_or_over)
        awaited = [reader for reader in readers if time.perf_counter() - reader.last_frame_s < STALLED_S]
        self._changed.wait_for(lambda: all(reader.settled() for reader in awaited), self._tolerance_s)
        arrivals = {reader.node.name: reader.take() for reader in readers if reader.waiting}
        oldest_s = max((arrival.capture.time_s for arrival in arrivals.values()), default=0) - self._tolerance_s
        return {name: arrival for name, arrival in arrivals.items() if arrival.capture.time_s >= oldest_s}
