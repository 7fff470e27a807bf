import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgpack
import numpy as np
import zmq
from pydantic import BaseModel, Field, FiniteFloat

from ...pipeline import Capture, InputError
from ...pipeline.clock import unix_now
from ...pipeline.codec import MALFORMED
from ...pipeline.publisher import serving
from ...pipeline.sockets import MAX_MESSAGE_BYTES, Keys
from ..geometry import Array
from ..messages import Frame
from .base import FrameSource
from .decoding import MAX_SIDE_PX, decode_picture

POLL_MS = 200
MAX_BURST = 8  # messages that are taken at once
log = logging.getLogger("gazepipe")


class Message(BaseModel):
    image: bytes = b""  # BGR bytes row by row if the size is given, or else a JPEG or PNG file
    width: Annotated[int, Field(gt=0, le=MAX_SIDE_PX)] | None = None
    height: Annotated[int, Field(gt=0, le=MAX_SIDE_PX)] | None = None
    t: FiniteFloat | None = None
    unix_time: FiniteFloat | None = None
    end: bool = False


class ZeromqFrames(FrameSource):
    """Takes frames that another program pushes over ZeroMQ, each as one msgpack map."""

    address: str = "tcp://127.0.0.1:5578"
    """Where to listen. Any address but loopback needs `key`."""
    key: Path | None = None
    """This machine's `.key_secret` file. Only senders whose `.key` files lie beside it are let in."""
    live: bool = True
    """With false, no frame is dropped and the sender waits instead."""

    def open(self) -> None:
        self._held = ExitStack()
        options = {"rcvhwm": 2, "maxmsgsize": MAX_MESSAGE_BYTES}
        self._socket = self._held.enter_context(serving(zmq.PULL, self.address, Keys.beside(self.key), **options))

    def read(self) -> Iterator[Capture[Frame]]:
        while not self.stopping:
            if not self._socket.poll(POLL_MS):
                continue
            time_s, unix_time, messages = time.perf_counter(), unix_now(), list(self._waiting())
            # Only the newest is decoded, or a sender that is faster than the decoder would build up a queue.
            if frames := [message for message in messages if not message.end]:
                newest, image = frames[-1], None
                with _dropping_malformed():
                    image = _picture(newest)
                if image is not None:
                    times = time_s if newest.t is None else newest.t, newest.unix_time or unix_time
                    yield replace(self.capture(image, *times), dropped=len(frames) - 1)
            if len(frames) < len(messages):
                return

    def close(self) -> None:
        self._held.close()

    def _waiting(self) -> Iterator[Message]:
        for _ in range(MAX_BURST if self.live else 1):
            with _dropping_malformed():
                yield (message := Message.model_validate(msgpack.unpackb(self._socket.recv(copy=False))))
                if message.end:
                    return
            if not self._socket.poll(0):
                return


@contextmanager
def _dropping_malformed() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        log.warning("%s", error)
    except MALFORMED as error:
        log.warning("Dropped a message that is not a frame (%s).", type(error).__name__)


def _picture(message: Message) -> Array:
    if message.width and message.height:
        return np.frombuffer(message.image, np.uint8).reshape(message.height, message.width, 3)
    if (image := decode_picture(message.image, "A frame that was sent")) is None:
        raise ValueError("no picture")
    return image
