"""The fields of a `<REC />`, in the groups that `ENABLE_SEND_*` switches on."""

import time

from ....pipeline import Missing, Stamp
from ...events.fixations import Fixations
from ...messages import Gaze
from ..server import age_s
from .wire import attributes

TICKS_PER_S = 10**9


def _zeros(names: str) -> str:
    return attributes(dict.fromkeys(names.split(), 0))


# What gazepipe does not measure. Clients expect the fields, and their flags say that they are not valid.
UNMEASURED = {
    "PUPIL_LEFT": _zeros("LPCX LPCY LPD LPS LPV"),
    "PUPIL_RIGHT": _zeros("RPCX RPCY RPD RPS RPV"),
    "EYE_LEFT": _zeros("LEYEX LEYEY LEYEZ LPUPILD LPUPILV"),
    "EYE_RIGHT": _zeros("REYEX REYEY REYEZ RPUPILD RPUPILV"),
    "CURSOR": _zeros("CX CY CS"),
}


class Recorder:
    def __init__(self) -> None:
        self._fixations = Fixations()
        self._fixations.reset()
        self._point, self._start_s, self._duration_s, self._count = (0.0, 0.0), -1.0, 0.0, 0

    def groups(self, gaze: Gaze | Missing, stamp: Stamp) -> dict[str, str]:
        best, left, right = (gaze.point, *gaze.eye_points) if isinstance(gaze, Gaze) else (None, None, None)
        # On Windows this is QueryPerformanceCounter, from which PsychoPy works out each sample's delay.
        tick = round((time.perf_counter() - age_s(stamp)) * TICKS_PER_S)
        return {
            "COUNTER": f'CNT="{stamp.frame}" ',
            "TIME": f'TIME="{stamp.t:.5f}" ',
            "TIME_TICK": f'TIME_TICK="{tick}" ',
            "POG_FIX": self._fixation(gaze, stamp),
            "POG_LEFT": _point("L", left),
            "POG_RIGHT": _point("R", right),
            "POG_BEST": _point("B", best),
            **UNMEASURED,
        }

    def _fixation(self, gaze: Gaze | Missing, stamp: Stamp) -> str:
        """PsychoPy takes the gaze from here whatever the flag says, so the point follows it between fixations too."""
        self._fixations.process(gaze, stamp)
        fixation = self._fixations.current() if isinstance(gaze, Gaze) else None
        if fixation:
            self._count += fixation.t != self._start_s
            self._point = fixation.x or 0.0, fixation.y or 0.0
            self._start_s, self._duration_s = fixation.t, fixation.duration_s
        elif isinstance(gaze, Gaze):
            self._point = gaze.point
        times = f'FPOGS="{max(0, self._start_s):.5f}" FPOGD="{self._duration_s:.5f}" FPOGID="{self._count}" '
        return f'FPOGX="{self._point[0]:.5f}" FPOGY="{self._point[1]:.5f}" {times}FPOGV="{int(bool(fixation))}" '


def _point(prefix: str, point: tuple[float, float] | None) -> str:
    x, y = point or (0, 0)
    return f'{prefix}POGX="{x:.5f}" {prefix}POGY="{y:.5f}" {prefix}POGV="{int(bool(point))}" '
