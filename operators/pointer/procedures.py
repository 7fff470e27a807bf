"""Shows the dots of a calibration and of a drift correction. The run measures, fits and saves, at their requests."""

import logging
from collections.abc import Callable
from concurrent.futures import Future

from ..messages import Surface
from ..requests import NO_FRAMES, CalibrationError, Outcome, Request
from .layout import NOTE, Box, Task, View
from .person import Person
from .screens import Screen

# Each is far from the one before, so that an uncalibrated tracker can see the eyes jump.
CORNERS = [(0.06, 0.08), (0.94, 0.08), (0.94, 0.92), (0.06, 0.92)]
DOTS = [*CORNERS, (0.5, 0.5), (0.5, 0.08), (0.94, 0.5), (0.5, 0.92), (0.06, 0.5)]
GREETING = "Keep your eyes on the dot, and let your head sway a little."
OFFER = "To fix drift, follow the dot."
NOTE_S, MISSES, POOR_DEG, TRIES = 3, 2, 4.5, 3
# The drift's dot jumps up and left, against the way of reading. The gaze must jump alike, however far off it is.
LURE, FIND_S, REST_S, FOLLOW_S, FOLLOW_TOLERANCE = (0.7, 0.76), 2, 0.4, 2.5, 0.3
log = logging.getLogger("gazepipe")


class Procedures:
    def __init__(self, person: Person, request: Callable[[Request], Future[Outcome | None]]) -> None:
        self._person, self._request = person, request

    def calibrate(self) -> Task[bool]:
        """Calibrates every monitor, again if the result is poor, and returns whether a new fit is in use."""
        screens, calibrated = self._person.screens, False
        for _ in range(TRIES):
            try:
                outcome = yield from self._fit(screens)
            except CalibrationError as error:
                log.warning("Not calibrated. %s", error)
                yield from self._tell(f"Not calibrated. {error}", 2 * NOTE_S)
                if len(screens) == 1:
                    break
                screens = screens[:1]  # another may be out of the person's sight, or the camera's
            else:
                calibrated, poor = True, outcome.mean_deg > POOR_DEG
                yield from self._tell(f"{'Poor' if poor else 'Good'}: the error is {outcome.mean_mm:.0f} mm.")
                if not poor:
                    break
        return calibrated

    def fix_drift(self) -> Task[None]:
        """Offers a correction on each monitor. Only a person who follows the dot gets it, as it changes the profile."""
        for number, screen in enumerate(self._person.screens):
            try:
                if not (yield from self._correct(screen)):
                    return
            except CalibrationError as error:
                log.warning("Drift was not corrected. %s", error)
                if number == 0:  # it is too far off, and the menu may be out of reach
                    yield from self.calibrate()
                    return

    def _fit(self, screens: list[Screen]) -> Task[Outcome]:
        self._request(Request(do="clear"))
        try:
            for screen in screens:
                yield from self._collect(screen)
            outcome = yield from self._ask(Request(do="fit"), View(sheet=screens[0].box, note="Working it out…"))
            assert outcome
            self._person.visited.clear()  # the new fit may lack some
            return outcome
        finally:
            self._request(Request(do="clear"))

    def _collect(self, screen: Screen) -> Task[None]:
        is_home, misses = screen == self._person.screens[0], 0
        surface: Surface | str = screen.name  # of the size that the profile has, unless the monitor tells its own
        if screen.size_mm or not is_home:
            surface = screen.surface(self._person.pixel_mm, beside_camera=is_home)
        yield from self._person.wait(_dot(screen.box.middle, screen.box, GREETING), NOTE_S)
        for x, y in DOTS:
            try:
                request = Request(do="collect", x=x, y=y, surface=surface)
                yield from self._ask(request, _dot(screen.box.at(x, y), screen.box))
            except CalibrationError:
                if (misses := misses + 1) == MISSES:
                    raise

    def _correct(self, screen: Screen) -> Task[bool]:
        person, dwell, box = self._person, self._person.dwell, screen.box
        lure, dot = (_dot(each, box.part(Box(0.35, 0.35, 0.5, 0.56))) for each in (box.at(*LURE), box.middle))
        jump_px = box.middle - box.at(*LURE)

        def resting() -> bool:
            return person.seen and dwell.held_s >= REST_S

        def on_dot() -> bool:
            return abs(dwell.centre_px - expected_px) <= FOLLOW_TOLERANCE * abs(jump_px)

        yield from person.wait(lure := lure._replace(note=OFFER), FIND_S)
        if not (yield from person.wait(lure, FIND_S, resting)):
            return False
        expected_px = dwell.centre_px + jump_px
        if not (yield from person.wait(dot, FOLLOW_S, lambda: resting() and on_dot())):
            return False
        expected_px = dwell.centre_px
        request = Request(do="drift", x=0.5, y=0.5, surface=screen.name)
        return (yield from self._ask(request, dot, lambda: resting() and not on_dot())) is not None

    def _ask(self, request: Request, view: View, given_up: Callable[[], bool] = lambda: False) -> Task[Outcome | None]:
        answer = self._request(request)
        try:
            if not (yield from self._person.wait(view, request.patience_s, lambda: answer.done() or given_up())):
                raise CalibrationError(NO_FRAMES)  # a fault may have lost the request
            return answer.result() if answer.done() else None
        finally:
            if answer.cancel():  # or the run would take whatever is looked at next for the dot
                self._request(Request(do="clear"))

    def _tell(self, note: str, duration_s: float = NOTE_S) -> Task[None]:
        yield from self._person.wait(View(sheet=self._person.screens[0].box.part(NOTE), note=note), duration_s)


def _dot(point_px: complex, sheet: Box, note: str = "") -> View:
    return View(sheet=sheet, dot_px=(point_px.real, point_px.imag), note=note)
