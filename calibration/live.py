"""The one procedure for a graph that is running: collect, fit, validate and correct drift."""

import math
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import cached_property
from threading import RLock, Thread, Timer
from typing import Any, TypeVar

from ..formats.profile import Profile
from ..operators.geometry import Array
from ..operators.messages import Gaze, Target
from ..operators.requests import LOOK_TIMEOUT_S, CalibrationError, Outcome, settle
from ..pipeline import InputError, Missing
from ..pipeline.control import Control
from ..pipeline.graph import Graph
from ..pipeline.packet import Packet
from .collection import Collection
from .drift import correct_drift
from .fit_process import Fit, FitProcess
from .fixation import FixationDetector, Sample, by_face, median_mm
from .live_participant import LiveParticipant
from .procedure import Calibration
from .residuals import outcome_of

HOLD_S, DRIFT_HOLD_S = 0.6, 1.5
FRESH_S = 3  # for this long after a look, the eyes are expected to jump from there to the next target
IDLE_S = 30  # after this long with no look, a calibration counts as abandoned
CHANGE_S = 2  # for a frame to bring a change back, unless the camera is silent
MAX_TARGETS, MAX_WINDOWS = 200, 8
Window = tuple[float, float]
T = TypeVar("T")
U = TypeVar("U")


class LiveCalibration:
    """A live calibration is fed every packet of a run through `see`. Any thread may ask it for a step, and none waits.

    It changes the run through `control`. Without one, the graph must come from `for_calibration`, and is left alone.
    """

    def __init__(self, graph: Graph, profile: Profile | None = None, control: Control | None = None) -> None:
        self.graph, self.profile, self._control = graph, profile, control
        self.collected: dict[Hashable, list[Sample]] = {}  # by target, or by whatever else they were gathered for
        self._lock, self._collections = RLock(), list[Collection]()
        self._changes: list[tuple[int, Future[None]]] = []
        self._process: FitProcess | None = None
        self._fitting: FitProcess | None = None
        self._measuring: int | None = None  # the revision from which frames are measured for a fit
        self._revision, self._t, self._active_t, self._ended = 0, 0.0, 0.0, False
        self._fixation: tuple[Target, dict[int, Array | None], float] | None = None  # the last: where, gazes, when
        self._participant = LiveParticipant(graph)

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration(self.graph)

    @property
    def progress(self) -> float:
        """This is the share of the look under way that has been held."""
        return max((each.progress for each in self._collections), default=0)

    def see(self, packet: Packet) -> None:
        with self._lock:
            self._t = packet.stamp.t
            if packet.revision:
                self._revision = packet.revision.number
                for _, change in [each for each in self._changes if each[0] <= self._revision]:
                    settle(change, None)
            answer = packet.values[self.graph.output]
            for each in self._collections.copy():
                if (each.revision or 0) <= self._revision:
                    sample = self.sample(packet, measured=each.revision is not None)
                    each.add(self._t, sample, answer.reason if isinstance(answer, Missing) else "ok")
                self._active_t = self._t
            if self._measuring is not None and self._t - self._active_t > IDLE_S:
                self._stop_measuring()

    def sample(self, packet: Packet, *, measured: bool = True) -> Sample | None:
        """Returns what a fit needs of the frame, or without `measured` only its gaze. None if it has neither."""
        gaze = answer if isinstance(answer := packet.values[self.graph.output], Gaze) else None
        if (face := self._participant.face_in(packet)) is None:
            return None
        if not measured:
            return Sample(Packet(packet.stamp, {}), gaze, face=face) if gaze else None
        if all(isinstance(packet.values[name], Missing) for name in self.calibration.measured):
            return None
        return Sample(self.calibration.trimmed(packet), gaze, face=face)

    def look(
        self,
        target: Target,
        *,
        measured: bool = True,
        hold_s: float = HOLD_S,
        timeout_s: float | None = LOOK_TIMEOUT_S,
        window_s: Window | None = None,
    ) -> Collection:
        """Starts to gather one look. There is only one target at a time, so a look that still waits for rest fails."""
        with self._lock:
            if self._ended:
                raise CalibrationError("The run has ended.")
            for each in [each for each in self._collections if each.detector]:
                each.fail("Another look began.")
            if len(self._collections) >= MAX_WINDOWS:
                raise CalibrationError(f"Only {MAX_WINDOWS} looks can be under way at once.")
            self._narrow(forced=False)
            revision = self._start_measuring() if measured else None
            if window_s:
                collection = Collection(target, window_s=window_s, revision=revision)
            else:
                collection = Collection(target, self._detector(target, hold_s), revision=revision)
            self._collections.append(collection)
            collection.done.add_done_callback(lambda _: self._forget(collection))
            if timeout_s is not None:
                self._unless_done(collection.done, timeout_s + sum(window_s or ()), collection.end)
            return collection

    def rest_at(self, target: Target, samples: list[Sample]) -> None:
        """Notes that the eyes were there during these samples, so that their jump to the next target can be seen."""
        self._fixation = target, {face: median_mm(own) for face, own in by_face(samples).items()}, samples[-1].t

    def collect(self, target: Target, **options: Any) -> Future[None]:
        """Gathers a look for the next fit, in place of any earlier one at that target."""
        if target not in self.collected and len(self.collected) >= MAX_TARGETS:
            raise CalibrationError(f"A calibration takes {MAX_TARGETS} targets at most. Fit or clear them.")
        return then(self.look(target, **options).done, lambda samples: self.collected.update({target: samples}))

    def clear(self) -> None:
        """Forgets the looks that were collected, and ends those that are under way."""
        with self._lock:
            for each in [each for each in self._collections if each.detector or each.revision is not None]:
                each.fail("The calibration was cleared.")
            self.collected, self._participant = {}, LiveParticipant(self.graph)
            self._stop_measuring()

    def fit(self, checks: Sequence[Sample] = ()) -> Future[Fit]:
        """Fits the looks that were collected, and puts the result in force unless it is refused."""

        def work(process: FitProcess, samples: list[Sample]) -> None:
            try:
                result: Fit | Exception = process.fit(self.graph, samples, self._participant.own(checks))
            except Exception as error:
                result = error
            with self._lock:
                self._fitting = None
                settle(fitted, result)
                self._stop_measuring()

        with self._lock:
            if self._ended or self._fitting:
                raise CalibrationError("The run has ended." if self._ended else "A fit is already under way.")
            self._fitting, self._process, fitted = self._process or FitProcess(), None, Future[Fit]()
            self._narrow(forced=True)
            samples = [sample for each in self.collected.values() for sample in each]
            Thread(target=work, args=(self._fitting, samples), name="fit", daemon=True).start()
        return then(fitted, lambda fit: then(self.use(fit.profile), lambda _: fit))

    def validate(self, target: Target, **options: Any) -> Future[Outcome]:
        """Measures one look, and changes nothing."""
        return then(self.look(target, measured=False, **options).done, lambda samples: _measure(target, samples)[0])

    def drift(self, target: Target, **options: Any) -> Future[Outcome]:
        """Moves the profile so that one look lands on its target. The outcome is that look's error before."""

        def correct(samples: list[Sample]) -> Future[Outcome]:
            assert self.profile
            outcome, gazes = _measure(target, samples)
            profile = correct_drift(self.profile, self.graph, target, gazes)
            self.collected = {}  # they are from before the camera or the screen moved
            return then(self.use(profile), lambda _: outcome)

        if self.profile is None:
            raise CalibrationError("There is no profile to correct. Calibrate first.")
        return then(self.look(target, measured=False, hold_s=DRIFT_HOLD_S, **options).done, correct)

    def use(self, profile: Profile) -> Future[None]:
        """Puts the profile in force. The future ends with the first frame that has been through it."""
        with self._lock:
            before = self.graph
            self.graph = profile.applied_to(_without_settings(before, self.profile))
            self.profile, self._fixation = profile, None
            change = Future[None]()
            if self._control is None or self._ended:
                settle(change, None)
                return change
            # A smoother after them starts afresh too, or it would blend the old fit's points with the new one's.
            answering = self.graph.upstream([self.graph.output]) - self.calibration.front.nodes.keys()
            nodes = [node for node in self.graph.nodes.values() if node.learns or node.name in answering]
            if self._measuring is None:  # or else they get their settings when that ends
                nodes += [n for n in self.graph.nodes.values() if n.parameters != before.nodes[n.name].parameters]
            self._changes.append(entry := (self._control.replace_nodes(nodes), change))
            change.add_done_callback(lambda _: self._changes.remove(entry))
            self._unless_done(change, CHANGE_S, lambda: settle(change, None))
            return change

    def close(self) -> None:
        with self._lock:
            self._ended = True
            for each in self._collections.copy():
                each.fail("The run has ended.")
            for _, change in self._changes.copy():
                settle(change, None)
            for process in filter(None, (self._process, self._fitting)):
                process.close()

    def _detector(self, target: Target, hold_s: float) -> Callable[[int], FixationDetector]:
        if not self._fixation or self._t - self._fixation[2] > FRESH_S:
            return lambda _: FixationDetector(None, 0, hold_s)
        before, before_mm, _ = self._fixation
        width_mm, height_mm = target.surface.size_mm
        step_mm = math.hypot((target.x - before.x) * width_mm, (target.y - before.y) * height_mm)
        return lambda face: FixationDetector(before_mm.get(face), step_mm, hold_s)

    def _narrow(self, *, forced: bool) -> None:
        """Keeps only the participant's looks, once it is clear who that is, and has the run follow that face alone."""
        if self._participant.choose([sample for each in self.collected.values() for sample in each], forced=forced):
            for samples in self.collected.values():
                samples[:] = self._participant.own(samples)  # in place, since a guide may still add to it
            if self._control and self._measuring is not None:
                self._measuring = None
                self._start_measuring()

    def _forget(self, collection: Collection) -> None:
        with self._lock:
            self._collections.remove(collection)
            self._fixation = None
            if fixation := [sample for sample in collection.samples if sample.target]:
                self.rest_at(collection.target, fixation)

    def _start_measuring(self) -> int:
        """Has the nodes before the learning ones drop their shortcuts, and returns the revision that does so."""
        self._process = self._process or FitProcess()
        if self._control and self._measuring is None:
            front = self._participant.followed_in(self.calibration.front)
            self._control.watch(self, self.calibration.kept)
            self._measuring = self._control.replace_nodes(n for n in front.nodes.values() if n.kind.while_calibrating)
        return self._measuring or 0

    def _stop_measuring(self) -> None:
        if self._control and self._measuring is not None and all(each.revision is None for each in self._collections):
            names = [node.name for node in self.calibration.front.nodes.values() if node.kind.while_calibrating]
            self._control.watch(self, ())
            self._control.replace_nodes(self.graph.nodes[name] for name in names)
            self._measuring = None

    def _unless_done(self, future: Future[Any], delay_s: float, action: Callable[[], None]) -> None:
        """Acts by the clock, since a silent camera gives no frames to count."""

        def act() -> None:
            with self._lock:
                action()

        timer = Timer(delay_s, act)
        timer.daemon = True
        timer.start()
        future.add_done_callback(lambda _: timer.cancel())


def _without_settings(graph: Graph, profile: Profile | None) -> Graph:
    """Takes out the parameters that came from the profile, such as its person's face, so that the next can set them."""
    settings = profile.settings if profile else {}
    for node in [node for node in graph.nodes.values() if node.name in settings]:
        own = {name: value for name, value in node.parameters.items() if settings[node.name].get(name, ...) != value}
        graph = graph.with_nodes(replace(node, parameters=own))
    return graph


def _measure(target: Target, samples: list[Sample]) -> tuple[Outcome, list[Gaze]]:
    gazes = [each.gaze for each in samples if each.target and each.gaze]
    gazes = [gaze for gaze in gazes if gaze.surface.name == target.surface.name]
    if not (outcome := outcome_of([(gaze, target) for gaze in gazes])):
        raise CalibrationError(f"The gaze was not on the surface '{target.surface.name}'.")
    return outcome, gazes


def then(first: Future[T], step: Callable[[T], Future[U] | U]) -> Future[U]:
    """Returns a future of the step's answer to the first one's result. Cancelling it cancels whichever is under way."""
    second = Future[U]()

    def pass_on(done: Future[Any], step: Callable[[Any], Any] = lambda result: result) -> None:
        try:
            answer = step(done.result())
        except InputError as error:
            answer = CalibrationError(str(error))
        except Exception as error:
            answer = error
        if isinstance(answer, Future):
            second.add_done_callback(lambda _: answer.cancel())
            answer.add_done_callback(pass_on)
        else:
            settle(second, answer)

    second.add_done_callback(lambda _: first.cancel())
    first.add_done_callback(lambda done: pass_on(done, step))
    return second
