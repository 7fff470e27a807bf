"""Leads a person's eyes from target to target, through a presenter."""

import asyncio
import math
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

import numpy as np

from ..operators.geometry import Array, length
from ..operators.messages import Surface, Target
from ..pipeline import Missing
from ..pipeline.packet import Packet
from .fixation import BLIND_DELAY_S, LAGS_S, RECENT_S, TIMEOUT_S, Sample, pursuit_lag_s
from .live import HOLD_S, LiveCalibration
from .patterns import MIDDLE, Point
from .patterns.pattern import Pursuit
from .patterns.spoken import PLACES
from .presenter import Presenter, Prompt

SPOKEN_HOLD_S, SWAY_HOLD_S = 1.5, 2.5
MIN_SWAY_DEG = 1.5
DEFAULT_LAG_S = 0.15
LOST_S, RESUME_S = 1, 1.5  # a moving target stops after the first, and then waits for the second
PATH_SAMPLES, MAX_PATH_FRAMES = 361, 240
ABSENT = "no_face", "no_camera", "no_frame"
T = TypeVar("T")


class SampleCollector:
    """A collector shows targets, and feeds the presenter's frames to a live calibration.

    It waits for a person who has left. With `spoken`, the surface is not the screen, so targets are named aloud.
    """

    def __init__(self, presenter: Presenter, live: LiveCalibration, surface: Surface, spoken: bool) -> None:
        self.presenter, self.live, self.surface, self.spoken = presenter, live, surface, spoken

    @property
    def samples(self) -> list[Sample]:
        return [sample for each in self.live.collected.values() for sample in each]

    @property
    def head_is_still(self) -> bool:
        heads_deg = [sample.gaze.head_deg for sample in self.samples if sample.gaze]
        return bool(heads_deg) and float(length(np.std(heads_deg, axis=0))) < MIN_SWAY_DEG

    async def greet(self, words: str, seconds: float) -> None:
        """Waits until the person has been in view for that long."""
        reply = await self.presenter.ask(Prompt(words, words * self.spoken, point=None if self.spoken else MIDDLE))
        samples = await self._in_view_for(seconds)
        if not self.spoken:
            recent = [sample for sample in samples if sample.t > samples[-1].t - RECENT_S]
            self.live.rest_at(Target(*reply.on_screen(MIDDLE), self.surface), recent)

    async def show(self, point: Point, done: float, words: str = "") -> tuple[Prompt, Target]:
        """Returns the prompt, and where its point was drawn."""
        words = words or (f"Look at {PLACES[point]}." if self.spoken else "")
        reply = await self.presenter.ask(prompt := Prompt(words, words * self.spoken, point, done=done))
        return prompt, Target(*reply.on_screen(point), self.surface)

    async def look_at(
        self, point: Point, done: float, words: str = "", hold_s: float = 0
    ) -> tuple[Target, list[Sample]]:
        """Returns where it was drawn, and the samples: none if a visible face's eyes are unreadable."""
        prompt, target = await self.show(point, done, words)
        look = self.live.look(target, hold_s=hold_s or (SPOKEN_HOLD_S if self.spoken else HOLD_S), timeout_s=None)
        return target, await self.wait_for(look.done, prompt) or []

    async def ask_for_sway(self, point: Point, done: float) -> list[Sample]:
        words = "Keep looking there, and turn your head gently from side to side."
        return (await self.look_at(point, done, words, SWAY_HOLD_S))[1]

    async def wait_for(self, step: Future[T], prompt: Prompt) -> T | None:
        """Feeds frames to a step that takes a look, and gives up on it if the eyes stay unreadable."""
        read_t = math.inf
        try:
            while not step.done():
                packet = await self._next_packet()
                prompt.progress, absent = self.live.progress, self._is_absent(packet)
                read_t = packet.stamp.t if absent or self.live.sample(packet) else min(read_t, packet.stamp.t)
                if packet.stamp.t - read_t > TIMEOUT_S:
                    return None
            return step.result()
        finally:
            step.cancel()

    async def follow(self, pursuit: Pursuit) -> None:
        """Shows a moving target, and labels the samples of the eyes' pursuit. It stops while the person is unseen."""

        def path(times_s: Array) -> Array:
            return pursuit.path(np.clip(times_s / pursuit.duration_s, 0, 1))

        seen: list[tuple[float, Sample]] = []  # each with its time along the path
        start_s = 0.0
        while True:
            places = [(x, y) for x, y in path(np.linspace(start_s, pursuit.duration_s, PATH_SAMPLES)).tolist()]
            reply = await self.presenter.ask(Prompt(path=places, path_s=pursuit.duration_s - start_s))
            if await self._pursue(start_s, pursuit.duration_s + DEFAULT_LAG_S, seen):
                break
            start_s = max(0, seen[-1][0] - BLIND_DELAY_S) if seen else 0
            x, y = path(np.array([start_s]))[0].tolist()
            await self.presenter.ask(Prompt("Look at the dot. It will go on from here.", point=(x, y)))
            await self._in_view_for(RESUME_S)
        for face in {sample.face for _, sample in seen}:
            own = [(time_s, sample) for time_s, sample in seen if sample.face == face]
            lag_s = DEFAULT_LAG_S
            if pointed := [(time_s, sample.point_mm) for time_s, sample in own if sample.point_mm is not None]:
                times_s, points_mm = map(np.array, zip(*pointed, strict=True))
                lag_s = pursuit_lag_s(points_mm, np.array([path(times_s - each_s) for each_s in LAGS_S]))
            for time_s, sample in own[:: 1 + len(own) // MAX_PATH_FRAMES]:
                x, y = path(np.array([time_s - lag_s]))[0].tolist()
                sample.target = Target(*reply.on_screen((x, y)), self.surface)
        self.live.collected[pursuit] = [sample for _, sample in seen]

    async def _pursue(self, start_s: float, end_s: float, seen: list[tuple[float, Sample]]) -> bool:
        """Adds the samples of that stretch of the path to `seen`, and returns whether its end was reached."""
        zero_t = present_t = math.inf
        with suppress(TimeoutError):  # a camera that has stalled gives no frames to count
            while True:
                async with asyncio.timeout(LOST_S):
                    t = (packet := await self._next_packet()).stamp.t
                zero_t, present_t = min(zero_t, t), min(present_t, t)
                if t - present_t > LOST_S:
                    break
                present_t = present_t if self._is_absent(packet) else t
                if (sample := self.live.sample(packet)) and t - zero_t > BLIND_DELAY_S:
                    seen.append((start_s + t - zero_t, sample))
                if start_s + t - zero_t >= end_s:
                    return True
        return False

    async def _in_view_for(self, seconds: float) -> list[Sample]:
        samples: list[Sample] = []
        while not samples or samples[-1].t - samples[0].t < seconds:
            if sample := self.live.sample(await self._next_packet()):
                samples.append(sample)
        return samples

    def _is_absent(self, packet: Packet) -> bool:
        return isinstance(answer := packet.values[self.live.graph.output], Missing) and answer.reason in ABSENT

    async def _next_packet(self) -> Packet:
        self.live.see(packet := await self.presenter.next_packet())
        return packet
