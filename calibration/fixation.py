"""Decides which frames show the eyes at rest on a target, before anything has been calibrated."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..operators.geometry import Array, length
from ..operators.geometry.parallel import frames_needed
from ..operators.messages import Gaze, Target
from ..pipeline.packet import Packet

REACTION_S = 0.2  # nobody's eyes arrive sooner
BLIND_DELAY_S = 0.8  # for the eyes and the camera together, where the jump cannot be seen
LANDING_S, RECENT_S, GAP_S = 0.08, 0.3, 0.7
SACCADE_TIMEOUT_S, TIMEOUT_S = 3.0, 6.0  # for the eyes to jump, and to rest
SACCADE_SHARE = 0.4  # of the step between two targets. An uncalibrated tracker may see far less than all of it.
STEADY_MM, STEADY_JITTERS, SURE_MM = 35, 3, 8
LAGS_S = np.arange(-0.1, 1.2, 0.01)


@dataclass(eq=False)
class Sample:
    """A sample is a frame in which the eyes were measured."""

    packet: Packet  # only what calibration needs
    gaze: Gaze | None  # a rough one, if the graph gives it
    target: Target | None = None
    face: int = 0  # its number, while several take turns

    @cached_property
    def point_mm(self) -> Array | None:
        return np.multiply(self.gaze.raw_point, self.gaze.surface.size_mm) if self.gaze else None

    @property
    def t(self) -> float:
        return self.packet.stamp.t


def by_face(samples: Iterable[Sample]) -> dict[int, list[Sample]]:
    faces = defaultdict(list)
    for sample in samples:
        faces[sample.face].append(sample)
    return faces


def median_mm(samples: list[Sample]) -> Array | None:
    points_mm = [sample.point_mm for sample in samples if sample.point_mm is not None]
    return np.median(points_mm, axis=0) if points_mm else None


class FixationDetector:
    """A detector waits for the eyes to leave `before_mm` and come to rest, so it need not know any delay."""

    def __init__(self, before_mm: Array | None, step_mm: float, hold_s: float) -> None:
        self._before_mm, self._step_mm, self._hold_s = before_mm, step_mm, hold_s
        self._samples: list[Sample] = []
        self.fixation: list[Sample] = []

    @property
    def progress(self) -> float:
        return min(1, (self.fixation[-1].t - self.fixation[0].t) / self._hold_s) if self.fixation else 0

    def add(self, sample: Sample) -> bool:
        """Returns whether `fixation` is now long enough."""
        if self._samples and sample.t - self._samples[-1].t > GAP_S:  # the person was away
            self._samples.clear()
        self._samples.append(sample)
        waited_s = sample.t - self._samples[0].t
        if waited_s > TIMEOUT_S:
            self.fixation = self._after(waited_s - self._hold_s)
            return True
        pointed = [each for each in self._after(REACTION_S) if each.point_mm is not None]
        if 2 * len(pointed) < len(self._after(REACTION_S)):
            self.fixation = self._after(BLIND_DELAY_S)
            return self.progress == 1
        jumps = self._before_mm is not None and self._step_mm > 0 and waited_s < SACCADE_TIMEOUT_S
        self.fixation = self._steady(pointed, jumps=jumps)
        if self._before_mm is None:
            self.fixation = [each for each in self.fixation if each.t >= self._samples[0].t + BLIND_DELAY_S]
        if self.progress < 1:
            return False
        sure = frames_needed(np.array([each.point_mm for each in self.fixation]), SURE_MM) is not None
        return sure or self.fixation[-1].t - self.fixation[0].t > 2 * self._hold_s

    def _after(self, delay_s: float) -> list[Sample]:
        return [sample for sample in self._samples if sample.t >= self._samples[0].t + delay_s]

    def _steady(self, samples: list[Sample], *, jumps: bool) -> list[Sample]:
        """Returns the run of frames, up to now, that lie near the latest ones."""
        if len(samples) < 3:
            return []
        points_mm, times_s = (
            np.array([sample.point_mm for sample in samples]),
            np.array([sample.t for sample in samples]),
        )
        fixation_mm = np.median(points_mm[-max(3, int((times_s > times_s[-1] - RECENT_S).sum())) :], axis=0)
        distances_mm = length(points_mm - fixation_mm)
        near = distances_mm < max(STEADY_MM, STEADY_JITTERS * np.median(length(np.diff(points_mm, axis=0))))
        if jumps:
            if length(fixation_mm - self._before_mm) < SACCADE_SHARE * self._step_mm:
                return []
            near &= distances_mm < length(points_mm - self._before_mm)
        # One stray frame, as beside a blink, does not end a run.
        start = np.r_[0, np.flatnonzero(~near[1:] & ~near[:-1]) + 2].max()
        run = [sample for sample, kept in zip(samples[start:], near[start:], strict=True) if kept]
        return [sample for sample in run if sample.t >= run[0].t + LANDING_S]


def pursuit_lag_s(points_mm: Array, targets_by_lag: Array) -> float:
    """Returns how far the eyes and the camera trail a moving target: the lag at which an affine map fits best.

    `targets_by_lag` has the target's place at each frame, for each of `LAGS_S`.
    """
    design = np.c_[points_mm, np.ones(len(points_mm))]
    errors = [np.median(length(design @ np.linalg.lstsq(design, targets)[0] - targets)) for targets in targets_by_lag]
    return float(LAGS_S[np.argmin(errors)])
