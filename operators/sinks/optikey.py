import socket
from contextlib import suppress
from datetime import datetime, timedelta

from ...pipeline import Missing, Operator, Stamp
from ...pipeline.clock import unix_now
from ..messages import Gaze
from .row import on_surface
from .server import LOOPBACK, Port, age_s


class Optikey(Operator):
    """Sends each valid point to OptiKey, whose source of points must be set to "Gaze Tracker"."""

    port: Port = 6666
    origin_px: tuple[int, int] = (0, 0)
    """Where the screen's top left is on the desktop, if it is not the primary monitor."""
    surface: str = "main"
    """The one that is the screen."""

    def open(self) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind((LOOPBACK, 0))
        self._socket.setblocking(False)

    def process(self, gaze: Gaze | Missing, stamp: Stamp) -> None:
        if isinstance(gaze := on_surface(gaze, self.surface), Missing):
            return
        # OptiKey reads the time as .NET does, in local time from the year 1, and drops points that seem old.
        time_ms = (datetime.fromtimestamp(unix_now() - age_s(stamp)) - datetime.min) // timedelta(milliseconds=1)
        # It reads decimals by the user's locale, so these are whole numbers.
        x_px, y_px = (round(self.origin_px[axis] + gaze.point[axis] * gaze.surface.size_px[axis]) for axis in (0, 1))
        with suppress(BlockingIOError, ConnectionResetError):  # Windows raises the second while OptiKey is closed
            self._socket.sendto(f"STREAM_DATA {time_ms} {x_px} {y_px}".encode(), (LOOPBACK, self.port))

    def close(self) -> None:
        self._socket.close()
