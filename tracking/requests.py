"""Answers a run's requests to calibrate, from its operators or from a `Session`, and stores what comes of them."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from ..calibration.live import LiveCalibration, then
from ..calibration.online import OnlineCalibrator, without_state_inputs
from ..calibration.surfaces import surfaces_in
from ..formats.profile import Learned, Profile, ProfileFile
from ..formats.tables import profile_beside
from ..operators.events.event import Event
from ..operators.markers.caller import CallerEvents
from ..operators.messages import MONITOR, Surface, Target
from ..operators.requests import CalibrationError, Outcome, Point, Request, settle
from ..pipeline import InputError, RunError, StateUpdate
from ..pipeline.codec import to_plain
from ..pipeline.control import Control
from ..pipeline.errors import suggest
from ..pipeline.graph import Graph
from ..pipeline.packet import Packet

log = logging.getLogger("gazepipe")


class RequestHandler:
    """A handler serves one run of a prepared graph. A new profile holds for that run, and is saved beside its gaze.

    With `update`, each one also goes into that file.
    """

    def __init__(self, graph: Graph, profile: Profile | None, update: Path | None = None) -> None:
        import_module("scipy.stats")  # or the run would stall for it at the first look
        self.control = Control(graph)
        self.live = LiveCalibration(without_state_inputs(graph), profile and profile.encoded(), self.control)
        self._loggers, self._learners = (graph.of_kind(kind) for kind in (CallerEvents, OnlineCalibrator))
        self._file, self._t = ProfileFile(update) if update else None, 0.0
        table = next(iter(graph.using("csv", "jsonl", "parquet", "overlay")), None)
        self._table = Path(table.parameters["path"]) if table else None
        self._copy: ProfileFile | None = None
        self.control.watch(self, (node.name for node in self._learners))

    def submit(self, request: Request) -> Future[Outcome | None]:
        """Starts a step. Every refusal comes through the future."""
        asked = Future[Request]()
        settle(asked, request)
        return then(asked, self._start)

    def store(self, message: dict[str, object]) -> None:
        """Sends a marker or an event to the run's outputs."""
        for node in self._loggers:
            self.control.send(node.name, message)

    def see(self, packet: Packet) -> None:
        self._t = packet.stamp.t
        for node in self._learners:
            if isinstance(update := packet.values.get(node.name), StateUpdate):
                self._follow_clicks(update)
        self.live.see(packet)
        for name, messages in packet.messages.items():
            for number, fields in messages:
                self.submit(Request.of(fields)).add_done_callback(partial(self._reply, name, number))

    def close(self) -> None:
        self.live.close()

    def _start(self, request: Request) -> Future[Outcome | None] | None:
        if request.do == "clear":
            self.live.clear()
            return None
        if request.do == "fit":
            return then(self.live.fit(), lambda fit: self._stored("calibration", fit.outcome))
        target = Target(request.x or 0, request.y or 0, self._surface(request.surface))
        step: Callable[..., Future[Outcome | None]] = getattr(self.live, request.do)
        done = step(target, timeout_s=request.timeout_s, window_s=request.window_s)
        kind = "validation" if request.do == "validate" else request.do
        return then(done, lambda outcome: outcome and self._stored(kind, outcome))

    def _surface(self, given: str | Surface) -> Surface:
        if isinstance(given, Surface):
            return given
        if not (surfaces := {each.name: each for each in surfaces_in(self.live.graph, self.live.profile)}):
            return replace(MONITOR, name=given)
        if given not in surfaces:
            raise CalibrationError(f"There is no surface '{given}'. {suggest(given, surfaces)}")
        return surfaces[given]

    def _stored(self, kind: str, outcome: Outcome) -> Outcome:
        def event(kind: str, point: Point | None, error_mm: float | None, error_deg: float | None) -> None:
            (x, y), label = point or (None, None), None if error_mm is None else f"{error_mm:.1f} mm"
            self.store(Event(kind, self._t, 0.0, label, x, y, error_deg, outcome.surface.name).as_dict())

        if kind == "calibration":
            event(kind, None, outcome.mean_mm, outcome.mean_deg)
        for each in outcome.residuals:
            event("calibration_target" if kind == "calibration" else kind, each.target, each.error_mm, each.error_deg)
        if kind != "validation" and self.live.profile:
            self._save(self.live.profile)
        return outcome

    def _save(self, profile: Profile) -> None:
        if self._table and not self._copy:  # by now, an earlier run's has gone aside with its gaze
            self._copy = ProfileFile(profile_beside(self._table))
        for file in filter(None, (self._copy, None if self._learners else self._file)):
            try:
                file.update(profile)
            except (InputError, OSError) as error:  # the run goes on with the new fit
                log.warning("The calibration is in use, but was not saved. %s", error)
        for node in self._learners:  # which has the file
            self.control.send(node.name, {"profile": to_plain(Profile, profile), "save": bool(self._file)})

    def _follow_clicks(self, update: StateUpdate) -> None:
        """Notes what clicks have changed, so that drift is corrected from there."""
        nodes = {name: Learned(self.live.graph.nodes[name].op, state) for name, state in update.states.items()}
        if self.live.profile:
            self.live.profile = self.live.profile.corrected(nodes)

    def _reply(self, node: str, number: int, done: Future[Outcome | None]) -> None:
        error = done.exception()
        if error and not isinstance(error, InputError | RunError):
            log.error("A request to calibrate failed.", exc_info=error)
        outcome = None if error else to_plain(Outcome | None, done.result())
        self.control.send(node, (number, outcome, error and (str(error) or type(error).__name__)))
