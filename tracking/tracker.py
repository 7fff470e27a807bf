"""The Python API. The command line is a thin layer over it."""

import logging
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2

from .. import graphs
from ..calibration.accuracy import Accuracy
from ..calibration.alignment import align, needs_eyes
from ..calibration.clicks import ClickLearner, examples_at
from ..calibration.fit import fit_profile
from ..calibration.online import (
    CALIBRATOR_NAME,
    FILTER_NAME,
    click_filter,
    with_clicks,
    with_online_calibrator,
)
from ..calibration.participant import WHOLE_PICTURE, with_face
from ..calibration.procedure import Calibration
from ..calibration.profiles import check_replaceable, load_for, profile_path
from ..calibration.recorded_faces import participants_frames
from ..calibration.surfaces import for_recording, surfaces_in, with_surface
from ..formats.profile import Profile
from ..operators.clicks.click_log import read_clicks
from ..operators.messages import Gaze
from ..operators.requests import Requester
from ..operators.sinks.row import GazePoint, gaze_point
from ..operators.sources.recording_format import (
    CLICKS_FILE,
    TARGETS_FILE,
    frames_digest,
    read_description,
    read_targets,
)
from ..pipeline import InputError
from ..pipeline.graph import Graph
from ..pipeline.graph.graph_file import expand
from ..pipeline.packet import Packet
from ..pipeline.runtime import local as runtime
from ..pipeline.runtime.stage import opened
from ..pipeline.writer import claiming
from .inputs import Input, files_read, recording_of, with_input

if TYPE_CHECKING:
    from reactivex import Observable

    from .requests import RequestHandler

PathLike = str | os.PathLike[str]
Packets = Generator[Packet, None, None]
log = logging.getLogger("gazepipe")


class Tracker:
    """A tracker is a graph, with what it has learned about one person.

    `graph` is a shipped name or a path. `settings` maps "node.parameter" to a value. `placement` is "each" or a
    placement file, and `host` says which of that file's hosts this is. With `clicks`, tracking also learns
    from the mouse, or from a recording's click log, and keeps each better fit in the `profile` file, which may be new.
    With `update_profile`, so does a calibration that a client makes during a run. A run with the pointer
    implies it.
    """

    def __init__(
        self,
        graph: PathLike = "webcam",
        profile: PathLike | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        placement: PathLike | None = None,
        host: str | None = None,
        clicks: bool = False,
        update_profile: bool = False,
    ) -> None:
        cv2.setNumThreads(1)  # on crops this small, its pool spins for longer than the work takes
        self._settings = dict(settings or {})
        self.graph = load_graph(graph, self._settings)
        self.profile_path = None if profile is None else profile_path(profile)
        self.profile: Profile | None = None
        self.delay_s = 0.0  # from the log to the video, as the last calibration found it
        self._clicks, self._updating = clicks, update_profile
        if update_profile and not self.profile_path:
            raise InputError("There is no profile to update. Name its file with --profile, even if it is new.")
        if self.profile_path and (self.profile_path.exists() or not (clicks or update_profile)):
            self.profile = load_for(self.graph, self.profile_path)
        if self.profile_path and (clicks or update_profile):
            check_replaceable(self.profile_path)
        self._placement, self._host = None, host
        if placement is not None:
            from ..pipeline.distributed.placement import Placement

            self._placement = Placement.load(os.fspath(placement))
            self._placement.check_names(self.graph, [FILTER_NAME, CALIBRATOR_NAME])
        elif host is not None:
            raise InputError("A host means something only with a placement. Add --placement FILE.")

    def calibrate(
        self, recording: PathLike, *, watch: Callable[[Graph, Packets], Iterable[Packet]] | None = None
    ) -> Accuracy | None:
        """Learns from a recording with targets, and returns the error on points that it did not fit.

        A click log in the recording is learned from too. It returns None if there are no targets, if the graph gives
        no gaze points, or on a host that only helps another.
        """
        graph = with_clicks(with_input(self.graph, Path(recording))).with_settings(self._settings)
        if self._placement and self._placement.hosts:  # the other hosts play the recording only once
            graph = with_face(graph, region=WHOLE_PICTURE)
        calibration = Calibration(graph)
        if not self.leads(calibration.front):
            sum(1 for _ in self.packets(calibration.front, keep=calibration.kept))
            return None
        if (folder := recording_of(graph)) is None:
            raise InputError(
                f"{recording} is not a recording. Calibration needs a folder with recording.yaml and targets.csv."
            )
        clicked = (folder / CLICKS_FILE).exists()
        targets = {} if clicked and not (folder / TARGETS_FILE).exists() else read_targets(folder)

        def measure(front: Graph) -> Iterator[Packet]:
            with closing(self.packets(front, keep=calibration.kept)) as packets:
                yield from watch(front, packets) if watch else packets

        frames = participants_frames(calibration, measure, folder, targets)
        if targets and max(targets) >= len(frames):
            raise InputError(
                f"{folder / TARGETS_FILE} names frame {max(targets)}, but the last frame is {len(frames) - 1}. "
                "Frames count from 0."
            )
        if targets and needs_eyes(folder):
            times_s = [frame.stamp.t for frame in frames]
            targets, self.delay_s = align(folder, targets, times_s, calibration.replay({}, frames))
        accuracy = None
        if targets or not clicked:
            profile, accuracy = fit_profile(calibration, frames, list(map(targets.get, range(len(frames)))))
            cameras = read_description(folder).cameras.values()
            digests = [frames_digest(*camera.paths(folder)) for camera in cameras]
            self.profile = replace(profile, frames=list(filter(None, digests)))
        if clicked:
            with opened(click_filter(graph)) as sieve:
                clicks = sieve.process(read_clicks(folder / CLICKS_FILE))
            learner = ClickLearner(calibration, self.profile if targets else None)
            learner.update(examples_at(clicks, frames, read_description(folder).surface))
            self.profile = learner.profile
            if self.profile is None:
                raise InputError(
                    f"Too few of the clicks in {folder / CLICKS_FILE} pass the filters and fall where the eyes point. "
                    "Record some dozens, spread over the screen, or add targets."
                )
        return accuracy

    def save(self, profile: PathLike) -> None:
        if self.profile is None:
            raise InputError("There is nothing to save yet. Calibrate first.")
        check_replaceable(path := profile_path(profile))
        self.profile.save(path)

    def track(self, source: Input | None = None, *, realtime: bool = False) -> Generator[GazePoint, None, None]:
        """Yields one point a frame, from a recording, video, picture, folder, camera, URL or iterable of arrays."""
        graph = self.prepare(source)
        check_gives_gaze(graph, "Use `packets` to read its values.")
        with closing(self.packets(graph, realtime=realtime)) as packets:
            for packet in packets:
                yield gaze_point(packet.values[graph.output], packet.stamp)

    def stream(self, source: Input | None = None, *, realtime: bool = False) -> "Observable[GazePoint]":
        """Returns the points of `track` as a reactivex stream. Each subscription is a run, which disposal ends."""
        from .stream import observable

        return observable(lambda: self.track(source, realtime=realtime))

    def prepare(self, source: Input | None = None, edit: Callable[[Graph], Graph] = lambda graph: graph) -> Graph:
        """Returns the graph as it will run: reading `source`, changed by `edit`, with the settings and the profile."""
        graph = edit(self.graph if source is None else with_input(self.graph, source))
        folder = recording_of(graph)
        if self.profile is None and folder:
            graph = with_surface(graph, read_description(folder).surface, str(folder))
        graph = with_clicks(graph, folder and folder / CLICKS_FILE) if self._clicks else graph
        graph = graph.with_settings(self._settings)
        if self.profile:
            graph = (for_recording(self.profile, folder) if folder else self.profile).applied_to(graph)
        return with_online_calibrator(graph, self.profile, self.profile_path) if self._clicks else graph

    def packets(
        self, graph: Graph, *, realtime: bool = False, keep: Iterable[str] = (), handler: "RequestHandler | None" = None
    ) -> Packets:
        """Runs a prepared graph. With a placement, packets hold only the output's value and those of `keep`.

        Requests to calibrate go to `handler`, or else to one that is made for the run.
        """
        uncalibrated = not (handler or self.profile) and any(node.learns for node in graph.nodes.values())
        updating = self._updating or bool(graph.using("pointer"))
        if handler is None and graph.of_kind(Requester) and self.leads(graph):
            from .requests import RequestHandler

            handler = RequestHandler(graph, self.profile, self.profile_path if updating else None)
        nodes, control = list(graph.nodes.values()), handler.control if handler else None
        if self._placement is None:
            packets = runtime.run(graph, realtime=realtime, control=control)
        else:
            from ..pipeline.distributed.runtime import run_placed

            packets = run_placed(graph, self._placement, host=self._host, keep=keep, realtime=realtime, control=control)
            assigned, here = self._placement.assign(graph), self._placement.chosen_host(self._host)
            nodes = [node for node in nodes if self._placement.host_of(assigned[node.name]) == here]
        packets = claiming(packets, nodes, files_read(graph), graph.output if self.leads(graph) else None)
        with closing(packets), ExitStack() as stack:
            if handler:
                stack.callback(handler.close)
            for number, packet in enumerate(packets):
                if number == 0 and uncalibrated:
                    log.warning(
                        "No profile: assuming an average eye, and a camera above %s. Calibrate for accurate points.",
                        "the recording's surface" if recording_of(graph) else _assumed_screen(graph),
                    )
                yield packet
                if handler:
                    handler.see(packet)
        if (self._clicks or updating) and self.profile_path and self.profile_path.exists():
            self.profile = load_for(self.graph, self.profile_path)

    def isolate(self, graph: Graph) -> None:
        """Without a placement, has runs of this graph go to one other process, unless its frames are in this one."""
        from ..pipeline.distributed.placement import Placement, Process

        if self._placement is None and all(getattr(node.kind, "read_ahead", True) for node in graph.sources):
            self._placement = Placement(processes={"tracker": Process(nodes=[])})

    def leads(self, graph: Graph) -> bool:
        """Returns whether this host has the graph's output."""
        placement = self._placement
        return not placement or placement.host_of(placement.assign(graph)[graph.output]) == placement.chosen_host(
            self._host
        )


def load_graph(graph: PathLike, settings: Mapping[str, Any]) -> Graph:
    """Settings for a source or a sink that is yet to be put in are passed over, and wait until `Tracker.prepare`."""
    expansion = expand(os.fspath(graph), graphs.FOLDER)
    return expansion.checked({key: value for key, value in settings.items() if expansion.has(key)})


def from_anywhere(graph: PathLike) -> str:
    """Returns a name for the graph that holds in any working folder."""
    return str(Path(graph).resolve() if Path(graph).is_file() else graph)


def check_gives_gaze(graph: Graph, fix: str = "") -> None:
    if (output := graph.nodes[graph.output]).signature.output is not Gaze:
        raise output.error(f"it is the graph's output, but gives no Gaze. {fix}".strip())


def _assumed_screen(graph: Graph) -> str:
    return "the surface that was given" if surfaces_in(graph, None) else "a 24-inch 1080p screen"
