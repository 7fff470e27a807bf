"""Keeps the pointer running for a person who could not start it again."""

import logging
import time
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from filelock import FileLock, Timeout

from ..calibration.profiles import config_folder, profile_path
from ..pipeline import InputError, RunError
from ..pipeline.graph import Graph
from .inputs import Input
from .outputs import Outputs
from .tracker import Tracker

RESTART_S = 3
log = logging.getLogger("gazepipe")


class Pointing:
    """A pointing is a run with the pointer. It calibrates by itself if the profile, a name or a path, is new."""

    def __init__(self, graph: str, source: Input | None, profile: str, settings: Mapping[str, Any]) -> None:
        self.profile = profile_path(profile).absolute()
        self._graph, self._source, self._settings = graph, source, settings

    def prepare(self) -> tuple[Tracker, Graph]:
        """Checks all that can be checked without a desktop or a camera."""
        tracker = Tracker(self._graph, self.profile, settings=self._settings, update_profile=True)

        def greeting(graph: Graph) -> Graph:
            procedure = "drift" if tracker.profile else "calibration"
            nodes = graph.using("pointer") if any(node.learns for node in graph.nodes.values()) else []
            return graph.with_nodes(*(node.with_parameter("start_with", procedure, "pointer") for node in nodes))

        return tracker, Outputs(pointer=True).prepare(tracker, self._source, greeting)

    def run(self) -> None:
        """Runs until the source ends. After a failure it starts again."""
        try:
            with FileLock(config_folder() / ".pointer.lock", blocking=False):
                while not self._run_once():
                    time.sleep(RESTART_S)
        except Timeout as error:
            raise InputError("The pointer is running already. Two would fight over the mouse.") from error

    def _run_once(self) -> bool:
        tracker, graph = self.prepare()
        try:
            with closing(tracker.packets(graph, realtime=True)) as packets:
                sum(1 for _ in packets)
        except RunError as error:
            log.warning("%s Starting again.", error)
            return False
        return True
