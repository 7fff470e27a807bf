"""Decides which frames show the eyes at rest on a target, before anything has been calibrated."""

from dataclasses import dataclass

import numpy as np

from ...operators.geometry import Array, length
from ...operators.geometry.parallel import frames_needed
from ...operators.messages import Target
from ...pipeline.packet import Packet

REACTION_S = 0.2  # nobody's eyes arrive sooner
BLIND_DELAY_S = 0.8  # for the eyes and the camera together, where the jump cannot be seen
LANDING_S, RECENT_S, GAP_S = 0.08, 0.3, 0.7
PATIENCE_S, GIVING_UP_S = 3.0, 6.0  # for the eyes to jump, and to rest
JUMP_SHARE = 0.4  # of the step between two targets. An uncalibrated tracker may see far less than all of it.
STEADY_MM, STEADY_JITTERS, SURE_MM = 35, 3, 8
LAGS_S = np.arange(-0.1, 1.2, 0.01)


@dataclass(eq=False)
class Sight:
    """A frame in which the eyes were measured."""

    packet: Packet  # only what calibration needs
    point_mm: Array | None  # a rough gaze point, if the graph gives one
    head_deg: tuple[float, float, float] | None
    target: Target | None = None

    @property
    def t(self) -> float:
        return self.packet.stamp.t


def middle_mm(sights: list[Sight]) -> Array | None:
    points_mm = [sight.point_mm for sight in sights if sight.point_mm is not None]
    return np.median(points_mm, axis=0) if points_mm else None


class Look:
    """Watches for the eyes to leave `before_mm` and come to rest. So it need know no delay, theirs or a camera's."""

    def __init__(self, before_mm: Array | None, step_mm: float, hold_s: float) -> None:
        self._before_mm, self._step_mm, self._hold_s = before_mm, step_mm, hold_s
        self._sights: list[Sight] = []
        self.rest: list[Sight] = []

    @property
    def progress(self) -> float:
        return min(1, (self.rest[-1].t - self.rest[0].t) / self._hold_s) if self.rest else 0

    def add(self, sight: Sight) -> bool:
        """Whether `rest` is now long enough."""
        if self._sights and sight.t - self._sights[-1].t > GAP_S:  # the person was away
            self._sights.clear()
        self._sights.append(sight)
        waited_s = sight.t - self._sights[0].t
        if waited_s > GIVING_UP_S:
            self.rest = self._after(waited_s - self._hold_s)
            return True
        pointed = [each for each in self._after(REACTION_S) if each.point_mm is not None]
        if 2 * len(pointed) < len(self._after(REACTION_S)):
            self.rest = self._after(BLIND_DELAY_S)
            return self.progress == 1
        jumps = self._before_mm is not None and self._step_mm > 0 and waited_s < PATIENCE_S
        self.rest = self._steady(pointed, jumps=jumps)
        if self._before_mm is None:
            self.rest = [each for each in self.rest if each.t >= self._sights[0].t + BLIND_DELAY_S]
        if self.progress < 1:
            return False
        sure = frames_needed(np.array([each.point_mm for each in self.rest]), SURE_MM) is not None
        return sure or self.rest[-1].t - self.rest[0].t > 2 * self._hold_s

    def _after(self, delay_s: float) -> list[Sight]:
        return [sight for sight in self._sights if sight.t >= self._sights[0].t + delay_s]

    def _steady(self, sights: list[Sight], *, jumps: bool) -> list[Sight]:
        """The run of frames, up to now, that lie near the latest ones."""
        if len(sights) < 3:
            return []
        points_mm, times_s = np.array([sight.point_mm for sight in sights]), np.array([sight.t for sight in sights])
        rest_mm = np.median(points_mm[-max(3, int((times_s > times_s[-1] - RECENT_S).sum())) :], axis=0)
        strays_mm = length(points_mm - rest_mm)
        near = strays_mm < max(STEADY_MM, STEADY_JITTERS * np.median(length(np.diff(points_mm, axis=0))))
        if jumps:
            if length(rest_mm - self._before_mm) < JUMP_SHARE * self._step_mm:
                return []
            near &= strays_mm < length(points_mm - self._before_mm)
        # One stray frame, as beside a blink, does not end a run.
        start = np.r_[0, np.flatnonzero(~near[1:] & ~near[:-1]) + 2].max()
        run = [sight for sight, kept in zip(sights[start:], near[start:], strict=True) if kept]
        return [sight for sight in run if sight.t >= run[0].t + LANDING_S]


def lag_s(points_mm: Array, tries: Array) -> float:
    """How far the eyes and the camera trail a moving target. `tries` has its place at each frame for each of LAGS_S."""
    design = np.c_[points_mm, np.ones(len(points_mm))]
    misses = [np.median(length(design @ np.linalg.lstsq(design, places)[0] - places)) for places in tries]
    return float(LAGS_S[np.argmin(misses)])
