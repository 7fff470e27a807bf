"""What the sinks that speak other trackers' protocols share. They listen on loopback only: none has a password."""

import asyncio
import logging
import socket
import time
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager, suppress
from threading import Thread
from typing import Annotated

import zmq
from pydantic import Field

from ...pipeline import InputError, Operator, Stamp
from ...pipeline.codec import pack
from ...pipeline.sockets import connected, is_local
from ..markers.marker import read_marker

LOOPBACK = "127.0.0.1"
LINGER_S = 0.5  # for the last points to reach clients
Port = Annotated[int, Field(ge=1, le=65535)]
log = logging.getLogger("gazepipe")


def age_s(stamp: Stamp) -> float:
    """Since capture. A file that is not played in real time has no such moment."""
    return 0 if stamp.unix_time is None else time.time() - stamp.unix_time


class Server(Operator):
    markers_to: str | None = None
    """The address of a `markers` node on this machine, which gets the markers that clients send. `run` fills it in."""

    def open(self) -> None:
        with ExitStack() as stack:
            if self.markers_to and not is_local(self.markers_to):
                raise InputError("Clients' markers can go only to a loopback address. Give `markers` one.")
            self._relay = stack.enter_context(connected(zmq.PUSH, self.markers_to)) if self.markers_to else None
            self._start(stack)
            self._held = stack.pop_all()

    def close(self) -> None:
        self._held.close()

    def where(self) -> str:
        """What to tell the user to connect to."""
        raise NotImplementedError

    def _start(self, stack: ExitStack) -> None:
        raise NotImplementedError

    def _mark(self, label: object, unix_time: object = None) -> None:
        """Only one thread may call this."""
        if self._relay and (marker := read_marker(label, unix_time)):
            try:
                self._relay.send(pack(marker._asdict()), zmq.NOBLOCK)
            except zmq.Again:
                log.warning("Lost a marker, because nothing takes them at %s.", self.markers_to)


def listener(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {str(error.strerror).partition(' (')[0]}. "
            "Close the program that has it, or set this node's `port`."
        ) from error


@contextmanager
def in_background(service: AbstractAsyncContextManager[object]) -> Iterator[asyncio.AbstractEventLoop]:
    """Keeps the service entered, on an event loop with a thread of its own."""
    loop = asyncio.new_event_loop()
    thread = Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        asyncio.run_coroutine_threadsafe(service.__aenter__(), loop).result()
        try:
            yield loop
        finally:
            asyncio.run_coroutine_threadsafe(_leave(service), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _leave(service: AbstractAsyncContextManager[object]) -> None:
    await service.__aexit__(None, None, None)
    for task in asyncio.all_tasks() - {asyncio.current_task()}:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
