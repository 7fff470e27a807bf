"""Decides which graph, cameras and profile go together, and remembers that. It opens and runs nothing."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ... import graphs
from ...calibration.online import with_clicks
from ...calibration.patterns import Point
from ...calibration.profiles import load_for, named_path, profile_path, saved_name, saved_names
from ...formats.profile import ProfileFile
from ...pipeline import InputError
from ...pipeline.graph import Graph
from ...pipeline.yaml_file import read_yaml
from ..branches import with_cameras
from ..tracker import Tracker, load_graph
from .arrangement import Arrangement
from .camera_pool import PHONE, CameraPool
from .options import Options
from .preferences import Preferences, Setup

log = logging.getLogger("gazepipe")


class Plan(NamedTuple):
    """A plan is what to run: a graph on its cameras, with the profile in that file."""

    arrangement: Arrangement
    tracker: Tracker
    profile_file: ProfileFile | None = None

    @property
    def profile_path(self) -> Path | None:
        return self.profile_file.path if self.profile_file else None


class Planner:
    """A planner puts a profile to use unasked only with the graph and the cameras that it was made with."""

    def __init__(self, options: Options, cameras: CameraPool) -> None:
        self._options, self._cameras = options, cameras
        self.preferences, self.graphs = Preferences.load(), shipped_graphs()
        self.faces: dict[str, Point] = {}  # where the person has clicked on a face, by the key of the camera
        if options.graph:
            self.graphs.setdefault(options.graph, "Your own graph.")

    def first(self) -> Plan:
        """Returns what the command line asks for, and for the rest what was used last."""
        options, cameras = self._options, self._cameras
        path = profile_path(options.profile) if options.profile else self._last_profile()
        setup = self.setup_of(path) or Setup()
        graph = options.graph or (setup.graph if setup.graph in self.graphs else Setup().graph)
        if options.inputs:
            names = self._vacant(graph).sources[:1] if isinstance(options.inputs, str) else [*options.inputs]
            arrangement = self._vacant(graph, names).with_picks(dict(zip(names, cameras.asked, strict=True)))
            arrangement = arrangement.filled(cameras.present, arrangement.needed)
        else:
            arrangement = self._arranged(graph, cameras.keys_of(setup.cameras))
        if path and options.profile:
            return self._fitting(path, arrangement, () if options.graph else self.graphs)
        if (plan := self.for_arrangement(arrangement)).profile_file or options.inputs:
            return plan
        present = {source: key for source, key in arrangement.picks.items() if key in cameras.present}
        return self.uncalibrated(arrangement.with_picks(present).filled(cameras.present))

    def uncalibrated(self, arrangement: Arrangement) -> Plan:
        return Plan(arrangement, self._tracker(arrangement))

    def for_arrangement(self, arrangement: Arrangement) -> Plan:
        """The last profile is in the plan if this is its own set-up."""
        if (path := self._last_profile()) and self.is_own(path, arrangement):
            with suppress(InputError):
                return self._fitting(path, arrangement)
        return self.uncalibrated(arrangement)

    def for_profile(self, path: Path, present: Arrangement) -> Plan:
        """The plan has the profile's own graph and cameras if they are offered, and otherwise the present ones."""
        self.preferences = Preferences.load()
        if (setup := self.setup_of(path)) and setup.graph in self.graphs:
            if PHONE in setup.cameras.values() and PHONE not in self._cameras.offers:
                raise InputError(f"{path.stem} was made with a phone as the camera. Choose Use a phone first.")
            picks = self._cameras.keys_of(setup.cameras)
            present = self._arranged(
                setup.graph, picks if picks and len(picks) == len(setup.cameras) else present.picks
            )
        return self._fitting(path, present, self.graphs)

    def with_graph(self, graph: str, present: Arrangement) -> Arrangement:
        return self._vacant(graph).taking_over(present.picks).filled(self._cameras.present)

    def again(self, plan: Plan) -> Plan:
        """Returns the same plan, with the profile as it is now, and the faces that are chosen now."""
        path = plan.profile_path
        return self._fitting(path, plan.arrangement, self.graphs) if path else self.uncalibrated(plan.arrangement)

    def listening(self, graph: Graph) -> Graph:
        return with_clicks(graph) if self._options.clicks else graph

    def setup_of(self, path: Path | None) -> Setup | None:
        return self.preferences.setups.get((path and saved_name(path)) or "")

    def is_own(self, path: Path, arrangement: Arrangement) -> bool:
        if not (setup := self.setup_of(path)) or (setup.graph in self.graphs and setup.graph != arrangement.graph):
            return False
        picks = self._cameras.keys_of(setup.cameras)
        return arrangement.is_enough and len(picks) == len(setup.cameras) and picks == arrangement.picks

    def remember(self, plan: Plan, *, made_here: bool = False) -> None:
        """Notes the plan's profile as the last one used, and how its own cameras are known now."""
        if not ((path := plan.profile_path) and (name := saved_name(path))):
            return
        cameras = {source: self._cameras.offers[key].identity for source, key in plan.arrangement.picks.items()}
        own = made_here or self.is_own(path, plan.arrangement)
        setups = {name: Setup(graph=plan.arrangement.graph, cameras=cameras)} if own else {}

        def change(preferences: Preferences) -> None:
            preferences.profile, preferences.setups = name, preferences.setups | setups

        self.update_preferences(change)

    def update_preferences(self, change: Callable[[Preferences], None]) -> None:
        change(self.preferences)
        try:
            with Preferences.editing() as preferences:
                change(preferences)
            self.preferences = preferences
        except (InputError, OSError) as error:  # the profile is safe, and the rest can be chosen again
            log.warning("The studio's settings were not saved. %s", error)

    def _last_profile(self) -> Path | None:
        name = self.preferences.profile
        return named_path(name) if name and name in saved_names() and not self._options.destination else None

    def _fitting(self, path: Path, arrangement: Arrangement, others: Iterable[str] = ()) -> Plan:
        """Goes on to the other graphs if the profile does not fit, since one from a recording has no set-up."""
        errors, file = [], ProfileFile(path)
        for graph in dict.fromkeys([arrangement.graph, *others]):
            try:
                each = arrangement if graph == arrangement.graph else self.with_graph(graph, arrangement)
                return Plan(each, self._tracker(each, path), file)
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def _arranged(self, graph: str, picks: Mapping[str, str]) -> Arrangement:
        arrangement = self._vacant(graph, picks).taking_over(picks)
        return arrangement if arrangement.is_enough else arrangement.filled(self._cameras.present)

    def _vacant(self, graph: str, cameras: Iterable[str] = ()) -> Arrangement:
        return Arrangement.of(graph, load_graph(graph, self._options.settings_for(graph)), cameras)

    def _tracker(self, arrangement: Arrangement, profile: Path | None = None) -> Tracker:
        tracker = Tracker(arrangement.graph, settings=self._options.settings_for(arrangement.graph))
        sources = arrangement.picks if arrangement.is_enough else arrangement.sources
        tracker.graph = with_cameras(tracker.graph, list(sources))
        for node in tracker.graph.using("face"):
            cameras = (arrangement.picks.get(name, "") for name in tracker.graph.upstream([node.name]))
            if point := next((self.faces[key] for key in cameras if key in self.faces), None):
                tracker.graph = tracker.graph.with_nodes(node.with_parameter("region", [*point, *point], "the click"))
        tracker.profile = load_for(tracker.graph, profile) if profile else None
        tracker.prepare(edit=self.listening)
        return tracker


def shipped_graphs() -> dict[str, str]:
    """Returns each one's opening comment, by its name. Subgraphs are left out."""
    paths = sorted(graphs.FOLDER.glob("*.yaml"), key=lambda path: (path.stem != Setup().graph, path.stem))
    return {
        path.stem: path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ").replace("`", "")
        for path in paths
        if "inputs" not in read_yaml(path)
    }
