"""Paths, and ways to drive gazepipe as a user does."""

import asyncio
import csv
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import psutil
import pytest

from gazepipe.operators.sources.media import read_video
from gazepipe.operators.sources.recording_format import read_targets

os.environ["OMP_NUM_THREADS"] = "1"  # tests run side by side, and torch's threads would spin against each other
ROOT = Path(__file__).parents[1]
SHARED, SAMPLE = ROOT.parent / "shared", ROOT / "app" / "sample"
TWO_DEGREES_MM = 21.5  # at the sample's 615 mm: the accuracy that a good webcam tracker is held to
WINDOWS = sys.platform == "win32"
RESTARTS = pytest.mark.skipif(WINDOWS, reason="needs Linux, as Wine at times keeps a killed process's port")
COMMAND = Path(sys.executable).with_name("gazepipe.exe" if WINDOWS else "gazepipe")
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}  # for the toy operators
CONSOLE = {"creationflags": subprocess.CREATE_NO_WINDOW} if WINDOWS else {}  # a hidden one, of the child's own
CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
assert kernel.FreeConsole() and kernel.AttachConsole(int(sys.argv[1]))
assert kernel.SetConsoleCtrlHandler(None, True) and kernel.GenerateConsoleCtrlEvent(0, 0)
"""
# Each test process has ports of its own, below those that the system hands to any socket that connects.
PORTS = cycle(17000 + os.getpid() % 100 * 150 + step for step in range(0, 150, 3))


def environment():
    """With this test's own configuration folder, so that no command touches the user's."""
    return ENVIRONMENT | {name: value for name, value in os.environ.items() if name.startswith("GAZEPIPE_")}


def gazepipe(*arguments, status=0, prefix=(), **options):
    command = [*prefix, COMMAND, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, env=environment(), timeout=300, check=False, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


@contextmanager
def started(*arguments, prefix=(), command=COMMAND):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*prefix, command, *map(str, arguments)], env=environment(), **pipes, **CONSOLE) as process:
        try:
            yield process
        finally:
            process.kill()


def stop(process, number=signal.SIGTERM):
    """Asks a process from `started` to end. Windows has no signals, so there it presses Ctrl-C in its console."""
    if WINDOWS:
        subprocess.run([sys.executable, "-c", CTRL_C, str(process.pid)], check=True, **CONSOLE)
    else:
        process.send_signal(number)


def workers_of(parent):
    """By name. Other tests' browsers and servers may be children too, and on Windows launchers lie between."""
    family = (each.as_dict(["cmdline"]) | {"child": each} for each in psutil.Process(parent).children(recursive=True))
    return {each["cmdline"][-1]: each["child"] for each in family if "distributed.worker" in str(each["cmdline"])}


def wait_until(condition, patience_s=60):
    deadline_s = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return result


def run(coroutine):
    with ThreadPoolExecutor(1) as pool:  # Playwright may hold this thread's loop
        return pool.submit(asyncio.run, coroutine).result()


def free_port():
    """The two after it are not given out either."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(PORTS))):
            return port


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def lines(path):
    return path.read_text("utf-8").splitlines() if path.exists() else []


def is_private(path):
    """On Windows a file has its folder's permissions, so it need only be there."""
    return path.stat().st_mode & 0o077 == 0 or WINDOWS


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def sample_frames(part="test", count=None):
    return [image for image, _ in islice(read_video(SAMPLE / part / "main.mp4"), count)]


def mean_error_mm(points, recording=SAMPLE / "test"):
    targets = read_targets(recording)
    scored = [(point, targets[point.frame]) for point in points if point.valid and point.frame in targets]
    return np.mean([np.hypot(*np.multiply((p.x - t.x, p.y - t.y), t.surface.size_mm)) for p, t in scored])


def write_video(path, images, times_ms=None, pixels="yuv420p", rotation_deg=0):
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", options={"crf": "12", "preset": "ultrafast"})
        stream.cctx.height, stream.cctx.width = images[0].shape[:2]
        stream.cctx.pix_fmt, stream.cctx.time_base = pixels, av.AVRational(1, 1000)
        if rotation_deg:
            stream.set_display_rotation(rotation_deg)
        for image, time_ms in zip(images, times_ms or range(0, 100 * len(images), 100), strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            frame.pts, frame.time_base = time_ms, av.AVRational(1, 1000)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


def need_linux(what):
    if sys.platform != "linux":
        pytest.skip(f"needs Linux, for {what}")


def need(*programs):
    need_linux(", ".join(programs))
    if absent := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {', '.join(absent)}")


@contextmanager
def desktop(size_px=(1920, 1080)):
    """The name of a new X display."""
    need("Xvfb", "xdotool")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "{}x{}x24".format(*size_px)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def without_network():
    """A prefix for a command."""
    need("unshare")
    if subprocess.run(["unshare", "--net", "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs the right to make a network namespace")
    return ["unshare", "--net"]


def peer_python(name):
    need_linux("a peer's environment")
    if not (ROOT / name / ".installed").exists():
        pytest.skip("needs `make peers`")
    return ROOT / name / "bin" / "python"
