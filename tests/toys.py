"""Operators whose right answers are obvious, for testing the engine."""

import itertools
import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from gazepipe.pipeline import Capture, Feed, Missing, Operator, Source, Stamp


class Count(Source[int]):
    frames: int = 20
    times_s: list[float] | None = None

    def read(self):
        for number, time_s in enumerate(self.times_s or np.arange(self.frames) / 100):
            yield Capture(number, float(time_s))


class Ticker(Source[int]):
    live = True

    period_s: float = 0.01
    frames: int | None = None
    lag_s: float = 0  # how long before it is given each frame was captured

    def read(self):
        for number in itertools.islice(itertools.count(), self.frames):
            time.sleep(self.period_s)
            yield Capture(number, time.perf_counter() - self.lag_s, time.time() - self.lag_s)


class Watch(Source[float]):
    """Gives the calendar time of each capture."""

    live = True

    lag_s: float = 0

    def read(self):
        return (Capture(each.unix_time, each.time_s, each.unix_time) for each in Ticker(lag_s=self.lag_s).read())


class Apart(Operator):
    def process(self, a: float, b: float) -> int:
        return round(1000 * abs(a - b))


class Add(Operator):
    amount: int = 1
    delay_s: float = 0

    def process(self, number: int) -> int:
        time.sleep(self.delay_s)
        return number + self.amount


class Nudge(Operator):
    shift: int

    def process(self, number: int) -> int:
        return number + self.shift


class Sum(Operator):
    def process(self, a: int, b: int) -> int:
        return a + b


class Text(Operator):
    def process(self, number: int) -> str:
        return str(number)


class Even(Operator):
    def process(self, number: int) -> int | Missing:
        return Missing("odd") if number % 2 else number


class OrZero(Operator):
    def process(self, number: int | None) -> int:
        return number or 0


class Divisors(Operator):
    def process(self, number: int) -> list[int]:
        return [each for each in range(2, number) if number % each == 0]


class Bell(Feed[str]):
    def reset(self):
        super().reset()
        for event, t in (("a", 0.015), ("b", 0.018), ("c", 0.04)):
            self.post(event, t)


class Fail(Operator):
    how: str = "raise"
    on: tuple[int, ...] = ()
    once: Path | None = None  # fail only until this file exists

    def open(self):
        if self.how == "open":
            raise ValueError("no luck")

    def process(self, number: int) -> int:
        if (not self.on or number in self.on) and not (self.once and self.once.exists()):
            if self.once:
                self.once.touch()
            if self.how == "die":
                psutil.Process().kill()
            if self.how == "hang":
                time.sleep(600)
            raise ValueError("no luck")
        return number


class Log(Operator):
    """Writes only when it closes, unless `eager`."""

    path: Path
    eager: bool = False

    def open(self):
        self._file = self.path.open("a", buffering=1 if self.eager else 1 << 20)

    def process(self, number: int | Missing, stamp: Stamp) -> None:
        print(stamp.frame, stamp.t, number.reason if isinstance(number, Missing) else number, file=self._file)

    def close(self):
        print("closed", file=self._file)
        self._file.close()


class Pid(Operator):
    def process(self, number: int) -> int:
        return os.getpid()


@dataclass
class Picture:
    number: int
    pixels: np.ndarray


class Paint(Operator):
    def process(self, number: int) -> Picture:
        return Picture(number, np.full((240, 320, 3), number % 256, np.uint8))


class Hoard(Operator):
    """Keeps a view of every picture, and counts those that still hold what they did."""

    def reset(self):
        self._kept = []

    def process(self, picture: Picture) -> int:
        self._kept.append((picture.number, picture.pixels[5:, ::2].T))
        return sum(bool((pixels == number).all()) for number, pixels in self._kept)


class Brightness(Operator):
    def process(self, picture: Picture) -> int:
        return round(float(picture.pixels.mean()))


class Shift(Operator):
    """Learns what to add to reach the targets."""

    state: float = 0

    def fit(self, inputs, targets):
        self.state = float(np.mean(np.subtract(targets, inputs)))

    def process(self, number: int) -> int:
        return round(number + self.state)


class Memorise(Operator):
    state: int = 0

    def fit(self, inputs, targets):
        self.state = len(inputs)

    def process(self, picture: Picture) -> int:
        return self.state


class Ramble(Operator):
    """Every other answer is long."""

    def process(self, number: int) -> str:
        return str(number) * (300_000 if number % 2 else 1)


class Length(Operator):
    def process(self, text: str) -> int:
        return len(text)


class Erratic(Operator):
    delays_ms: list[int]
    fails_on: list[int]
    silent_on: list[int]

    def process(self, a: int, b: int | None, stamp: Stamp) -> int | Missing:
        time.sleep(self.delays_ms[stamp.frame % len(self.delays_ms)] / 1000)
        if stamp.frame in self.fails_on:
            raise ValueError("no luck")
        return Missing("silent") if stamp.frame in self.silent_on else 3 * a + (b or 0) + 1
