import itertools
import os
from contextlib import closing
from pathlib import Path
from threading import Event, Thread
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from ...formats.run_record import record_output
from ...formats.video import VideoWriter
from ...pipeline import InputError, Missing, RunError, Stamp
from ...pipeline.clock import unix_now
from ...pipeline.files import Kind, Output, head_of
from ..extras import needing
from ..messages import Gaze
from .file_sink import FileSink

COMMENT = "The screen, recorded by gazepipe"
ENCODING = {"preset": "ultrafast", "crf": "20"}


class Screen(FileSink):
    """Records a monitor as H.264 video, on the gaze clock, for `gazepipe render`. It shows all that is there."""

    kind = Kind("a screen that gazepipe recorded", lambda path: COMMENT.encode() in head_of(path))
    monitor: PositiveInt = 1
    """Counting from 1, for the primary."""
    rate_hz: Annotated[float, Field(ge=1, le=60)] = 15

    def output(self) -> Output:
        return Output(self.path, self.kind, self.overwrite, [record_output(self.path)])

    def open(self) -> None:
        with needing("desktop"):
            import mss

        if self.path.suffix.lower() != ".mp4":
            raise InputError(f"Cannot tell how to record the screen to {self.path}. End its name in .mp4.")
        if os.environ.get("WAYLAND_DISPLAY"):
            raise InputError("Wayland lets no program see the screen. Log in to an X11 (Xorg) session.")
        try:
            with mss.MSS() as desktop:
                monitors = sorted(desktop.monitors[1:], key=lambda each: not each.get("is_primary"))
        except mss.ScreenShotError as error:
            raise InputError(f"Cannot see the screen: {error}. Run this on a desktop.") from error
        if self.monitor > len(monitors):
            raise InputError(f"There is no monitor {self.monitor}. Set screen.monitor from 1 to {len(monitors)}.")
        super().open()
        self._region, self._stop = monitors[self.monitor - 1], Event()
        self._failure: Exception | None = None

    def process(self, gaze: Gaze | Missing, stamp: Stamp) -> None:
        if not stamp.live or stamp.unix_time is None:
            raise InputError("The screen can be recorded only beside a live camera. Leave out --screen.")
        self._zero_unix = stamp.unix_time - stamp.t
        if self._begin():
            path = self.continuation(stamp.frame) if self.resuming else self.path
            (thread := Thread(target=self._record, args=[path], name="screen", daemon=True)).start()
            self._held.callback(thread.join)
            self._held.callback(self._stop.set)
        if self._failure:
            raise RunError(f"Cannot record the screen to {self.path}: {self._failure}") from self._failure

    def _record(self, path: Path) -> None:
        """Runs on a thread of its own, so that no frame waits for the screen."""
        import mss

        size_px = self._region["width"], self._region["height"]
        try:
            with mss.MSS() as desktop, closing(VideoWriter(path, size_px, ENCODING, COMMENT)) as video:
                for count in itertools.count():
                    started_unix = unix_now()
                    # The first picture stands for the time since the gaze clock's zero, where players start.
                    video.write(
                        np.asarray(desktop.grab(self._region))[..., :3], count and started_unix - self._zero_unix
                    )
                    if self._stop.wait(started_unix + 1 / self.rate_hz - unix_now()):
                        return
        except Exception as error:
            self._failure = error
