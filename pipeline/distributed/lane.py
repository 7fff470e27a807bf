"""The short way for a delivery between two stages of one Linux host: a datagram, straight from thread to thread.

Through ZeroMQ a message wakes three threads in turn, which takes twice as long as this.
"""

import os
import socket

MAX_DATAGRAM_BYTES = 64 * 1024


def create_lane() -> tuple[int, int]:
    """The descriptors to read from and to write to. They have no name, so only our own processes can reach them."""
    reading, writing = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
    return reading.detach(), writing.detach()


def open_lane(descriptor: int) -> socket.socket:
    return socket.socket(fileno=os.dup(descriptor))


def send_on(lane: socket.socket, message: bytes) -> None:
    if len(message) <= MAX_DATAGRAM_BYTES:
        lane.send(message)
        return
    with os.fdopen(os.memfd_create("gazepipe"), "wb") as file:  # a long one goes as an anonymous file
        file.write(message)
        file.flush()
        socket.send_fds(lane, [b"."], [file.fileno()])


def receive_from(lane: socket.socket) -> bytes:
    message, descriptors, *_ = socket.recv_fds(lane, MAX_DATAGRAM_BYTES, 1)
    if not descriptors:
        return message
    with os.fdopen(descriptors[0], "rb") as file:
        file.seek(0)
        return file.read()
