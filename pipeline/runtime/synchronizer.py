"""Joins a graph's sources by time into packets: every frame of a file, and the newest of a live source."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import dropwhile
from threading import Condition
from typing import Any, cast

from ..buffers import Allocator
from ..clock import Pacer
from ..errors import NO_SOURCE, InputError
from ..graph import Node
from ..operator import Missing, Source, Stamp
from ..packet import Packet
from .reader import Arrival, SourceReader, wait_until
from .stage import opened

STALLED_S = 0.3  # the other live sources no longer wait for one that has been silent this long
HISTORY_FRAMES = 24  # kept of each live source, if some are remote, to be joined with frames that come late
NO_FRAME = Missing("no_frame")


class SourceSynchronizer(ExitStack):
    """A synchronizer opens a graph's sources, joins them by time, and numbers the frames. The first source leads."""

    def __init__(self, sources: list[Node], tolerance_s: float, *, realtime: bool = False) -> None:
        super().__init__()
        if not sources:
            raise InputError(NO_SOURCE)
        self._tolerance_s, self._changed, self._interrupted = tolerance_s, Condition(), False
        self._readers: list[SourceReader] = []
        self._led_s = -math.inf
        pacer = Pacer() if realtime else None
        with ExitStack() as opening:
            for node in sources:
                source = cast("Source[Any]", opening.enter_context(opened(node)))
                self._readers.append(SourceReader(node, source, self._changed, pacer))
                opening.callback(self._readers[-1].stop)
            self.live = self._readers[0].live
            if any(reader.live != self.live for reader in self._readers):
                raise InputError(
                    "The graph mixes files with live sources. Use one kind, or play the files with --realtime."
                )
            if self.live and any(reader.remote for reader in self._readers):
                for reader in self._readers:
                    reader.waiting = deque(maxlen=HISTORY_FRAMES)
            self.push(opening.pop_all())

    def interrupt(self) -> None:
        """Ends `packets` early. Any thread may call this."""
        with self._changed:
            self._interrupted = True
            self._changed.notify_all()

    def packets(self, after: Stamp | None = None, allocate: Allocator | None = None) -> Iterator[Packet]:
        """Yields a packet for each frame. `after` is where an earlier process left off.

        The sources decode into what `allocate` gives, or else into a pool each.
        """
        for reader in self._readers:
            reader.start(allocate)
        frame, t = (after.frame, after.t) if after else (-1, 0.0)
        numbers = {reader.node.name: -1 for reader in self._readers}
        zero_s, last_s = None, dict[str, float]()
        while True:
            with self._changed:
                arrivals = self._newest() if self.live else self._next()
            if not arrivals or self._interrupted:
                return
            leader = next(iter(arrivals))
            lead = arrivals[leader].capture
            # One source may lag a little behind another. That is no jump of the clock, and must not add up.
            if zero_s is None or lead.time_s < last_s.get(leader, -math.inf) or lead.time_s - zero_s < t - STALLED_S:
                zero_s = lead.time_s - t
            last_s |= {name: arrival.capture.time_s for name, arrival in arrivals.items()}
            t = max(t, lead.time_s - zero_s)
            dropped = min(arrival.number - numbers[name] - 1 for name, arrival in arrivals.items()) if self.live else 0
            frame += 1 + dropped
            values = dict.fromkeys(numbers, NO_FRAME) | {
                name: arrival.capture.value for name, arrival in arrivals.items()
            }
            numbers = {reader.node.name: reader.taken for reader in self._readers}
            spans_s = {name: arrival.span_s for name, arrival in arrivals.items()}
            entered_s = min(end_s for _, end_s in spans_s.values()) if self.live else time.perf_counter()
            yield Packet(Stamp(frame, t, lead.unix_time, self.live), values, entered_s, spans_s, dropped)

    def _next(self) -> dict[str, Arrival]:
        """Takes the next frame of the first file that has one, and from each other the frame nearest in time."""
        if not (unfinished := list(dropwhile(lambda reader: reader.peek() is None, self._readers))):
            return {}
        leader, *others = unfinished
        arrivals = {leader.node.name: leader.take()}
        time_s = arrivals[leader.node.name].capture.time_s
        # A frame more than half a step ahead is left for the leader's next.
        reach_s, self._led_s = min(self._tolerance_s, abs(time_s - self._led_s) / 2), time_s
        for reader in others:
            nearest_s = math.inf
            while (arrival := reader.peek()) and (lag_s := arrival.capture.time_s - time_s) <= reach_s:
                if lag_s >= nearest_s:
                    break
                reader.take()
                if abs(lag_s) <= self._tolerance_s:
                    arrivals[reader.node.name], nearest_s = arrival, abs(lag_s)
        return arrivals

    def _newest(self) -> dict[str, Arrival]:
        """Takes each source's frame that is within the tolerance of the newest, so a stalled source stops nothing.

        The frames of a remote source come late, so the others go back to its moment.
        """
        readers = self._readers

        def any_or_over() -> bool:
            over = all([reader.settled() for reader in readers])  # noqa: C419 - any of them may raise
            return over or self._interrupted or any(reader.waiting for reader in readers)

        wait_until(self._changed, any_or_over)
        awaited = [reader for reader in readers if time.perf_counter() - reader.last_frame_s < STALLED_S]
        self._changed.wait_for(lambda: all(reader.settled() for reader in awaited), self._tolerance_s)
        self._changed.wait_for(lambda: all(reader.settled() for reader in awaited if reader.remote), STALLED_S)
        newest_s = {reader: reader.waiting[-1].capture.time_s for reader in readers if reader.waiting}
        now_s = max(newest_s.values(), default=0)
        moment_s = min((s for reader, s in newest_s.items() if reader.remote and s > now_s - STALLED_S), default=now_s)
        taken = {reader.node.name: reader.take_nearest(moment_s, self._tolerance_s) for reader in newest_s}
        return {name: arrival for name, arrival in taken.items() if arrival}
