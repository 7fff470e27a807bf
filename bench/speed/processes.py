"""Times the `gazepipe` command from outside, as a user meets it."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgpack
import psutil
import zmq

from gazepipe.pipeline.sockets import connected

COMMAND = Path(sys.executable).with_name("gazepipe")
SILENT_SOURCE, SETTLING_S, IDLING_S = "zmq+tcp://127.0.0.1:5599", 3, 5
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # an installed package is compiled only once
# The peers send usage metrics, or look for other machines, so they run where there is only loopback.
OFFLINE = "unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-"


@contextmanager
def started(*arguments: object, command: Path = COMMAND) -> Iterator[psutil.Popen]:
    quiet = subprocess.DEVNULL
    process = psutil.Popen([command, *map(str, arguments)], stdout=quiet, stderr=quiet, env=ENVIRONMENT)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        process.wait()


def timed(*arguments: object, command: Path = COMMAND) -> tuple[float, float]:
    """Seconds from start to end, and the peak of resident memory in megabytes."""
    started_s, peak_bytes = time.perf_counter(), 0
    with started(*arguments, command=command) as process:
        while process.poll() is None:
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.005)
        if process.returncode:
            sys.exit(f"This failed: gazepipe {' '.join(map(str, arguments))}")
    return time.perf_counter() - started_s, peak_bytes / 1e6


def first_row_s(table: Path, *arguments: object, command: Path = COMMAND) -> float:
    table.unlink(missing_ok=True)
    started_s = time.perf_counter()
    with started(*arguments, "--output", table, command=command) as process:
        while not (table.exists() and table.read_text().count("\n") > 1):
            if process.poll():
                sys.exit(f"This failed: {command} {' '.join(map(str, arguments))}")
            time.sleep(0.005)
        return time.perf_counter() - started_s


def delays_s(*arguments: object) -> list[float]:
    """From each frame's arrival until a subscriber has its point."""
    address, delays = free_address(), []
    with connected(zmq.SUB, address) as subscriber, started(*arguments, "--publish", address) as process:
        subscriber.subscribe(b"gaze")
        while process.poll() is None:
            if subscriber.poll(200):
                point = msgpack.unpackb(subscriber.recv_multipart()[1])
                delays.append(time.time() - point["unix_time"])
    return delays


def idle_share(*arguments: object) -> float:
    with started(*arguments, "--publish", free_address()) as process:
        time.sleep(SETTLING_S)
        return process.cpu_percent(IDLING_S) / 100


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def free_address() -> str:
    return f"tcp://127.0.0.1:{free_port()}"
