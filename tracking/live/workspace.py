"""The studio's state: which graph runs on which cameras, with whose profile. It knows nothing of the web."""

import asyncio
import logging
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, ParamSpec, TypeVar

from platformdirs import user_data_path

from ...calibration.online import with_online_calibrator
from ...calibration.patterns import Point
from ...calibration.procedure import for_calibration
from ...calibration.profiles import check_replaceable, named_path, saved_name
from ...calibration.surfaces import for_surfaces, surfaces_in
from ...formats.profile import Profile, ProfileFile
from ...operators.desktop import open_desktop
from ...operators.messages import Surface
from ...pipeline import InputError
from ...pipeline.files import aside_of
from ...pipeline.graph import Graph
from ...pipeline.packet import Packet
from ..tracker import Tracker, from_anywhere
from . import saved_profiles
from .arrangement import Arrangement
from .camera_pool import PHONE, CameraPool
from .options import Options
from .planner import Plan, Planner
from .preferences import Preferences
from .recorder import Recorder, Replay
from .runner import GraphRunner
from .shared_source import SharedSource

Task = Literal["setup", "calibrate", "drift", "watch"]
P = ParamSpec("P")
T = TypeVar("T")
log = logging.getLogger("gazepipe")


@dataclass(frozen=True)
class Notice:
    number: int
    text: str
    bad: bool
    undo: str | None  # the profile to restore, if that would undo what it tells of


class Workspace:
    """A workspace holds the cameras, the graph that runs on them, and the profile in use.

    Changes are slow, as they open cameras and models, so async code makes them through `change`. Any thread may read.
    """

    def __init__(self, options: Options) -> None:
        self.options, self.profiles = options, saved_profiles.list_profiles()
        self.wake: Callable[[], object] = lambda: None  # called on the graph's thread after each frame
        self.runner: GraphRunner | None = None
        self.notice: Notice | None = None
        self.revision = 0  # counts changes to what the set-up shows
        self.recorder = Recorder(options.recordings or user_data_path("gazepipe", appauthor=False) / "recordings")
        self._previewing, self._changes = False, ThreadPoolExecutor(1, "changes")
        if options.clicks:
            open_desktop(None)  # to refuse now, if the mouse cannot be heard
        inputs = options.inputs or {}
        self.cameras = CameraPool([inputs] if isinstance(inputs, str) else [*inputs.values()])
        self.planner = Planner(options, self.cameras)
        self.plan = self.planner.first()
        self.planner.remember(self.plan)
        self.task: Task = "watch" if self.profile_name else "setup"
        if options.destination:
            check_replaceable(options.destination)
            self.task = "calibrate"
        elif options.drift and self.profile_name:
            self.task = "drift"
        elif options.drift:
            raise InputError("There is no profile to correct for drift. Calibrate first, or name one with --profile.")

    @property
    def arrangement(self) -> Arrangement:
        return self.plan.arrangement

    @property
    def tracker(self) -> Tracker:
        return self.plan.tracker

    @property
    def profile_name(self) -> str | None:
        return (saved_name(path) or path.name) if (path := self.plan.profile_path) else None

    @property
    def shared(self) -> dict[str, SharedSource]:
        """These are the open cameras that the graph reads, by source."""
        shared = self.cameras.shared
        return {source: shared[key] for source, key in self.arrangement.picks.items() if key in shared}

    @property
    def trouble(self) -> str:
        """This says why the graph gets no pictures at all."""
        arrangement, present = self.arrangement, self.cameras.present
        if not (arrangement.picks or present):
            return "No camera was found. Plug one in, or use a phone."
        if not arrangement.is_enough:
            fix = "Pick more" if len(present) >= arrangement.needed else "Plug more in"
            return f"This graph needs {arrangement.needed} cameras. {fix}, or choose another graph."
        troubles = [camera.trouble for camera in self.shared.values()]
        return troubles[0] if troubles and all(troubles) else ""

    async def change(self, work: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
        """Runs one change after another, and each to its end even if whoever asked for it has gone."""
        return await asyncio.shield(asyncio.wrap_future(self._changes.submit(work, *arguments, **keywords)))

    def tell(self, text: str, *, bad: bool = False, undoable: Path | None = None) -> None:
        if text:
            number = self.notice.number + 1 if self.notice else 0
            self.notice = Notice(number, text, bad, saved_name(undoable) if undoable else None)
            log.warning(text)

    def choose_graph(self, graph: str) -> None:
        if graph not in self.planner.graphs:
            raise InputError("There is no such graph. Reload the page.")
        if graph != self.arrangement.graph:
            self._rearrange(self.planner.with_graph(graph, self.arrangement))

    def pick(self, key: str, source: str | None) -> None:
        """Gives the camera to that source, or puts it out of use."""
        if key not in self.cameras.offers:
            raise InputError("There is no such camera. Reload the page.")
        self._rearrange(self.arrangement.moved(key, source))

    def choose_face(self, key: str, point: Point | None) -> None:
        """Follows the face at that point of the picture, until a profile says whose to follow. None takes any."""
        others = {camera: each for camera, each in self.planner.faces.items() if camera != key}
        self.planner.faces = others | ({key: point} if point and key in self.cameras.offers else {})
        self._switch(self.planner.again(self.plan))

    def add_phone(self) -> None:
        filled = self.arrangement.filled([self.cameras.add(PHONE)])
        self._rearrange(filled if PHONE in filled.picks.values() else filled.moved(PHONE, filled.sources[0]))

    def preview(self, wanted: bool) -> None:
        """Cameras that are not in use are open only while a page shows them."""
        self._previewing = wanted
        self._open_cameras()

    def look_around(self) -> None:
        """Notices cameras that have come or gone, and what other programs have done to the profiles."""
        before, arrived = self.cameras.offers, self.cameras.scan()
        if self.cameras.offers != before:
            self._follow_cameras(arrived)
        self._follow_profiles()

    def use_profile(self, name: str) -> None:
        self.planner.faces = {}
        self._load(path := named_path(name))
        if self.planner.setup_of(path) and not self.planner.is_own(path, self.arrangement):
            self.tell(f"{name} was made with another camera. If its points are off, calibrate again.")

    def rename_profile(self, old: str, new: str) -> None:
        self.refresh_profile()
        saved_profiles.rename_profile(old, new)
        if self.plan.profile_path == named_path(old):
            self.plan = self.plan._replace(profile_file=ProfileFile(named_path(new)))
        self._follow_profiles()

    def delete_profile(self, name: str) -> None:
        saved_profiles.delete_profile(name)
        self._follow_profiles()
        self.tell(f"Deleted {name}.", undoable=named_path(name))

    def restore_profile(self, name: str) -> None:
        saved_profiles.restore_profile(name)
        self._follow_profiles()
        self.tell(f"Restored {name}.")

    def refresh_profile(self) -> None:
        """Follows a change to the file of the profile in use, and to its set-up if that has changed with it."""
        setup = self.planner.setup_of(self.plan.profile_path)
        self.planner.preferences = Preferences.load()
        if not ((file := self.plan.profile_file) and file.has_changed):
            return
        try:
            if self.planner.setup_of(file.path) == setup:
                self._switch(self.planner.again(self.plan))
            else:
                self._load(file.path)
        except InputError as error:
            reason = str(error) if file.path.exists() else "It has been deleted or renamed."
            self.tell(f"{self.profile_name} is no longer in use. {reason}", bad=True)
            self._switch(self.planner.uncalibrated(self.arrangement))

    def destination(self, name: str) -> Path:
        check_replaceable(path := self.options.destination or named_path(name))
        return path

    def keep(self, name: str, profile: Profile) -> None:
        """Saves a new calibration. A profile that was there is kept under a numbered name, with its set-up."""
        aside, replaced = aside_of(path := self.destination(name)), self.planner.setup_of(path)
        profile.save(path)
        if replaced and aside.exists():
            self.planner.update_preferences(lambda preferences: preferences.setups.update({aside.stem: replaced}))
        self._adopt(path, profile)
        if self.planner.faces:
            self.planner.faces = {}
            self.plan = self.planner.again(self.plan)
        self.planner.remember(self.plan, made_here=True)

    def amend(self, profile: Profile) -> None:
        """Saves a correction of the profile in use, unless its file has changed since it was read."""
        if file := self.plan.profile_file:
            file.update(profile)
            self._adopt(file.path, profile)

    def check_screen(self, screen: Surface | None) -> None:
        """Refuses a screen of another size than the profile in use was made on."""
        if screen and (profile := self.tracker.profile):
            for_surfaces(profile, [screen], "the set-up")

    def note_diagonal(self, surface: Surface) -> None:
        diagonals_mm = {"{}x{}".format(*surface.size_px): round(math.hypot(*surface.size_mm), 1)}
        self.planner.update_preferences(lambda preferences: preferences.diagonals_mm.update(diagonals_mm))

    def start_recording(self, surface: Surface, *, guessed: bool = False) -> None:
        """The surface counts only where no profile gives one."""
        if profile := self.tracker.profile:
            surface, guessed = next(iter(surfaces_in(self.tracker.graph, profile)), surface), False
        self.recorder.start(self.shared if self.arrangement.is_enough else {}, surface, guessed=guessed)
        self._note_replay()

    def stop_recording(self, *, bad: bool = False) -> None:
        self.tell(self.recorder.stop(), bad=bad)
        self.revision += 1

    def restart(self, *, calibrated: bool = True) -> None:
        self._stop_graph()
        self._open_cameras()
        if self.arrangement.is_enough:
            plan = self.plan if calibrated else self.planner.uncalibrated(self.arrangement)
            graph = plan.tracker.prepare(edit=self._edit)
            if self.options.clicks and plan.profile_file:
                graph = with_online_calibrator(graph, plan.tracker.profile, plan.profile_path)
            self.runner = GraphRunner(graph if calibrated else for_calibration(graph), self.shared, self._see)

    def close(self) -> None:
        self._changes.shutdown()
        self.stop_recording()
        self._stop_graph()
        self.cameras.close()

    def _load(self, path: Path) -> None:
        self._switch(self.planner.for_profile(path, self.arrangement))
        self.planner.remember(self.plan)

    def _adopt(self, path: Path, profile: Profile) -> None:
        self.tracker.profile, self.task = profile, "watch"
        self.plan = self.plan._replace(profile_file=ProfileFile(path))
        self._note_replay()

    def _rearrange(self, arrangement: Arrangement) -> None:
        if arrangement == self.arrangement:
            return
        if self.plan.profile_file and arrangement.is_exchange_of(self.arrangement):
            mending = bool(self.runner and self.runner.failure)  # the cameras themselves have been swapped
            self._switch(self.plan._replace(arrangement=arrangement))
            self.planner.remember(self.plan, made_here=mending)
        else:
            self._switch(self.planner.for_arrangement(arrangement))

    def _follow_cameras(self, arrived: list[str]) -> None:
        """A newcomer is put to use where a camera is lacking, but never in place of one that a profile waits for."""
        offers, arrangement = self.cameras.offers, self.arrangement
        silent = [source for source, camera in self.shared.items() if not camera.frame]
        for key in (key for key in arrived if key not in self.arrangement.picks.values()):
            gone = [source for source in silent if not offers[arrangement.picks[source]].present]
            if not arrangement.is_enough:
                arrangement = arrangement.filled([key])
            elif gone and not (self.plan.profile_file or self.recorder.writer):
                arrangement = arrangement.moved(key, gone[0])
            outcome = "It is now in use" if key in arrangement.picks.values() else "To use it, pick it in the set-up"
            self.tell(f"{offers[key].label} was plugged in. {outcome}.")
        self._rearrange(arrangement)
        before = self.shared
        self._open_cameras()
        if self.shared != before:  # one has moved to another port
            self.stop_recording()
            self.restart()
            self.planner.remember(self.plan)

    def _follow_profiles(self) -> None:
        if (profiles := saved_profiles.list_profiles()) != self.profiles:
            self.profiles = profiles
            self.refresh_profile()
            self.revision += 1

    def _switch(self, plan: Plan) -> None:
        if (plan.arrangement, plan.profile_path) != (self.arrangement, self.plan.profile_path):
            self.stop_recording()
        self._stop_graph()
        self.plan = plan
        self.restart()

    def _edit(self, graph: Graph) -> Graph:
        """Drops the graph's own sinks, which would write their files anew at each restart."""
        sinks = {name for name, node in graph.nodes.items() if node.is_sink}
        graph = graph.only(name for name in graph.nodes if sinks.isdisjoint(graph.upstream([name])))
        graph = self.planner.listening(graph)
        return graph.with_sink("zeromq", address=self.options.publish) if self.options.publish else graph

    def _see(self, graph: Graph, packet: Packet | None) -> None:
        if packet and self.options.clicks:
            for mouse in graph.using("mouse"):
                self.recorder.note_clicks(packet.values[mouse.name], packet.stamp)
        self.wake()

    def _note_replay(self) -> None:
        graph, nodes = self.arrangement.graph, self.tracker.graph.nodes.keys() - self.arrangement.sources
        given = self.options.settings_for(graph).items()
        settings = {key: value for key, value in given if key.rpartition(".")[0] in nodes}
        replay = Replay(graph=from_anywhere(graph), settings=settings, person=self.profile_name)
        self.recorder.note_replay(replay, self.tracker.profile)

    def _stop_graph(self) -> None:
        runner, self.runner = self.runner, None
        if runner:
            runner.close()

    def _open_cameras(self) -> None:
        graph, first = self.tracker.graph, self.tracker.graph.sources[0].name
        spare = {key: first for key in self.cameras.present if self._previewing and key != PHONE}
        used = {key: source for source, key in self.arrangement.picks.items()}
        self.cameras.keep_open({key: self.cameras.node(key, graph, source) for key, source in (spare | used).items()})
        self.revision += 1
