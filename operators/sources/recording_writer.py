"""Writes a recording as its frames arrive, so that it opens whenever the writing stops."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from queue import Full, Queue
from threading import Thread

import av
import cv2
import numpy as np
from ruamel.yaml import YAML

from ...pipeline import Capture
from ...pipeline.files import replacing
from ..messages import Frame, Surface, Target
from .recording_format import DESCRIPTION_FILE, TARGETS_FILE, read_description

TICK_S = Fraction(1, 90_000)
BACKLOG_FRAMES = 15  # past this, the encoder is too slow, and frames are left out rather than held in memory
SAME_MOMENT_S = 0.02
FRAGMENTS = {"movflags": "frag_every_frame+empty_moov", "flush_packets": "1"}
ENCODING = {"preset": "ultrafast", "tune": "zerolatency", "crf": "16", "g": "30"}


class Track:
    """One camera's video and times. They are written on a thread of their own, so that no camera waits."""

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
        width_px, height_px = (side_px // 2 * 2 for side_px in self._size_px)  # H.264 needs even sides
        with (
            av.open(self._paths[0].resolve(), "w", format="mp4", container_options=FRAGMENTS) as video,
            self._paths[1].open("x", buffering=1) as times,
        ):
            stream = video.add_stream("libx264", options=ENCODING)
            stream.cctx.width, stream.cctx.height, stream.cctx.time_base = width_px, height_px, TICK_S
            times.write("frame,t,unix_time\n")
            tick, zero_s = -1, None
            for capture in captures:
                if not isinstance(frame := capture.value, Frame):
                    continue
                if frame.lens.size_px != self._size_px:
                    self.failure = "The camera's picture changed its size. Start a new recording."
                    break
                unix_time = capture.unix_time or time.time()
                if zero_s is None:  # a source's clock may be another machine's, so the first frame ties it to ours
                    zero_s = capture.time_s - max(0, unix_time - self._zero_s)
                if (capture.time_s - zero_s) / TICK_S < tick:  # its clock jumped back
                    zero_s = capture.time_s - tick * TICK_S
                tick = max(round((capture.time_s - zero_s) / TICK_S), tick + 1)
                # The time goes first, so that no frame on disk lacks one.
                times.write(f"{len(self.unix_times)},{float(tick * TICK_S):.6f},{unix_time:.6f}\n")
                planes = cv2.cvtColor(frame.image[:height_px, :width_px], cv2.COLOR_BGR2YUV_I420)
                picture = av.VideoFrame.from_ndarray(np.asarray(planes, np.uint8), "yuv420p")
                picture.pts, picture.time_base = tick, TICK_S
                video.mux(stream.encode(picture))
                self.unix_times.append(unix_time)
            video.mux(stream.encode())


class RecordingWriter:
    """Makes `folder`, which must be new. `firsts` has a frame of each camera, for its size and lens."""

    def __init__(self, folder: Path, surface: Surface, firsts: Mapping[str, Frame]) -> None:
        folder.mkdir(mode=0o700, parents=True)
        self.folder, self.started_unix = folder, time.time()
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

    def set_targets(self, targets: Mapping[float, Target]) -> None:
        """By the `unix_time` of capture. They are all on one surface, which becomes the recording's."""
        unix_times, rows = np.array(self._leader.unix_times), {}
        for unix_time, target in targets.items() if len(unix_times) else ():
            if abs(unix_times[frame := abs(unix_times - unix_time).argmin()] - unix_time) < SAME_MOMENT_S:
                rows[frame] = f"{frame},{target.x:.5f},{target.y:.5f}\n"
        if rows:
            self._describe(next(iter(targets.values())).surface)
            with replacing(self.folder / TARGETS_FILE) as draft:
                draft.write_text("frame,x,y\n" + "".join(rows.values()))

    def close(self) -> None:
        for track in self.tracks.values():
            track.close()

    def _describe(self, surface: Surface) -> None:
        cameras = {name: track.entry for name, track in self.tracks.items()}
        yaml = YAML(typ="safe")
        yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
        with replacing(self.folder / DESCRIPTION_FILE) as draft:
            yaml.dump({"surface": asdict(surface), "cameras": cameras}, draft)
