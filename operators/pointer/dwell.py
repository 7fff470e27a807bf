"""Tells where the gaze rests, and for how long it has."""

from collections import deque
from statistics import median

MAX_GAP_S = 0.35  # a blink pauses a dwell; a longer gap starts it afresh
RECENT = 5  # frames, whose median says whether the gaze has moved. Noise alone then seldom ends a dwell.


class Dwell:
    def __init__(self, radius_px: float) -> None:
        self.radius_px, self.centre_px, self.held_s = radius_px, 0j, 0.0
        self.spent = False  # it has acted, and the gaze must move before it acts again
        self._recent = deque[tuple[complex, float]](maxlen=RECENT)  # each point, and the time that it adds
        self._count, self._seen_s, self._lost = 0, 0.0, True

    def restart(self, delay_s: float) -> None:
        """Starts again after the delay, or as soon as the gaze moves."""
        self.held_s, self.spent = -delay_s, False

    def lose(self) -> None:
        self._lost = True

    def add(self, point_px: complex, t: float) -> bool:
        """Returns whether a new dwell has begun."""
        if t - self._seen_s > MAX_GAP_S:
            self.held_s, self._lost = 0, True
        step_s = 0 if self._lost else t - self._seen_s
        self._seen_s, self._lost = t, False
        self._recent.append((point_px, step_s))
        now_px = complex(median(each.real for each, _ in self._recent), median(each.imag for each, _ in self._recent))
        if self._count and abs(now_px - self.centre_px) <= self.radius_px:
            self.held_s += step_s
            if abs(point_px - self.centre_px) <= 2 * self.radius_px:
                self._count = self._count + 1 if self.held_s > 0 else RECENT
                self.centre_px += (point_px - self.centre_px) / self._count
            return False
        arrived = [each for each in self._recent if abs(each[0] - now_px) <= self.radius_px] or [(now_px, 0)]
        self.centre_px, self._count = sum(each for each, _ in arrived) / len(arrived), len(arrived)
        self.held_s, self.spent = sum(each_s for _, each_s in arrived[1:]), False
        return True
