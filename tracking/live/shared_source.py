"""Keeps a camera open by itself, so that previews, a recording and a graph that restarts can all share it."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import Any, cast

from reactivex import Subject

from ...operators.messages import Frame
from ...pipeline import Capture, InputError, RunError, Source
from ...pipeline.clock import Pacer, unix_now
from ...pipeline.graph import Node
from ...pipeline.runtime.stage import blaming, opened

RETRY_S, STALE_S, POLL_S = 1.0, 2.0, 0.1


class SharedSource:
    """A shared source is read on a thread, and opened again whenever it fails or ends. A file plays in a loop."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.source: Source[Frame] | None = None
        self.captures: Subject[Capture[Frame]] = Subject()  # its subscribers are called on the reading thread
        self._frame: Frame | None = None
        self._heard_s, self._failure, self._stop = time.perf_counter(), "", Event()
        self._thread = Thread(target=self._work, name=f"camera {node.op}", daemon=True)
        self._thread.start()

    @property
    def frame(self) -> Frame | None:
        """The frame is the newest, unless it is stale."""
        return self._frame if time.perf_counter() - self._heard_s < STALE_S else None

    @property
    def trouble(self) -> str:
        if self.frame:
            return ""
        waiting = "The camera has stopped sending pictures." if self._frame else "Waiting for the camera…"
        return self._failure or getattr(self.source, "trouble", "") or waiting

    def close(self) -> None:
        self._stop.set()
        if self.source:
            self.source.stopping = True
        self._thread.join(STALE_S)  # a stalled camera must not hold up the rest

    def _work(self) -> None:
        while not self._stop.is_set():
            try:
                with opened(self.node) as source, blaming(self.node, "to read"):
                    self.source, self._failure = cast("Source[Frame]", source), ""
                    self.source.stopping = self._stop.is_set()
                    self._pass_on(self.source.read() if self.source.live else self._paced(self.source.read()))
            except (InputError, RunError) as error:
                self._failure = str(error)
            self._stop.wait(RETRY_S)

    def _pass_on(self, captures: Iterator[Capture[Frame]]) -> None:
        for capture in captures:
            if self._stop.is_set():
                return
            if isinstance(capture.value, Frame):
                self._frame, self._heard_s = capture.value, time.perf_counter()
            self.captures.on_next(capture)

    def _paced(self, captures: Iterator[Capture[Frame]]) -> Iterator[Capture[Frame]]:
        pacer = Pacer()
        for capture in captures:
            self._stop.wait(pacer.delay_s(capture.time_s))
            yield replace(capture, time_s=pacer.due_s(capture.time_s), unix_time=unix_now())


class SharedSourceProxy(Source[Frame]):
    """A proxy stands in a graph for a shared source."""

    live = True

    captures: Any
    """An Observable of captures."""
    ended: Any
    """An Event that ends the graph's run."""

    def read(self) -> Iterator[Capture[Frame]]:
        queue: SimpleQueue[Capture[Frame]] = SimpleQueue()
        with self.captures.subscribe(queue.put):
            while not (self.ended.is_set() or self.stopping):
                with suppress(Empty):
                    yield queue.get(timeout=POLL_S)
