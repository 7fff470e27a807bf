"""What the sinks that speak other trackers' protocols share. They listen on loopback only: none has a password."""

import socket
from contextlib import ExitStack
from typing import Annotated, Any

from pydantic import Field

from ...pipeline import InputError, Operator, Stamp
from ...pipeline.clock import unix_now
from ..markers.inbox import Inbox
from ..markers.marker import Marker

LOOPBACK = "127.0.0.1"
LINGER_S = 0.5  # for the last points to reach clients
Port = Annotated[int, Field(ge=1, le=65535)]


def age_s(stamp: Stamp) -> float:
    """Gives the time since capture. A file that is not played in real time has no such moment."""
    return 0 if stamp.unix_time is None else unix_now() - stamp.unix_time


class Server(Operator):
    """A server sends gaze to its clients, and gives the markers that they send back."""

    is_sink = True
    retired = ("markers_to",)  # its clients' markers reach the graph's sinks without it

    def open(self) -> None:
        self._inbox = Inbox()
        with ExitStack() as stack:
            self._start(stack)
            self._held = stack.pop_all()

    def end_of_stream(self, **_: Any) -> list[Marker]:
        return self._inbox.drain()

    def close(self) -> None:
        self._held.close()

    def where(self) -> str:
        """Says what to tell the user to connect to."""
        raise NotImplementedError

    def _start(self, stack: ExitStack) -> None:
        raise NotImplementedError


def listener(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {str(error.strerror).partition(' (')[0]}. "
            "Close the program that has it, or set this node's `port`."
        ) from error
