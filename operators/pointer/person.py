"""What the person's eyes are doing, in the desktop's terms."""

import math
from collections import deque
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from ...pipeline import Missing, Stamp
from ..messages import UNLIT, Gaze
from .dwell import Dwell
from .layout import Task, View
from .screens import Screen

HISTORY_S = 0.5
JUMP = 0.2  # of the monitor's width, within that time: faster than anybody reads
LIDS_S = 0.2  # closing lids drag the gaze down for this long before the eyes count as shut
AWAY_S = 30
MOVED_CAMERA = "no_camera"  # one that was plugged in again seldom sits as it did


class Rest(NamedTuple):
    t: float
    centre_px: complex
    screen: Screen
    error_mm: float


class Person:
    """A person takes in each frame's gaze. `shut_s` and `returned` hold only for the frame that brings them about."""

    def __init__(self, screens: list[Screen], radius: float) -> None:
        self.screens, self._radius = screens, radius
        self.screen, self.dwell = screens[0], Dwell(0)  # the screen is that of the dwell
        self.t, self.step_s, self.pixel_mm = 0.0, 0.0, 0.0
        self.status, self.lost_s = "no_frame", 0.0
        self.jump_px = 0j, 0j  # from where and to where the gaze last made a long one
        self.visited: set[str] = set()  # the surfaces that the gaze has been on, and so that are calibrated
        self.shut_s = 0.0  # for how long the eyes had been shut
        self.returned = False  # from an absence, or the computer from its sleep
        self._history, self._unix_time = deque[Rest](), math.inf
        self._shut_s, self._away = 0.0, False

    @property
    def seen(self) -> bool:
        return self.status == "ok"

    @property
    def error_mm(self) -> float:
        return median(rest.error_mm for rest in self._history)

    def see(self, gaze: Gaze | Missing, stamp: Stamp) -> None:
        if gaze == UNLIT:  # it says nothing of the person, so its time goes to the next frame
            self.step_s, self.shut_s, self.returned = 0, 0, False
            return
        self.step_s, self.t = stamp.t - self.t, stamp.t
        # The frames' own clock stands still while the computer sleeps.
        slept_s, self._unix_time = (stamp.unix_time or 0) - self._unix_time, stamp.unix_time or 0
        self.shut_s, self.returned = 0, False
        self._away |= max(slept_s, self.lost_s) > AWAY_S
        if isinstance(gaze, Missing):
            self._lose(gaze.reason)
        elif screen := next((each for each in self.screens if each.name == gaze.surface.name), None):
            self._look(gaze, screen)
        else:
            self._lose("other_surface")

    def wait(self, view: View, limit_s: float, until: Callable[[], object] = lambda: False) -> Task[bool]:
        """Shows the view until the condition holds, and returns whether it came to that in time."""
        deadline_s = self.t + limit_s
        while self.t < deadline_s:
            yield view
            if until():
                return True
        return False

    def _lose(self, reason: str) -> None:
        self.dwell.lose()
        self._shut_s = self._shut_s + self.step_s if reason == "blink" else 0
        self._away |= reason == MOVED_CAMERA
        self.status, self.lost_s = reason, 0 if reason == "other_surface" else self.lost_s + self.step_s

    def _look(self, gaze: Gaze, screen: Screen) -> None:
        self.shut_s, self.returned = self._shut_s, self._away
        self.status, self.lost_s, self._shut_s, self._away = "ok", 0, 0, False
        self.visited.add(screen.name)
        self.dwell.radius_px = self._radius * screen.box.width
        if self.dwell.add(screen.box.at(*gaze.point), self.t):
            self.screen, to_px = screen, self.dwell.centre_px
            earlier_px = [rest.centre_px for rest in self._history] or [screen.box.middle]
            from_px = max(earlier_px, key=lambda each: abs(each - to_px))
            if abs(to_px - from_px) >= JUMP * screen.box.width:
                self.jump_px = from_px, to_px
        elif screen.name == self.screen.name:
            self.screen = screen  # whose size may have changed
        if screen == self.screen:
            self.pixel_mm = gaze.surface.size_mm[0] / screen.box.width
        if self.shut_s > LIDS_S and self._history:
            before = [rest for rest in self._history if rest.t <= self._history[-1].t - LIDS_S] or [self._history[0]]
            _, self.dwell.centre_px, self.screen, _ = before[-1]
        self._history.append(Rest(self.t, self.dwell.centre_px, self.screen, gaze.error_mm))
        while self._history[0].t < self.t - HISTORY_S:
            self._history.popleft()
