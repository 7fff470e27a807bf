"""The geometric person in real time, for runs in any process, and a watcher who finds a dot on a real screen."""

import json
import math
import time
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

import numpy as np

from gazepipe.operators.messages import Rays
from gazepipe.pipeline import Capture, Missing, Source
from tests.calibration.simulated_person import FPS, SCREEN, rays_at

DOTS = [(0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9), (0.5, 0.5)]
SIZES = {"size_mm": SCREEN.size_mm, "size_px": SCREEN.size_px}
DELAY_S = 0.25  # of the eyes and the camera together


class LiveRays(Source[Rays]):
    live = True

    plan: Path

    def read(self):
        rng = np.random.default_rng(0)
        while not self.stopping:
            time.sleep(1 / FPS)
            now = time.time()
            steps = map(json.loads, reversed(self.plan.read_text().split("\n")[:-1]))  # whole lines only
            doing = next(each for since, each in steps if since <= now)
            if doing != "silent":
                value = Missing(doing) if isinstance(doing, str) else rays_at(doing, 4 * math.sin(2 * now), rng)
                yield Capture(value, time.perf_counter(), now)


class LivePerson:
    """`slip` is added to each look, as when the screen has moved."""

    def __init__(self, folder):
        self._path, self.slip = folder / "plan.jsonl", (0, 0)
        self.do((0.5, 0.5))
        nodes = {
            "rays": {"op": "tests.calibration.live_person:LiveRays", "plan": str(self._path)},
            "mapper": {"op": "mapper", "in": "rays"},
            "smooth": {"op": "smooth", "in": "mapper"},
        }
        self.graph = folder / "person.yaml"
        self.graph.write_text(json.dumps({"nodes": nodes}))

    def look_at(self, point):
        self.do(np.add(point, self.slip).tolist(), DELAY_S)

    def do(self, doing, delay_s=0):
        """That is a point, a status, or `silent` for a camera that gives nothing."""
        with self._path.open("a") as plan:  # Windows cannot replace a file that is being read
            plan.write(json.dumps((time.time() + delay_s, doing)) + "\n")


def miss_mm(gaze, target, surface=SCREEN):
    return math.hypot(*np.subtract(gaze, target) * surface.size_mm)


@contextmanager
def watching(display, on_dot):
    """Calls `on_dot` with the middle of the white on the screen, whenever that is a dot and has moved."""
    from mss import MSS

    stop = Event()

    def watch():
        last = (-1, -1)
        with MSS(display=display) as screen:
            while not stop.wait(0.04):
                pixels = np.asarray(screen.grab(screen.monitors[0]))[::2, ::2]
                rows, columns = np.nonzero(pixels.view(np.uint32)[..., 0] & 0xFFFFFF == 0xFFFFFF)
                if len(rows) and 3 <= np.ptp(rows) < 40 and abs(np.ptp(columns) - np.ptp(rows)) < 3:
                    point = (columns.mean() + 0.25) / pixels.shape[1], (rows.mean() + 0.25) / pixels.shape[0]
                    if math.dist(point, last) > 0.01:
                        on_dot(last := point)

    thread = Thread(target=watch)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
