"""Turns the studio's state into what a page draws. pages/types.d.ts has the same shapes."""

import math
from collections.abc import Iterable
from typing import Any, Literal

from ...calibration.patterns import PATTERNS
from ...operators.messages import IRIS_TOO_SMALL, Face, Frame, Gaze, Surface
from ...pipeline import InputError, Missing
from ...pipeline.clock import unix_now
from ...pipeline.runtime.measure import WARM_UP_FRAMES, summarise
from ...tracking.live.camera_pool import PHONE
from ...tracking.live.workspace import Workspace
from .commands import live_command, replay_command
from .hints import HINTS, hints
from .pictures import eye_views, preview

Part = Literal["setup", "cameras", "previews", "eyes", "graph"]


def view(workspace: Workspace, parts: Iterable[Part], screen: Surface | None = None) -> dict[str, Any]:
    """Each part costs time, so a page asks only for those that it shows, and only as often as they matter."""
    runner, recording = workspace.runner, workspace.recorder.writer
    packet, failure = (runner.packet, runner.failure) if runner else (None, "")
    answer = packet.values[runner.graph.output] if runner and packet else Missing("no_camera")
    shown = {
        "gaze": answer if isinstance(answer, Gaze) and not (workspace.trouble or failure) else None,
        "status": answer.reason if isinstance(answer, Missing) else "ok",
        "trouble": workspace.trouble,
        "failure": failure,
        "profile": workspace.profile_name,
        "wrong_screen": _wrong_screen(workspace, screen),
        "recording_s": recording and unix_now() - recording.started_unix,
        "notice": workspace.notice,
        "revision": workspace.revision,
    }
    wanted = set(parts)
    return shown | {name: make(workspace) for name, make in PARTS.items() if name in wanted}


def hints_of(workspace: Workspace, source: str) -> list[str]:
    if Frame not in (values := _by_type(workspace, source)):
        return []
    return hints(values[Frame], values.get(Face), iris_too_small=values.get(Missing) == IRIS_TOO_SMALL)


def _wrong_screen(workspace: Workspace, screen: Surface | None) -> str:
    try:
        workspace.check_screen(screen)
    except InputError as error:
        return str(error)
    return ""


def _setup(workspace: Workspace) -> dict[str, Any]:
    phone = workspace.cameras.shared.get(PHONE)
    invitation = phone and getattr(phone.source, "invitation", None)
    arrangement, offers = workspace.arrangement, workspace.cameras.offers
    return {
        "graphs": workspace.planner.graphs,
        "graph": arrangement.graph,
        "sources": arrangement.sources,
        "picks": arrangement.picks,
        "offers": [
            (key, each.label) for key, each in offers.items() if each.present or key in arrangement.picks.values()
        ],
        "faces": workspace.planner.faces,
        "listening": workspace.options.clicks,
        "patterns": list(PATTERNS),
        "profiles": workspace.profiles,
        "command": live_command(workspace),
        "recordings": [
            {
                "name": folder.name,
                "person": replay and replay.person,
                "command": replay_command(workspace, folder, replay),
            }
            for folder, replay in workspace.recorder.recordings().items()
        ],
        "recordings_folder": str(workspace.recorder.folder),
        "named_profile": workspace.options.profile is not None,
        "fixed_name": workspace.options.destination and workspace.options.destination.stem,
        "diagonals_mm": workspace.planner.preferences.diagonals_mm,
        "diagonal_mm": workspace.options.diagonal_mm,
        "task": workspace.task,
        "phone": invitation,
    }


def _cameras(workspace: Workspace) -> dict[str, Any]:
    cameras = {}
    for key, shared in workspace.cameras.shared.items():
        camera: dict[str, Any] = {
            "trouble": shared.trouble,
            "hints": [],
            "size_px": shared.frame and shared.frame.lens.size_px,
        }
        source = next((name for name, picked in workspace.arrangement.picks.items() if picked == key), "")
        if not shared.trouble and Frame in (values := _by_type(workspace, source)):
            face: Face | None = values.get(Face)
            camera["hints"] = [HINTS[hint] for hint in hints_of(workspace, source)]
            if face:
                places = face.landmarks_px[:, :2] / values[Frame].lens.size_px
                if face.mirrored:  # the preview is as the camera gives it
                    places[:, 0] = 1 - places[:, 0]
                camera["face"] = [*places.min(0).tolist(), *places.max(0).tolist()]
        cameras[key] = camera
    return cameras


def _previews(workspace: Workspace) -> dict[str, str]:
    return {key: preview(frame) for key, camera in workspace.cameras.shared.items() if (frame := camera.frame)}


def _eyes(workspace: Workspace) -> dict[str, Any]:
    return {source: eye_views(_by_type(workspace, source)) for source in workspace.arrangement.picks}


def _graph(workspace: Workspace) -> dict[str, Any] | None:
    if not (runner := workspace.runner) or len(timed := list(runner.timed)) < WARM_UP_FRAMES:
        return None
    figures, depths = summarise(runner.graph, timed), dict[str, int]()
    nodes = []
    for name, node in runner.graph.nodes.items():
        depths[name] = max((depths[source] + 1 for source in node.inputs.values()), default=0)
        own = figures["operators"][name]
        nodes.append({
            "name": name,
            "inputs": list(node.inputs.values()),
            "depth": depths[name],
            "p50_ms": math.nan if node.is_source else own["p50_ms"],  # a camera's time is spent waiting
            "dropped": runner.dropped if node.is_source else 0,
            "skipped": 1 - own["frames"] / len(timed),
        })  # fmt: skip
    return {"nodes": nodes, "fps": figures["fps"], "latency_ms": figures["end_to_end"]["p50_ms"]}


def _by_type(workspace: Workspace, source: str) -> dict[type, Any]:
    """Returns the newest frame's last value of each type, among the nodes that see only that source.

    Where the face was found in the frame's mirror image, so was all that follows, and that image is returned.
    """
    if not ((runner := workspace.runner) and (packet := runner.by_source.get(source))):
        return {}
    values = {type(packet.values[name]): packet.values[name] for name in runner.branches[source]}
    if Frame in values and Face in values and values[Face].mirrored:
        values[Frame] = values[Frame].mirrored()
    return values


PARTS = {"setup": _setup, "cameras": _cameras, "previews": _previews, "eyes": _eyes, "graph": _graph}
