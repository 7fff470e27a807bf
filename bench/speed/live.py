"""Plays a camera to a tracker in another process, and prints as JSON what the tracker costs once it has warmed up.

usage: python -m bench.speed.live PICTURES FRAMES KIND COMMAND...      (in a network namespace, as its ports are fixed)
"""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import cv2
import msgpack
import numpy as np
import psutil
import zmq

from gazepipe.operators.sources.media import list_pictures
from gazepipe.pipeline.sockets import connected

from .clips import FPS, to_and_fro

CAMERA_PORT, POINTS = 8081, "tcp://127.0.0.1:5577"
HTTP, ZEROMQ = f"http://127.0.0.1:{CAMERA_PORT}/video", f"tcp://127.0.0.1:{CAMERA_PORT}"
WARM_UP_FRAMES, SILENCE_MS = 45, 20_000
Send = Callable[[bytes], object]


@contextmanager
def http_camera() -> Iterator[Send]:
    """Serves MJPEG as an IP camera does."""
    with socket.create_server(("127.0.0.1", CAMERA_PORT)) as server, server.accept()[0] as client:
        client.recv(4096)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")
        yield client.sendall


@contextmanager
def zeromq_camera() -> Iterator[Send]:
    with connected(zmq.PUSH, ZEROMQ, immediate=True) as pusher:
        pusher.poll(flags=zmq.POLLOUT)
        yield lambda message: pusher.send(message, copy=False)


def _part(jpeg: bytes) -> bytes:
    return b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)


def _file(jpeg: bytes) -> bytes:
    return bytes(msgpack.packb({"image": jpeg}))


def _raw(jpeg: bytes) -> bytes:
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert image is not None
    return bytes(msgpack.packb({"image": image.tobytes(), "height": image.shape[0], "width": image.shape[1]}))


class Kind(NamedTuple):
    source: str  # as `--input` takes it
    camera: Callable[[], AbstractContextManager[Send]]
    message_of: Callable[[bytes], bytes]  # a JPEG file


KINDS = {
    "mjpeg": Kind(HTTP, http_camera, _part),
    "jpeg": Kind(f"zmq+{ZEROMQ}", zeromq_camera, _file),
    "raw": Kind(f"zmq+{ZEROMQ}", zeromq_camera, _raw),
}


def play(kind: str, messages: list[bytes], sent_s: list[float]) -> None:
    with suppress(ConnectionError), KINDS[kind].camera() as send:
        started_s = time.perf_counter()
        for number, message in enumerate(to_and_fro(messages)):
            time.sleep(max(0, started_s + number / FPS - time.perf_counter()))
            sent_s.append(time.perf_counter())
            send(message)


def frames_tracked(tracker: psutil.Popen) -> Iterator[int]:
    """Gives each frame's number as its point comes: on ZeroMQ from gazepipe, and on standard output from a peer."""
    if POINTS not in tracker.args:
        yield from map(int, tracker.stdout)
        return
    with connected(zmq.SUB, POINTS) as subscriber:
        subscriber.subscribe(b"gaze")
        while subscriber.poll(SILENCE_MS):
            yield msgpack.unpackb(subscriber.recv_multipart()[1])["frame"]


def main(pictures: str, frames: str, kind: str, *command: str) -> None:
    messages, sent_s = (
        [KINDS[kind].message_of(path.read_bytes()) for path in list_pictures(Path(pictures))],
        list[float](),
    )
    Thread(target=play, args=(kind, messages, sent_s), daemon=True).start()
    tracker, delays_s = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL), list[float]()

    def cpu_s() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in (tracker, *tracker.children(recursive=True)))

    try:
        tracked = frames_tracked(tracker)
        first, started_s = next(frame for frame in tracked if frame >= WARM_UP_FRAMES), cpu_s()
        for _ in range(int(frames)):
            frame = next(tracked)
            delays_s.append(time.perf_counter() - sent_s[frame])
        used_s, size_mb = cpu_s() - started_s, tracker.memory_info().rss / 1e6
        if dropped := frame - first - len(delays_s):
            print(f"{dropped} frames were dropped, which adds to the next row's CPU time.", file=sys.stderr)
        print(json.dumps({"cpu_s": used_s / len(delays_s), "delays_s": delays_s, "memory_mb": size_mb}))
    finally:
        tracker.terminate()
        tracker.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
