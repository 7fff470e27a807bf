"""Python imports this as it starts on the reader's machine, whose camera films a person who looks at what is drawn."""

import builtins
import math
import os
from functools import cache, partial
from pathlib import Path

import cv2

from tests.app.studio.actors import frames_by_target
from tests.app.studio.machine import Machine, install

FOLDER = Path(os.environ["READERS_MACHINE"])
install(FOLDER)
machine = cache(partial(Machine, FOLDER))


class CountingCapture(cv2.VideoCapture):
    def retrieve(self):
        with (FOLDER / "frames").open("a") as count:
            count.write(".")
        return super().retrieve()


def draw(x, y):
    machine().look_at(min(frames_by_target(), key=partial(math.dist, (x, y))))


cv2.VideoCapture, builtins.draw = CountingCapture, draw
