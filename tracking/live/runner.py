"""Runs a graph on a thread. Pages read its newest packet when they are ready, so no page can hold it up."""

from collections import deque
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from threading import Event, Thread

from ...pipeline import InputError, Missing, RunError
from ...pipeline.graph import Graph
from ...pipeline.packet import Packet
from ...pipeline.runtime import local as runtime
from .shared_source import SharedSource, SharedSourceProxy

TIMED_FRAMES = 60
RETRY_S, RECOVERED_FRAMES = 2, 5
Observer = Callable[[Graph, Packet | None], object]  # a failure has no packet


class GraphRunner:
    """A runner reads `shared` in place of the graph's sources, and calls `see` on its thread after each frame.

    A graph that fails is run again, as the cause may pass. `failure` stands until it has answered some frames.
    """

    def __init__(self, graph: Graph, shared: Mapping[str, SharedSource], see: Observer) -> None:
        self._see = see
        self._ended, proxy = Event(), f"{SharedSourceProxy.__module__}:{SharedSourceProxy.__name__}"
        self.graph = graph.with_nodes(
            *(
                graph.nodes[name].stand_in(proxy, captures=camera.captures, ended=self._ended)
                for name, camera in shared.items()
            )
        )
        seen = {name: graph.upstream([name]) & shared.keys() for name in graph.nodes}
        self.branches = {source: [name for name in seen if seen[name] == {source}] for source in shared}
        self.packet: Packet | None = None
        self.by_source: dict[str, Packet] = {}  # the newest that each source had a part in
        self.timed: deque[Packet] = deque(maxlen=TIMED_FRAMES)  # without their values
        self.dropped, self.failure = 0, ""
        self._thread = Thread(target=self._work, name="graph", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._ended.set()
        self._thread.join()

    def _work(self) -> None:
        while not self._ended.is_set():
            try:
                self._run()
            except (InputError, RunError) as error:
                self.packet, self.by_source, self.failure = None, {}, str(error)
                self.timed.clear()
                self._see(self.graph, None)
            self._ended.wait(RETRY_S)

    def _run(self) -> None:
        answers = 0
        with closing(runtime.run(self.graph)) as packets:
            for packet in packets:
                self.packet, self.dropped = packet, self.dropped + packet.dropped
                self.by_source |= {source: packet for source in self.branches if source in packet.spans_s}
                self.timed.append(replace(packet, values={}))
                answers += not isinstance(packet.values[self.graph.output], Missing)
                self.failure = self.failure if answers < RECOVERED_FRAMES else ""
                self._see(self.graph, packet)
