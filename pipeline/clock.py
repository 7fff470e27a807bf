"""Reads the time of day, and relates a file's clock or another machine's to this process's `time.perf_counter`."""

import sys
import time
from collections import deque
from time import perf_counter

TRIPS_KEPT = 150

if sys.platform == "win32" and sys.version_info < (3, 13):
    import ctypes

    TICKS_PER_S, TICKS_AT_1970 = 10**7, 116_444_736 * 10**9  # Windows counts from 1601

    def unix_now() -> float:
        """Returns seconds since 1970. Here `time.time` steps by 15.6 ms, so it asks as Python 3.13 does."""
        ticks = ctypes.c_uint64()
        ctypes.windll.kernel32.GetSystemTimePreciseAsFileTime(ctypes.byref(ticks))
        return (ticks.value - TICKS_AT_1970) / TICKS_PER_S

else:
    unix_now = time.time  # noqa: TID251


class Pacer:
    """A pacer plays recorded times at their own rate, starting now. Files that share one play together."""

    def __init__(self) -> None:
        self._offset_s: float | None = None

    def due_s(self, time_s: float) -> float:
        """Returns when the frame of that time is due."""
        if self._offset_s is None:
            self._offset_s = perf_counter() - time_s
        return time_s + self._offset_s

    def delay_s(self, time_s: float) -> float:
        return max(0, self.due_s(time_s) - perf_counter())


class ClockOffset:
    """Estimates what to add to another machine's time to get ours, as NTP does: by the quickest trip each way."""

    def __init__(self) -> None:
        self._upper_s: deque[float] = deque(maxlen=TRIPS_KEPT)  # the offset, plus a trip here
        self._lower_s: deque[float] = deque(maxlen=TRIPS_KEPT)  # the offset, less a trip there

    def add_inbound(self, their_sent_s: float, our_received_s: float) -> None:
        self._upper_s.append(our_received_s - their_sent_s)

    def add_outbound(self, our_sent_s: float, their_received_s: float) -> None:
        self._lower_s.append(our_sent_s - their_received_s)

    @property
    def offset_s(self) -> float:
        """The estimate needs an inbound trip. Until there is an outbound one too, it takes trips to be instant."""
        upper_s = min(self._upper_s)
        return (upper_s + max(self._lower_s, default=upper_s)) / 2
