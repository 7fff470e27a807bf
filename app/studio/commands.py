"""The commands that do in a terminal what the studio shows."""

import json
import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...calibration.profiles import saved_name
from ...pipeline.errors import without_secrets
from ...tracking.live.camera_pool import PHONE
from ...tracking.live.recorder import REPLAY_PROFILE, Replay
from ...tracking.live.workspace import Workspace


def live_command(workspace: Workspace) -> str:
    picks, offers, inputs = workspace.arrangement.picks, workspace.cameras.offers, []
    for source, key in picks.items():
        given = offers[key].given if offers[key].is_device or key == PHONE else "SOURCE"
        inputs += ["--input", f"{source}={given}" if len(picks) > 1 else given]
    graph = workspace.arrangement.graph
    return _run(
        graph,
        workspace.options.settings_for(graph),
        *inputs,
        *_profile_in_use(workspace),
        *["--clicks"] * workspace.options.clicks,
    )


def replay_command(workspace: Workspace, folder: Path, replay: Replay | None) -> str:
    """A recording that does not say how it was tracked gets the graph and the profile in use."""
    profile = _profile_in_use(workspace)
    if replay:
        profile = ["--profile", str(folder / REPLAY_PROFILE)] if replay.person else []
    graph, settings = (replay.graph, replay.settings) if replay else (workspace.arrangement.graph, {})
    return _run(graph, settings, "--input", str(folder), *profile, "--output", f"{folder.name}.csv")


def _profile_in_use(workspace: Workspace) -> list[str]:
    return ["--profile", saved_name(path) or str(path)] if (path := workspace.plan.profile_path) else []


def _run(graph: str, settings: Mapping[str, Any], *options: str) -> str:
    words = ["gazepipe", "run", graph, *options]
    for key, value in settings.items():
        words += ["--set", without_secrets(f"{key}={value if isinstance(value, str) else json.dumps(value)}")]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
