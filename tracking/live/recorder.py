"""Records the cameras in use, when asked, and lists what has been recorded."""

import shutil
import time
from collections.abc import Mapping
from itertools import chain, count
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from reactivex.disposable import CompositeDisposable

from ...calibration.fixation import Sample
from ...formats.profile import Profile
from ...operators.messages import Click, Surface
from ...operators.sources.recording_format import DESCRIPTION_FILE
from ...operators.sources.recording_writer import RecordingWriter
from ...pipeline import InputError, Stamp
from ...pipeline.files import replacing
from .shared_source import SharedSource

REPLAY_FILE, REPLAY_PROFILE = "replay.json", "replay.profile.json"
MAX_LISTED = 50


class Replay(BaseModel):
    """A replay is how a recording was tracked. A copy of the profile lies beside it, since the original may change."""

    version: Literal[1] = 1
    graph: str
    settings: dict[str, Any] = {}
    person: str | None = None  # the name of the profile


class Recorder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._subscriptions = CompositeDisposable()
        self.writer: RecordingWriter | None = None

    def recordings(self) -> dict[Path, Replay | None]:
        """Returns the newest of those that are finished, in that order."""
        folders = sorted((each.parent for each in self.folder.glob(f"*/{DESCRIPTION_FILE}")), reverse=True)
        unfinished = writer.folder if (writer := self.writer) else None
        return {folder: _replay_of(folder) for folder in folders[:MAX_LISTED] if folder != unfinished}

    def start(self, shared: Mapping[str, SharedSource], surface: Surface, *, guessed: bool) -> None:
        """Starts a new recording. `shared` holds the cameras by the name of their source."""
        if self.writer:
            return
        shared = {"main": next(iter(shared.values()))} if len(shared) == 1 else shared
        firsts = {name: frame for name, camera in shared.items() if (frame := camera.frame)}
        if not firsts or len(firsts) < len(shared):
            raise InputError("A camera gives no pictures, so there is nothing to record. See the set-up.")
        stem = time.strftime("%Y-%m-%d_%H-%M-%S")
        names = chain([stem], (f"{stem}_{number}" for number in count(2)))
        folder = next(path for name in names if not (path := self.folder / name).exists())
        self.writer = RecordingWriter(folder, surface, firsts, guessed=guessed)
        for name, camera in shared.items():
            self._subscriptions.add(camera.captures.subscribe(self.writer.tracks[name].add))

    def note_replay(self, replay: Replay, profile: Profile | None) -> None:
        if self.writer:
            if profile:
                profile.save(self.writer.folder / REPLAY_PROFILE, overwrite=True)
            with replacing(self.writer.folder / REPLAY_FILE) as draft:
                draft.write_text(replay.model_dump_json(indent=2), encoding="utf-8")

    def note_clicks(self, clicks: list[Click], stamp: Stamp) -> None:
        if (writer := self.writer) and stamp.unix_time:
            for click in clicks:
                writer.add_click(click, stamp.unix_time + click.t - stamp.t)

    def note_targets(self, samples: list[Sample]) -> None:
        if self.writer:
            self.writer.set_targets({each.packet.stamp.unix_time or 0: each.target for each in samples if each.target})

    def stop(self) -> str:
        """Returns what to tell the person, if anything was being recorded."""
        writer, self.writer = self.writer, None
        if not writer:
            return ""
        self._subscriptions.clear()
        writer.close()
        if not any(track.unix_times for track in writer.tracks.values()):
            shutil.rmtree(writer.folder)
            return f"{writer.failure} No frame came, so nothing was recorded.".strip()
        dropped = sum(track.dropped for track in writer.tracks.values())
        lost = f" This machine could not keep up, so {dropped} frames were left out." if dropped else ""
        return f"{writer.failure} The recording is in {writer.folder}.{lost}".strip()


def _replay_of(folder: Path) -> Replay | None:
    try:
        return Replay.model_validate_json((folder / REPLAY_FILE).read_bytes())
    except (OSError, ValidationError):
        return None
