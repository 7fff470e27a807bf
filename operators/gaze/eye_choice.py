"""Which of the eyes give the point."""

import logging
import math
from collections import deque
from collections.abc import Sequence
from typing import Literal

from ..geometry import Array, length
from ..messages import EYE_NAMES, EyePair

EyeChoice = Literal["auto", "both", "left", "right"]

MIN_GAP_RAD = math.radians(10)  # between the eyes' points; a smaller squint is lost in a webcam's noise
# The gap is averaged, and capped first, since a few poor frames part sound eyes too.
GAP_MEMORY_S, MAX_GAP, TOGETHER_GAP = 2, 2, 0.7
NOTICE_S = 3
SAMPLE_PERIOD_S, SACCADE_RAD = 0.15, math.radians(7)
REST_SHARE = 0.35  # of a saccade, below which a movement counts as rest
# Evidence is in natural logarithms of the odds. Each kind has a limit, so that the other eye can take over.
PER_SACCADE, PER_FIRST_SACCADE, SACCADES_LIMIT = 3, 1.5, 6
LOOK_S, PLACES_LIMIT = 0.5, 2
LEANING_EVIDENCE, SURE_EVIDENCE = 0.4, 2.5
PLACE_SIGMA, PLACE_NOISE = 0.35, 0.15  # of looks around the middle, and of one eye's point, in shares of the surface
log = logging.getLogger("gazepipe")


def chosen_eyes(choice: EyeChoice, *, mirrored: bool) -> EyePair:
    """Returns whether each eye of the picture is allowed. A mirrored picture shows the left eye as a right one."""
    left, right = choice != "right", choice != "left"
    return (right, left) if mirrored else (left, right)


class SquintMonitor:
    """Notices that the eyes no longer point at one place, and weighs the evidence on which of them still looks.

    That eye makes saccades which the other does not follow, and its points lie nearer the middle of the surface.
    """

    def __init__(self, *, mirrored: bool) -> None:
        self._names = EYE_NAMES[::-1] if mirrored else EYE_NAMES
        self._by_saccades = self._by_places = 0.0  # for the left eye
        self._samples: deque[tuple[complex, complex, bool]] = deque(maxlen=3)
        self._sampled_t = self._t = -math.inf
        self._mean_gap = self._weight = 0.0
        self._parted_t: float | None = None
        self._fallback, self._told = 0, False

    @property
    def is_sure(self) -> bool:
        return abs(self._by_saccades + self._by_places) >= SURE_EVIDENCE

    def looking_eye(self, points: Array, in_head: Array, t: float, gap: float, clearer: int) -> int | None:
        """Returns the index of the eye to use alone, or None for both. With no evidence, that is the clearer eye.

        It takes each eye's point in fractions of the surface, its axis in the head's frame, and the gap between the
        points over the most that sound eyes show.
        """
        self._weight, self._t = self._weight * math.exp(-abs(t - self._t) / GAP_MEMORY_S) + 1, t
        self._mean_gap += (min(gap, MAX_GAP) - self._mean_gap) / self._weight
        if self._parted_t is None and self._mean_gap > 1:
            self._parted_t, self._fallback = t, clearer
        elif self._mean_gap < TOGETHER_GAP:
            self._parted_t = None
        if t - self._sampled_t >= SAMPLE_PERIOD_S:
            self._sampled_t = t
            self._samples.append((complex(*in_head[0, :2]), complex(*in_head[1, :2]), self._mean_gap > TOGETHER_GAP))
            if gap > 1:
                self._weigh_saccade()
                self._weigh_places(points)
        if self._parted_t is None:
            return None
        evidence = self._by_saccades + self._by_places
        eye = int(evidence < 0) if abs(evidence) > LEANING_EVIDENCE else self._fallback
        if t - self._parted_t >= NOTICE_S and self.is_sure and not self._told:
            self._told = True
            log.warning(
                "The %s eye has stopped following the %s one, which is used alone while that lasts. "
                "If it is the other way round, choose with --set mapper.eye=%s.",
                *(self._names[each] for each in (1 - eye, eye, 1 - eye)),
            )
        return eye

    def _weigh_saccade(self) -> None:
        """Counts a jump that ends at rest, made by one eye alone. The one that parts them may be the squint itself."""
        if len(self._samples) < 3:
            return
        left, right, were_apart = zip(*self._samples, strict=True)
        sign = _jumps_alone(left, right) - _jumps_alone(right, left)
        step = sign * (PER_SACCADE if were_apart[0] else PER_FIRST_SACCADE)
        self._by_saccades = _limited(self._by_saccades + step, SACCADES_LIMIT)

    def _weigh_places(self, points: Array) -> None:
        left, right = length(points - 0.5).tolist()
        if abs(left - right) > PLACE_NOISE:
            evidence = (right**2 - left**2) / (2 * PLACE_SIGMA**2)
            self._by_places = _limited(self._by_places + evidence * SAMPLE_PERIOD_S / LOOK_S, PLACES_LIMIT)


def _jumps_alone(path: Sequence[complex], other: Sequence[complex]) -> bool:
    jump_rad = abs(path[1] - path[0])
    return jump_rad > SACCADE_RAD and max(abs(path[2] - path[1]), abs(other[2] - other[0])) < REST_SHARE * jump_rad


def _limited(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
