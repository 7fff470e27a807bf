"""The base of sinks that publish on ZeroMQ."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import zmq
from pydantic import PositiveInt

from .codec import pack
from .operator import Operator
from .sockets import Keys, listening

RECONNECT_S = 0.3  # a subscriber that is already waiting tries again within 0.2 s, by ZeroMQ's defaults
MAX_SUBSCRIPTION_BYTES = 4096


class Publisher(Operator):
    address: str = "tcp://127.0.0.1:5577"
    """Where to listen. Any address but loopback needs `key`."""
    key: Path | None = None
    """This machine's `.key_secret` file. Only clients whose `.key` files lie beside it are let in."""
    backlog: PositiveInt = 1000
    """How many messages wait for a slow subscriber before it loses some."""

    def open(self) -> None:
        self._held = ExitStack()
        options = {"linger": 1000, "sndhwm": self.backlog, "maxmsgsize": MAX_SUBSCRIPTION_BYTES}
        self._socket = self._held.enter_context(listening(zmq.PUB, self.address, Keys.beside(self.key), **options))
        time.sleep(RECONNECT_S)  # subscribers that started first would otherwise miss the first frames

    def publish(self, topic: str, data: Any) -> None:
        self._socket.send_multipart([topic.encode(), pack(data)])

    def close(self) -> None:
        self._held.close()
