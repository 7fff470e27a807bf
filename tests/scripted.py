"""Gaze whose right answers are known, and ways to feed it to sinks."""

import itertools
import json
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from threading import Event, Thread

import pytest

from bench.accuracy.scan_paths import gaze_at
from gazepipe.operators.messages import Gaze
from gazepipe.pipeline import Capture, Missing, Source, Stamp
from gazepipe.pipeline.graph import Node
from gazepipe.pipeline.runtime.stage import opened
from tests.support import free_port, need, without_network

NASTY = '=1+1 <b x="y"/> & é'
HALVES = "name,x,y,width,height\nleft,0,0,0.5,1\nright,0.5,0,0.5,1\n"
MARKED = "--start", "trial * start", "--end", "trial * end"


class Script(Source[Gaze]):
    """Each step is x, y and a number of frames, or else a status and a number of frames."""

    steps: list[tuple[float, float, int] | tuple[str, int]]
    rate_hz: float = 30
    endless: bool = False
    pause_s: float = 0
    """With this, frames come at that pace, with a time of capture as if live, but none is dropped."""

    def read(self):
        values = [gaze_at(*step) if len(step) == 2 else Missing(*step) for *step, n in self.steps for _ in range(n)]
        for number, value in enumerate(itertools.cycle(values) if self.endless else values):
            time.sleep(self.pause_s)
            yield Capture(value, number / self.rate_hz, time.time() if self.pause_s else None)


def script(folder, steps, **more):
    """A graph file."""
    node = {"op": "tests.scripted:Script", "steps": steps, **more}
    (folder / "script.yaml").write_text(json.dumps({"nodes": {"script": node}}))
    return folder / "script.yaml"


def operator(op, resuming=False, **parameters):
    return opened(Node(op, op, parameters=parameters), resuming=resuming)


def saved_run(path, steps, markers=()):
    """A CSV of those steps, with markers beside it, each a time and a label."""
    with operator("csv", path=path) as sink:
        for frame, capture in enumerate(Script(steps=steps).read()):
            sink.process(capture.value, Stamp(frame, capture.time_s))
    path.with_suffix(".events.csv").write_text(
        "kind,t,label\n" + "".join(f"marker,{t},{text}\n" for t, text in markers), "utf-8"
    )
    return path


def address():
    return f"tcp://127.0.0.1:{free_port()}"


def three_free_ports():
    while True:
        port = free_port()
        with suppress(OSError, OverflowError), ExitStack() as stack:
            for step in range(3):
                stack.enter_context(socket.create_server(("127.0.0.1", port + step)))
            return port


class Live:
    """Plays one point over and over, each frame captured `AGE_S` ago, and gathers the markers that come back."""

    AGE_S = 5

    def __init__(self):
        self.gaze, self.markers, self.epoch = gaze_at(0.25, 0.1), [], time.time() - self.AGE_S
        self.done = Event()

    def play(self, sink):
        for frame in itertools.count():
            if self.done.wait(0.005):
                return
            captured = time.time() - self.AGE_S
            stamp = Stamp(frame, captured - self.epoch, captured, live=True)
            self.markers += sink.process(self.gaze, stamp)

    def labels(self):
        return [marker.label for marker in self.markers]


@contextmanager
def live(op, **parameters):
    player = Live()
    with operator(op, **parameters) as sink:
        thread = Thread(target=player.play, args=[sink])
        thread.start()
        try:
            yield player
        finally:
            player.done.set()
            thread.join()


def only_loopback(*setting_up):
    """A prefix for a command that must reach nothing beyond itself."""
    need("ip", "nsenter")
    return [*without_network(), "sh", "-c", " && ".join(["ip link set lo up", *setting_up, 'exec "$@"']), "sh"]


def on_a_small_disk(folder, size_kib):
    """A prefix for a command that writes to `folder`, which fills up. What it wrote is left in `folder`/../kept."""
    need("unshare")
    folder.mkdir()
    mount = f"mount -t tmpfs -o size={size_kib}k none '{folder}'"
    if subprocess.run(["unshare", "--mount", "sh", "-c", mount], capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    then = f"status=$?; cp -r '{folder}' '{folder.with_name('kept')}'; exit $status"
    return ["unshare", "--mount", "sh", "-c", f'{mount}; "$@"; {then}', "sh"]
