"""Holds markers from their arrival, on any thread, until the next frame."""

import logging
import math
import time
from collections import deque

from ...pipeline import Stamp
from ...pipeline.clock import unix_now
from .marker import MAX_AGE_S, MAX_LABEL_CHARACTERS, Marker, label_text

QUIET_S, MAX_DRAIN_S = 0.25, 1.5  # ZeroMQ tries to connect again within 0.2 s
RECORDED_AGE_S = 60  # a frame that was captured this long before the run comes from a recording
log = logging.getLogger("gazepipe")


class Inbox:
    """An inbox checks markers as they arrive, and puts them on the gaze clock when they are taken."""

    def __init__(self) -> None:
        self._arrived: deque[tuple[str, float]] = deque()
        self._stamp: Stamp | None = None
        self._opened_unix = unix_now()

    def post(self, label: object, unix_time: object = None) -> None:
        """Without a time, or with one that is yet to come, the marker happened now. A bad one draws a warning."""
        now = unix_now()
        if not (text := label_text(label)):
            log.warning("Skipped a marker: its label must be text of 1 to %d characters.", MAX_LABEL_CHARACTERS)
        elif isinstance(unix_time, int | float) and now - MAX_AGE_S < unix_time < math.inf:
            self._arrived.append((text, min(unix_time, now)))
        else:
            if unix_time is not None:
                log.warning(
                    "A marker's time is not within the last day, so its arrival counts. Give seconds since 1970."
                )
            self._arrived.append((text, now))

    def take(self, stamp: Stamp) -> list[Marker]:
        """Gives all that have arrived. Where the frames are not of the present, markers get the frame's time."""
        self._stamp, markers = stamp, []
        present = stamp.live or (stamp.unix_time or 0) > self._opened_unix - RECORDED_AGE_S
        while self._arrived:
            label, unix_time = self._arrived.popleft()
            markers.append(Marker(stamp.t + (unix_time - stamp.unix_time if present and stamp.unix_time else 0), label))
        return markers

    def drain(self) -> list[Marker]:
        """Gives those that came after the last frame. It first waits for any that are still in a socket."""
        if self._stamp is None:
            return []
        count, deadline_s = -1, time.monotonic() + MAX_DRAIN_S
        while count < (count := len(self._arrived)) and time.monotonic() < deadline_s:
            time.sleep(QUIET_S)
        return self.take(self._stamp)
