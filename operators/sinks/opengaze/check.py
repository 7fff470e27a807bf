"""What a client's calibration becomes: a measure of the profile's accuracy at the client's points."""

import asyncio
import math
from collections.abc import Callable
from statistics import fmean, median

from ...messages import Gaze
from .wire import element

USUAL_POINTS = (0.5, 0.5), (0.85, 0.15), (0.85, 0.85), (0.15, 0.85), (0.15, 0.15)
MAX_POINTS = 100


class Check:
    def __init__(self) -> None:
        self.points = list(USUAL_POINTS)
        self.times_s = {"CALIBRATE_DELAY": 0.5, "CALIBRATE_TIMEOUT": 1.25}  # before, and for, the look at each point
        self._seen: list[Gaze] | None = None
        self._errors_px: list[float] = []

    def see(self, gaze: Gaze) -> None:
        if self._seen is not None:
            self._seen.append(gaze)

    def listing(self) -> dict[str, object]:
        places = {
            f"{axis}{n}": value
            for n, point in enumerate(self.points, 1)
            for axis, value in zip("XY", point, strict=True)
        }
        return {"PTS": len(self.points), **places}

    def summary(self) -> dict[str, object]:
        return {"AVE_ERROR": fmean(self._errors_px or [0]), "VALID_POINTS": len(self._errors_px)}

    async def run(self, send: Callable[[bytes], None], *, drawn: bool) -> None:
        """Unless the client draws the points nobody is looking at them, and each is reported as not valid."""
        result: dict[str, object] = {}
        self._errors_px = []
        for number, (x, y) in enumerate(self.points.copy(), 1):
            send(element("CAL", "CALIB_START_PT", place := {"PT": number, "CALX": x, "CALY": y}))
            seen = await self._watch() if drawn else []
            send(element("CAL", "CALIB_RESULT_PT", place))
            result |= {f"CALX{number}": x, f"CALY{number}": y}
            for index, eye in enumerate("LR"):
                points = [point for gaze in seen if (point := gaze.eye_points[index])]
                eye_x, eye_y = _middle(points or [(0.0, 0.0)])
                result |= {f"{eye}X{number}": eye_x, f"{eye}Y{number}": eye_y, f"{eye}V{number}": bool(points)}
            if seen:
                (width_px, height_px), (seen_x, seen_y) = seen[0].surface.size_px, _middle([g.point for g in seen])
                self._errors_px.append(math.hypot((seen_x - x) * width_px, (seen_y - y) * height_px))
        send(element("CAL", "CALIB_RESULT", result))

    async def _watch(self) -> list[Gaze]:
        await asyncio.sleep(self.times_s["CALIBRATE_DELAY"])
        self._seen = seen = list[Gaze]()
        try:
            await asyncio.sleep(self.times_s["CALIBRATE_TIMEOUT"])
        finally:
            self._seen = None
        return seen


def _middle(points: list[tuple[float, float]]) -> tuple[float, float]:
    return median(x for x, _ in points), median(y for _, y in points)
