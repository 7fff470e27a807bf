"""A running studio, and a simulated person to sit at it."""

import math
import shutil
import subprocess
import time
from collections import defaultdict
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from itertools import count
from pathlib import Path
from threading import Event, Thread

import msgpack
import numpy as np
import zmq

from gazepipe.operators.sources.media import read_video
from gazepipe.operators.sources.recording_format import read_description, read_targets
from gazepipe.pipeline.sockets import connected
from tests.support import COMMAND, environment, free_port, wait_until

PERSON, GRID = Path(__file__).with_name("person"), Path(__file__).with_name("grid")
GRID_POINTS = [(x, y) for y in (0.1, 0.5, 0.9) for x in (0.1, 0.5, 0.9)]
SCREEN = read_description(PERSON).surface
DIAGONAL_IN = round(math.hypot(*SCREEN.size_mm) / 25.4, 1)
FPS, REACTION_S, CAMERA_DELAY_S = 20, 0.22, 0.1
GLANCES = [(0.35, 0.4), (0.7, 0.55), (0.4, 0.85)]  # rendered besides the dots, for live gaze


@contextmanager
def serving(*arguments, command=(COMMAND,), **variables):
    """The process, with the link that it printed."""
    command = [*command, *map(str, arguments), "--no-browser"]
    with subprocess.Popen(
        command, env=environment() | variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            process.link = process.stdout.readline().strip()
            assert process.link, process.stderr.read()
            yield process
        finally:
            process.kill()
        assert "Traceback" not in (errors := process.stderr.read()), errors


@cache
def frames_by_target(recording=PERSON):
    targets, frames = read_targets(recording), defaultdict(list)
    for number, (image, _) in enumerate(read_video(recording / "main.mp4")):
        frames[targets[number].x, targets[number].y].append(image)
    return frames


def rendered_target(frames, point):
    target = min(frames, key=lambda each: math.dist(each, point))
    assert math.dist(target, point) < 0.003, f"no frames were rendered for {point}"
    return target


def swaying(frames, number):
    there_and_back = frames + frames[-2:0:-1]
    return there_and_back[number % len(there_and_back)]


class Person:
    """A camera, at `source`, that shows frames rendered beforehand for whichever target the person is looking at."""

    def __init__(self, fps=FPS, frames=None):
        self.source, self.sent, self._fps = f"zmq+tcp://127.0.0.1:{free_port()}", 0, fps
        self._frames = frames or frames_by_target()
        self._looks, self._stop = [(0, min(self._frames, key=partial(math.dist, (0.5, 0.5))))], Event()
        self._thread = Thread(target=self._film)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def look_at(self, point):
        """In fractions of the screen. The frames show it only after their own delay and the camera's."""
        target = rendered_target(self._frames, point)
        self._looks.append((time.perf_counter() + REACTION_S + CAMERA_DELAY_S, target))

    def _film(self):
        with connected(zmq.PUSH, self.source.removeprefix("zmq+"), sndhwm=1, immediate=1) as socket:
            for number in count():
                now_s = time.perf_counter()
                frames = self._frames[next(target for due_s, target in reversed(self._looks) if due_s <= now_s)]
                image = swaying(frames, number)
                if socket.poll(0, zmq.POLLOUT):
                    message = {"image": image.data, "height": image.shape[0], "width": image.shape[1]}
                    with suppress(zmq.Again):  # the reader has just gone
                        socket.send(msgpack.packb(message), zmq.NOBLOCK, copy=False)
                        self.sent += 1
                if self._stop.wait(now_s + 1 / self._fps - time.perf_counter()):
                    return


DOT = """() => {
    const box = document.getElementById("dot").getBoundingClientRect();
    return box.width ? [(box.x + box.width / 2) / screen.width, (box.y + box.height / 2) / screen.height] : null;
}"""


def follow_dots(page, person, until, patience_s=120):
    """Has the person look wherever a full-screen page draws its dot. Gives the seconds of theirs that it took."""
    last, frames, deadline_s = None, [], time.monotonic() + patience_s
    while not page.is_visible(until):
        assert time.monotonic() < deadline_s, page.inner_text("body")
        if point := page.evaluate(DOT):
            frames.append(person.sent)
            if last is None or math.dist(point, last) > 0.001:
                person.look_at(last := point)
        page.wait_for_timeout(25)
    return (frames[-1] - frames[0]) / FPS


POINT = """async () => {
    const points = [];
    while (points.length < 6) {
        await new Promise((done) => new MutationObserver(done).observe(point, { attributeFilter: ["style"] }));
        points.push([parseFloat(point.style.left) / 100, parseFloat(point.style.top) / 100]);
    }
    return points;
}"""


def live_error_mm(page, person, point):
    person.look_at(point)
    sent = person.sent
    wait_until(lambda: person.sent > sent + 12)
    return np.mean([math.hypot(*np.subtract(each, point) * SCREEN.size_mm) for each in page.evaluate(POINT)])


@contextmanager
def tab(browser, link, size_px=(1920, 1080), **options):
    """A page that fills its screen, and in which nothing may go wrong or come from elsewhere."""
    size, faults = {"width": size_px[0], "height": size_px[1]}, []
    with browser.new_context(viewport=size, screen=size, **options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on(
            "request",
            lambda request: request.url.startswith((link.split("#")[0], "data:")) or faults.append(request.url),
        )
        page.goto(link)
        yield page
    assert not faults, faults


def chromium(browser, *flags, **options):
    """Another browser like that one, with flags of its own."""
    return closing(browser.browser_type.launch(executable_path=shutil.which("chromium"), args=flags, **options))
