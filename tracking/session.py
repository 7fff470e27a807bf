"""Tracks in the background while a script draws, and calibrates at the points that the script shows."""

import atexit
import logging
import math
import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import replace
from threading import Event as Signal
from threading import Thread
from typing import Any, Self, TypeVar

from ..calibration.accuracy import Accuracy
from ..calibration.live import then
from ..calibration.residuals import accuracy_of
from ..calibration.surfaces import for_surfaces, surfaces_in, with_surface
from ..operators.events.event import Event
from ..operators.markers.marker import MAX_AGE_S, MAX_LABEL_CHARACTERS, label_text
from ..operators.messages import Eyes, Surface
from ..operators.requests import LOOK_TIMEOUT_S, Request
from ..operators.sinks.row import GazePoint, gaze_point
from ..pipeline import InputError, RunError
from ..pipeline.clock import unix_now
from ..pipeline.codec import from_plain
from ..pipeline.errors import WAKE_S
from ..pipeline.packet import Packet
from .inputs import Input
from .outputs import Outputs
from .positioning import HeadView
from .requests import RequestHandler
from .tracker import PathLike, Tracker, check_gives_gaze

MAX_KEPT = 100_000  # points, and events, that have not been taken: about an hour's
STALE_S, FIRST_FRAME_S = 1.0, 2.0
T = TypeVar("T")
log = logging.getLogger("gazepipe")


class Session:
    """A session runs a graph from when it is made until it is closed. Use it in a `with` statement.

    `size_mm` and `size_px` are the screen's width and height. The other arguments are as for `Tracker` and `Outputs`.
    Points are fractions from the top left. A file plays at its own pace.
    """

    def __init__(
        self,
        graph: PathLike = "webcam",
        source: Input | None = None,
        profile: PathLike | None = None,
        *,
        size_mm: tuple[float, float] | None = None,
        size_px: tuple[int, int] | None = None,
        outputs: Outputs | None = None,
        settings: Mapping[str, Any] | None = None,
        placement: PathLike | None = None,
        host: str | None = None,
    ) -> None:
        self._tracker = tracker = Tracker(graph, profile, settings=settings, placement=placement, host=host)
        surface = _surface_of(size_mm, size_px)
        if surface and tracker.profile:
            known = {each.name: each for each in surfaces_in(tracker.graph, tracker.profile)}
            screen = known.get(surface.name) or next(iter(known.values()), surface)
            surface = replace(screen, size_mm=surface.size_mm, size_px=surface.size_px)
            tracker.profile = for_surfaces(tracker.profile, [surface], "this session")
        self._graph = (outputs or Outputs()).prepare(
            tracker, source, lambda graph: with_surface(graph, surface, "Session") if surface else graph, scripted=True
        )
        nodes = self._graph.nodes.values()
        check_gives_gaze(self._graph)
        if not tracker.leads(self._graph):
            raise InputError("A session must be on the host that has the graph's output. On this one, use `run`.")
        tracker.isolate(self._graph)
        if not (surface or surfaces_in(self._graph, tracker.profile)):
            log.warning("Assuming a 24-inch 1080p screen. Give the session size_mm and size_px.")
        self._surface = surface or next((each.name for each in surfaces_in(self._graph, tracker.profile)), "main")
        self._events_node = next(node.name for node in reversed(nodes) if node.signature.output == list[Event])
        self._eyes_node = next((node.name for node in nodes if node.signature.output is Eyes), None)
        self._handler = RequestHandler(self._graph, tracker.profile)
        self._handler.control.watch(self, [self._events_node])
        self._points, self._events = deque[GazePoint](maxlen=MAX_KEPT), deque[Event](maxlen=MAX_KEPT)
        self._newest = GazePoint(-1, 0.0, status="no_frame"), -math.inf  # and when it came
        self._eyes: tuple[object, float] = None, -math.inf
        self._head_asked_s, self._failure, self._told = -math.inf, list[BaseException](), False
        self._heard, self._ended = Signal(), Signal()
        Thread(target=self._track, name="gazepipe session", daemon=True).start()
        atexit.register(self.close)
        try:
            while not (self._handler.control.started.wait(WAKE_S / 4) or self._ended.is_set()):
                pass
            self._heard.wait(FIRST_FRAME_S)
            self._check()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def running(self) -> bool:
        """This is false once the source has ended, the run has failed or the session is closed."""
        return not self._ended.is_set()

    def latest(self) -> GazePoint:
        """Returns the newest point at once. If there has been no frame for a second, its status is `no_frame`."""
        self._check()
        point, arrived_s = self._newest
        if time.perf_counter() - arrived_s < STALE_S:
            return point
        return GazePoint(point.frame, point.t, status="no_frame", unix_time=point.unix_time)

    def take_points(self) -> list[GazePoint]:
        """Returns the points since the last call."""
        self._check()
        return [self._points.popleft() for _ in range(len(self._points))]

    def take_events(self) -> list[Event]:
        """Returns the events since the last call."""
        self._check()
        return [self._events.popleft() for _ in range(len(self._events))]

    def head(self) -> HeadView | None:
        """Returns where the head is and pictures of the eyes, or None if no face is seen.

        Pictures are fetched only while a script asks, so the first call waits for a frame.
        """
        self._check()
        if self._eyes_node is None:
            raise InputError("No node of this graph gives pictures of the eyes. Add `eye_crop`.")
        asked_s, self._head_asked_s = self._head_asked_s, time.perf_counter()
        self._handler.control.watch(HeadView, [self._eyes_node])
        if self._head_asked_s - asked_s > STALE_S:
            while self._eyes[1] < self._head_asked_s > time.perf_counter() - STALE_S and not self._ended.wait(0.005):
                pass
        eyes, arrived_s = self._eyes
        return HeadView.of(eyes) if isinstance(eyes, Eyes) and time.perf_counter() - arrived_s < STALE_S else None

    def mark(self, label: str, unix_time: float | None = None) -> None:
        """Stores a label with the gaze, at the time of this call or at an earlier reading of `time.time()`."""
        now = unix_now()
        self._check()
        if not (text := label_text(label)):
            raise InputError(f"A marker's label must be text of 1 to {MAX_LABEL_CHARACTERS} characters.")
        if unix_time is not None and not -1 < now - unix_time < MAX_AGE_S:
            raise InputError(f"The time {unix_time} is not within the last day. Give a reading of time.time().")
        if not self.running:
            log.warning("The run has ended, so the marker '%s' is not stored.", text)
        self._handler.store({"label": text, "unix_time": now if unix_time is None else float(unix_time)})

    def collect(self, x: float, y: float, *, timeout_s: float = LOOK_TIMEOUT_S) -> None:
        """Waits until the eyes have rested on a point that has been drawn, and keeps that look for `fit`."""
        self._await(self.start_collect(x, y, timeout_s=timeout_s))

    def fit(self) -> Accuracy:
        """Fits the looks, and returns the error on those left out in turn. From then on, points use the new fit."""
        return self._await(self.start_fit())

    def validate(self, x: float, y: float, *, timeout_s: float = LOOK_TIMEOUT_S) -> Accuracy:
        """Measures one look, and changes nothing."""
        return self._await(self.start_validate(x, y, timeout_s=timeout_s))

    def drift(self, x: float, y: float, *, timeout_s: float = LOOK_TIMEOUT_S) -> Accuracy:
        """Corrects the profile by one look, and returns that look's error before the correction."""
        return self._await(self.start_drift(x, y, timeout_s=timeout_s))

    def start_collect(self, x: float, y: float, *, timeout_s: float = LOOK_TIMEOUT_S) -> Future[None]:
        """Starts `collect`, and returns at once."""
        return self._start(do="collect", x=x, y=y, timeout_s=timeout_s)

    def start_fit(self) -> Future[Accuracy]:
        """Starts `fit`, and returns at once."""
        return self._start(do="fit")

    def start_validate(self, x: float, y: float, *, timeout_s: float = LOOK_TIMEOUT_S) -> Future[Accuracy]:
        """Starts `validate`, and returns at once."""
        return self._start(do="validate", x=x, y=y, timeout_s=timeout_s)

    def start_drift(self, x: float, y: float, *, timeout_s: float = LOOK_TIMEOUT_S) -> Future[Accuracy]:
        """Starts `drift`, and returns at once."""
        return self._start(do="drift", x=x, y=y, timeout_s=timeout_s)

    def clear(self) -> None:
        """Forgets the looks that were collected. The fit in use stays."""
        self._await(self._start(do="clear"))

    def save(self, profile: PathLike) -> None:
        """Writes the profile in use. A profile that was there is kept under a numbered name."""
        self._tracker.profile = self._handler.live.profile
        self._tracker.save(profile)

    def close(self) -> None:
        """Ends the run and closes its files. It raises the run's failure, if no other call has."""
        atexit.unregister(self.close)
        self._handler.control.stop()
        interruption = None
        while self.running:
            try:
                self._ended.wait(WAKE_S)
            except KeyboardInterrupt as error:  # the files come first
                interruption = error
        if interruption:
            raise interruption
        if not self._told:
            self._check()

    def _start(self, **fields: Any) -> Future[Any]:
        self._check()
        done = self._handler.submit(Request.of({"surface": self._surface, **fields}))
        return then(done, lambda outcome: outcome and accuracy_of(outcome))

    def _await(self, future: Future[T]) -> T:
        try:
            while True:
                with suppress(TimeoutError):  # short waits let Ctrl-C through
                    return future.result(WAKE_S)
        finally:
            future.cancel()
            self._check()

    def _check(self) -> None:
        if self._failure:
            self._told = True
            raise self._failure[0]

    def _track(self) -> None:
        try:
            with closing(self._tracker.packets(self._graph, realtime=True, handler=self._handler)) as packets:
                for packet in packets:
                    self._see(packet)
        except Exception as error:
            self._failure.append(error if isinstance(error, InputError) else RunError(str(error)))
        finally:
            self._handler.close()
            self._ended.set()
            self._heard.set()

    def _see(self, packet: Packet) -> None:
        now_s, point = time.perf_counter(), gaze_point(packet.values[self._graph.output], packet.stamp)
        self._newest = point, now_s
        self._points.append(point)
        if isinstance(events := packet.values.get(self._events_node), list):
            self._events += events
        if self._eyes_node in packet.values:
            self._eyes = packet.values[self._eyes_node], now_s
            if now_s - self._head_asked_s > STALE_S:
                self._handler.control.watch(HeadView, ())
        self._heard.set()


def _surface_of(size_mm: object, size_px: object) -> Surface | None:
    if size_mm is None and size_px is None:
        return None
    try:
        surface: Surface = from_plain(Surface, {"size_mm": size_mm, "size_px": size_px})
    except ValueError as error:
        raise InputError(
            "Give the screen's width and height as both size_mm and size_px, such as (531, 299) and (1920, 1080)."
        ) from error
    return surface
