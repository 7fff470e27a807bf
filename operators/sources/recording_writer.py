"""Writes a recording as its frames arrive, so that it opens whenever the writing stops."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from queue import Full, Queue
from threading import Thread

import av
import numpy as np
from ruamel.yaml import YAML

from ...formats.growing import table_lines
from ...formats.video import VideoWriter
from ...pipeline import Capture
from ...pipeline.clock import unix_now
from ...pipeline.files import replacing
from ..messages import Click, Frame, Surface, Target
from .recording_format import CLICKS_FILE, DESCRIPTION_FILE, TARGETS_FILE, VERSION, read_description

BACKLOG_FRAMES = 15  # past this, the encoder is too slow, and frames are left out rather than held in memory
SAME_MOMENT_S = 0.02
ENCODING = {"preset": "ultrafast", "crf": "16"}


class Track:
    """A track writes one camera's video and times on a thread of their own, so that no camera waits."""

    def __init__(self, folder: Path, name: str, first: Frame, zero_s: float) -> None:
        self.failure, self.dropped = "", 0
        self.unix_times: list[float] = []
        self.entry: dict[str, object] = {"frames": f"{name}.mp4", "times": f"{name}.times.csv"}
        if (lens := first.lens).known:
            self.entry["intrinsics"] = {name: getattr(lens, name) for name in ("fx", "fy", "cx", "cy", "distortion")}
        self._paths = folder / f"{name}.mp4", folder / f"{name}.times.csv"
        self._size_px, self._zero_s = lens.size_px, zero_s
        self._waiting: Queue[Capture[Frame] | None] = Queue(BACKLOG_FRAMES)
        self._thread = Thread(target=self._work, name=f"recording {name}", daemon=True)
        self._thread.start()

    def add(self, capture: Capture[Frame]) -> None:
        try:
            self._waiting.put_nowait(capture)
        except Full:
            self.dropped += 1

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join()

    def _work(self) -> None:
        captures = iter(self._waiting.get, None)
        try:
            self._write(captures)
        except (OSError, av.FFmpegError) as error:
            self.failure = f"Cannot write {self._paths[0]}: {error.strerror}. Make room on that disk."
        for _ in captures:  # so that `close` never waits on a full queue
            pass

    def _write(self, captures: Iterable[Capture[Frame]]) -> None:
        with (
            closing(VideoWriter(self._paths[0], self._size_px, ENCODING)) as video,
            self._paths[1].open("x", buffering=1) as times,
        ):
            times.write("frame,t,unix_time,status\n")
            black = np.zeros((*self._size_px[::-1], 3), np.uint8)  # stands for a frame that the camera did not give
            t, zero_s, last_unix = 0.0, None, self._zero_s
            for capture in captures:
                if isinstance(frame := capture.value, Frame) and frame.lens.size_px != self._size_px:
                    self.failure = "The camera's picture changed its size. Start a new recording."
                    break
                unix_time = capture.unix_time or unix_now()
                # A source's clock may be another machine's, or start again, so ours ties it in and measures the gap.
                if zero_s is None or capture.time_s - zero_s < t:
                    zero_s = capture.time_s - t - max(0, unix_time - last_unix)
                t, last_unix = capture.time_s - zero_s, unix_time
                image, status = (frame.image, "") if isinstance(frame, Frame) else (black, frame.reason)
                # The time goes first, so that no frame on disk lacks one.
                times.write(table_lines([(len(self.unix_times), t, unix_time, status)]))
                video.write(image, t)
                self.unix_times.append(unix_time)


class RecordingWriter:
    """A recording writer makes `folder`, which must be new. `firsts` gives each camera's size and lens.

    If the surface's size in millimetres is `guessed`, the recording states none.
    """

    def __init__(self, folder: Path, surface: Surface, firsts: Mapping[str, Frame], *, guessed: bool = False) -> None:
        folder.mkdir(mode=0o700, parents=True)
        self.folder, self.started_unix = folder, unix_now()
        self._targets: dict[float, Target | None] = {}
        self._guess = surface if guessed else None
        self.tracks = {name: Track(folder, name, frame, self.started_unix) for name, frame in firsts.items()}
        try:
            self._describe(surface)
        except OSError:
            self.close()
            raise
        self._leader = self.tracks[read_description(folder).leading_camera]

    @property
    def failure(self) -> str:
        return next((track.failure for track in self.tracks.values() if track.failure), "")

    def set_targets(self, targets: Mapping[float, Target | None]) -> None:
        """Adds targets by the `unix_time` of capture, where None takes one back. The latest surface is the main one."""
        self._targets |= targets
        unix_times, by_frame = np.array(self._leader.unix_times), dict[int, Target]()
        for unix_time, target in self._targets.items() if len(unix_times) else ():
            if target and abs(unix_times[frame := abs(unix_times - unix_time).argmin()] - unix_time) < SAME_MOMENT_S:
                by_frame[int(frame)] = target
        if by_frame:
            main, *others = dict.fromkeys(target.surface for target in reversed(by_frame.values()))
            names = {main: "", **{surface: f"earlier-{number}" for number, surface in enumerate(others, 1)}}
            self._describe(main, {names[surface]: surface for surface in others})
            rows = [(frame, target.x, target.y, names[target.surface]) for frame, target in by_frame.items()]
            with replacing(self.folder / TARGETS_FILE) as draft:
                draft.write_text(table_lines([("frame", "x", "y", "surface"), *rows]))

    def add_click(self, click: Click, pressed_unix: float) -> None:
        """Adds a row to the click log, unless the press came before the first frame."""
        if not self._leader.unix_times or (t := pressed_unix - self._leader.unix_times[0]) < 0:
            return
        try:
            with (self.folder / CLICKS_FILE).open("a", encoding="utf-8") as log:
                log.write(table_lines([*[Click._fields] * (log.tell() == 0), click._replace(t=t)]))
        except OSError as error:
            self._leader.failure = (
                f"Cannot write {self.folder / CLICKS_FILE}: {error.strerror}. Make room on that disk."
            )

    def close(self) -> None:
        for track in self.tracks.values():
            track.close()

    def _describe(self, surface: Surface, others: Mapping[str, Surface] = {}) -> None:
        cameras = {name: track.entry for name, track in self.tracks.items()}
        yaml = YAML(typ="safe")
        yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
        surfaces = {"surfaces": {name: asdict(other) for name, other in others.items()}} if others else {}
        main = {key: value for key, value in asdict(surface).items() if key != "size_mm" or surface != self._guess}
        with replacing(self.folder / DESCRIPTION_FILE) as draft:
            yaml.dump({"version": VERSION, "surface": main, **surfaces, "cameras": cameras}, draft)
