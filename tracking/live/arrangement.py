"""Which camera feeds which source of a graph."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from ...pipeline import InputError
from ...pipeline.graph import Graph
from ..branches import with_cameras
from .camera_pool import PHONE


@dataclass(frozen=True)
class Arrangement:
    """An arrangement is a graph, the sources that it can have, and the key of the camera that each has been given."""

    graph: str
    sources: tuple[str, ...]
    needed: int  # a graph that joins any number of cameras makes do with two
    picks: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, graph: Graph, cameras: Iterable[str] = ()) -> "Arrangement":
        """Returns one with no picks. Its sources are `cameras`, if the graph can take others than its own."""
        own, cameras = _sources(graph), list(cameras)
        sources = own if set(cameras) <= set(own) else _sources(with_cameras(graph, cameras))
        return cls(name, sources, min(len(sources), len(_sources(with_cameras(graph, list(own[:2]))))))

    @property
    def is_enough(self) -> bool:
        return len(self.picks) >= self.needed

    def is_exchange_of(self, other: "Arrangement") -> bool:
        """Tells whether the same cameras feed the same sources, in whatever order."""
        mine, theirs = ((each.graph, set(each.picks), set(each.picks.values())) for each in (self, other))
        return mine == theirs

    def with_picks(self, picks: Mapping[str, str]) -> "Arrangement":
        if unknown := [source for source in picks if source not in self.sources]:
            raise InputError(f"The graph has no source '{unknown[0]}'. Its sources are {', '.join(self.sources)}.")
        if len(set(picks.values())) < len(picks):
            raise InputError("One camera cannot stand in two places. Pick another.")
        return replace(self, picks={source: picks[source] for source in self.sources if source in picks})

    def taking_over(self, picks: Mapping[str, str]) -> "Arrangement":
        """Returns it with another graph's cameras. Where not all fit, a phone stays, as it took the most setting up."""
        if picks.keys() <= set(self.sources):
            return self.with_picks(picks)
        keys = sorted(picks.values(), key=lambda key: key != PHONE and len(picks) > len(self.sources))
        return self.with_picks(dict(zip(self.sources, keys, strict=False)))

    def filled(self, keys: Iterable[str], count: int | None = None) -> "Arrangement":
        """Gives free cameras to the sources that have none, until `count` have one."""
        free = [key for key in keys if key not in self.picks.values()]
        free = free if count is None else free[: max(0, count - len(self.picks))]
        vacant = (source for source in self.sources if source not in self.picks)
        return self.with_picks(self.picks | dict(zip(vacant, free, strict=False)))

    def moved(self, key: str, source: str | None) -> "Arrangement":
        """Gives the camera to that source, or to none. A camera that was there takes its former place."""
        picks = {name: each for name, each in self.picks.items() if each != key}
        if source:
            picks |= {name: picks[source] for name in self.picks.keys() - picks.keys() if source in picks}
            picks[source] = key
        return self.with_picks(picks)


def _sources(graph: Graph) -> tuple[str, ...]:
    return tuple(node.name for node in graph.sources)
