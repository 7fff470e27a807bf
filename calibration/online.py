"""Learns from clicks during a run. The nodes that do so can be added to any graph that learns."""

import logging
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from ..formats.profile import Profile, ProfileFile
from ..operators.messages import MONITOR, Click, Surface
from ..pipeline import InputError, Missing, Operator, Stamp, StateUpdate
from ..pipeline.codec import from_plain
from ..pipeline.graph import Graph, Node
from ..pipeline.graph.signature import STATE_PORT
from ..pipeline.packet import Packet
from .clicks import LINGER_S, ClickLearner, Example, examples_at
from .procedure import Calibration
from .profiles import load_for
from .surfaces import surfaces_in

FILTER_NAME, CALIBRATOR_NAME = "clicks", "calibrator"  # unless the graph has taken them
MEASURED = "measured:"  # before a node's name, so that no name can clash with an argument of `process`
CLICK_SOURCES = "mouse", "click_log"
HISTORY_S = 2
log = logging.getLogger("gazepipe.clicks")


class OnlineCalibrator(Operator):
    """Fits a copy of the learning nodes to clicks, and sends each better fit downstream to the originals.

    A live run goes on during a fit. A file waits for it, so that results do not depend on timing.
    """

    nodes: list[Node]
    """The graph to calibrate, with its output last."""
    surface: Surface
    profile: Path | None = None
    """Read at the start if it is there, and replaced by each better fit."""
    clicks_per_fit: PositiveInt = 20

    def open(self) -> None:
        graph = Graph(self.nodes, self.nodes[-1].name)
        self._file = self.profile and ProfileFile(self.profile)
        profile = load_for(graph, self.profile) if self.profile and self.profile.exists() else None
        self._calibration = Calibration(graph)
        self._learner, self._executor = ClickLearner(self._calibration, profile), ThreadPoolExecutor(1)
        self._fit: Future[StateUpdate | None] | None = None
        self._history: deque[Packet] = deque()
        self._lingering: deque[Click] = deque()  # whose last frames are yet to come
        self._examples: list[Example] = []
        self._used = self._unseen = 0  # clicks, with and without the eyes in view

    def process(self, clicks: list[Click], stamp: Stamp, **measured: Any | Missing) -> StateUpdate | None:
        self._history.append(Packet(stamp, {port.removeprefix(MEASURED): value for port, value in measured.items()}))
        self._lingering += clicks
        while self._lingering and stamp.t >= (click := self._lingering[0]).t + click.duration_s + LINGER_S:
            self._gather(self._lingering.popleft())
        while self._history[0].stamp.t < stamp.t - HISTORY_S:
            self._history.popleft()
        if self._fit is None and len(self._examples) >= self.clicks_per_fit:
            self._fit, self._examples = self._executor.submit(self._learn, self._examples), []
        if self._fit is None or (stamp.live and not self._fit.done()):
            return None
        finished, self._fit = self._fit, None
        return finished.result()

    def receive(self, message: Any) -> None:
        """Starts again from a `profile` that was calibrated during the run. Without `save`, the file is left alone."""
        if self._fit:
            self._fit.result()
        profile, self._fit, self._examples = from_plain(Profile, message["profile"]), None, []
        self._learner = ClickLearner(self._calibration, profile)
        self._file = self._file if message["save"] else None
        self._save(profile)

    def close(self) -> None:
        self._executor.shutdown()
        if self._fit:
            self._fit.result()
        for click in self._lingering:
            self._gather(click)
        if self._examples:
            self._learn(self._examples)
        elif self._unseen and not self._used:
            self._report("The profile is unchanged.")

    def _gather(self, click: Click) -> None:
        examples = examples_at([click], self._history, self.surface)
        values = (value for each in examples for frame in each.frames for value in frame.values.values())
        if all(isinstance(value, Missing) for value in values):
            self._unseen += 1
        else:
            self._examples += examples

    def _learn(self, examples: list[Example]) -> StateUpdate | None:
        improved, self._used = self._learner.update(examples), self._used + len(examples)
        self._report("They have improved the profile." if improved else "They give no better profile so far.")
        if not (improved and (profile := self._learner.profile)):
            return None
        self._save(profile)
        return StateUpdate({name: learned.state for name, learned in profile.nodes.items()})

    def _report(self, outcome: str) -> None:
        unseen = f" During {self._unseen} more, the eyes were not seen." * bool(self._unseen)
        log.warning("Clicks used: %d. %s%s", self._used, outcome, unseen)

    def _save(self, profile: Profile) -> None:
        try:
            if self._file:
                self._file.update(profile)
        except InputError as error:  # the run goes on with the better fit
            log.warning(str(error))


def with_clicks(graph: Graph, click_log: Path | None = None) -> Graph:
    """Adds the mouse and the click filter, where the graph has none of its own. A log takes the mouse's place."""
    if click_log and not click_log.exists():
        raise InputError(f"{click_log.parent} has no {click_log.name} to learn from. Add it, or leave clicks out.")
    if not graph.using("click_filter"):
        graph = graph if graph.using(*CLICK_SOURCES) else graph.with_added(Node("mouse", "mouse"))
        graph = graph.with_added(Node(FILTER_NAME, "click_filter", {"clicks": graph.using(*CLICK_SOURCES)[-1].name}))
    mice = graph.using("mouse") if click_log else []
    return graph.with_nodes(*(replace(node, op="click_log", parameters={"path": click_log}) for node in mice))


def click_filter(graph: Graph) -> Node:
    """Returns the node that gives the clicks to learn from, in a graph from `with_clicks`."""
    return graph.using("click_filter")[-1]


def with_online_calibrator(graph: Graph, profile: Profile | None, path: Path | None) -> Graph:
    """Adds an `OnlineCalibrator` to a graph from `with_clicks`, and feeds the learning nodes from it."""
    nodes = list(graph.up_to(graph.output).nodes.values())
    surface = next(iter(surfaces_in(graph, profile)), MONITOR)
    calibrator = Node(
        graph.free_name(CALIBRATOR_NAME),
        f"{__name__}:{OnlineCalibrator.__name__}",
        {"clicks": click_filter(graph).name} | {MEASURED + name: name for name in Calibration(graph).measured},
        {"nodes": nodes, "surface": surface, "profile": path},
    )
    learners = (replace(node, inputs=node.inputs | {STATE_PORT: calibrator.name}) for node in nodes if node.learns)
    return graph.with_nodes(calibrator, *learners)


def without_state_inputs(graph: Graph) -> Graph:
    """Cuts the learning nodes off from an `OnlineCalibrator`, which is no part of what they measure."""
    nodes = graph.nodes.values()
    return graph.with_nodes(
        *(
            replace(node, inputs={port: name for port, name in node.inputs.items() if port != STATE_PORT})
            for node in nodes
        )
    )
