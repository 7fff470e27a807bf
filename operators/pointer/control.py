"""Decides which task has the person's gaze: waiting, an action, the menu, the keyboard or a calibration."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Literal

from ...pipeline import Missing, Stamp
from ..messages import Gaze
from ..requests import Outcome, Request
from .actions import Actions, Hands
from .chooser import Chooser
from .keyboard import type_by_gaze
from .layout import TABS, Task, Tile, View
from .menu import Changes, choose_from_menu
from .person import Person
from .procedures import Procedures
from .screens import Screen

SHUT_S = 2.0, 6.0  # eyes shut for between these ask for drift correction, which works however far the gaze is off
HOLD_S = 3  # after the real mouse has moved
RETRY_S = 20  # between tries at a first calibration
TROUBLE_S = 2  # without gaze, before the tab says why
Procedure = Literal["drift", "calibration"]


class Control:
    """A control turns gaze into actions. `show` must return once the screen shows the view."""

    def __init__(
        self,
        person: Person,
        chooser: Chooser,
        hands: Hands,
        show: Callable[[View], None],
        request: Callable[[Request], Future[Outcome | None]],
        remember: Callable[[Changes], None],
    ) -> None:
        self.paused = False
        self.due: Procedure | None = None  # which starts once the person is seen
        self._person, self._chooser, self._hands, self._remember = person, chooser, hands, remember
        self._actions = Actions(person, chooser, hands, lambda text: self._tab(0, text, lit=True), show)
        self._procedures, self._measuring, self._not_before_s = Procedures(person, request), False, 0.0
        self._task = self._serve()

    def see(self, gaze: Gaze | Missing, stamp: Stamp, *, mouse_moved: bool = False, pressed: bool = False) -> View:
        """`mouse_moved` and `pressed` say what the real mouse and the switch have done since the last frame."""
        person, self._chooser.pressed = self._person, pressed
        person.see(gaze, stamp)
        if not self._measuring and (person.returned or SHUT_S[0] <= person.shut_s <= SHUT_S[1]):
            self.due = self.due or "drift"
        if mouse_moved:
            self._not_before_s = person.t + (RETRY_S if self.due == "calibration" else HOLD_S)
            self._start(self._stand_back())
        elif self.due and person.seen and not self._measuring and person.t >= self._not_before_s:
            self._start(self._measure(self.due))
        while (view := next(self._task, None)) is None:
            self._task = self._serve()
        return view

    def use(self, screens: list[Screen]) -> None:
        if screens and screens != self._person.screens:
            self._person.screens, self._person.screen = screens, screens[0]
            self._start(self._serve())

    def close(self) -> None:
        self._task.close()

    def _start(self, task: Task[None]) -> None:
        self._task.close()
        self._task = task

    def _serve(self) -> Task[None]:
        """Waits for one choice, and acts on it."""
        chooser, person, home = self._chooser, self._person, self._person.screens[0].box
        anywhere = not self.paused and (chooser.settings.every_dwell or not chooser.by_dwell)
        area = (lambda: person.screen.box) if anywhere else None
        choice = yield from chooser.choose(self._at_rest, area, unasked=True)
        if isinstance(choice, complex):
            yield from self._actions.perform("Click", choice)
            return
        word = "Click"
        if choice != "click":
            word = yield from choose_from_menu(chooser, home, self._remember, paused=self.paused)
        if word in ("Pause", "Resume"):
            self.paused = not self.paused
        elif word in ("Fix drift", "Calibrate"):
            yield from self._measure("drift" if word == "Fix drift" else "calibration")
        elif word == "Keyboard":
            yield from type_by_gaze(person, chooser, self._hands.press)
        elif word != "Close":
            self.paused = False
            yield from self._actions.perform(word)

    def _at_rest(self) -> View:
        person, text = self._person, "paused" if self.paused else "click"
        if person.lost_s > TROUBLE_S and person.status != "blink":
            text = person.status.replace("_", " ")
        if not self.paused:
            self._actions.follow()
        return View((self._tab(0, text, lit=self.paused), self._tab(1, "menu")))

    def _measure(self, procedure: Procedure) -> Task[None]:
        self._measuring = True
        try:
            if procedure == "drift":
                self.due = None
                yield from self._procedures.fix_drift()
            elif (yield from self._procedures.calibrate()):
                self.due = None
            elif self.due:
                self._not_before_s = self._person.t + RETRY_S
        finally:
            self._measuring, self._person.dwell.spent = False, True  # or the look at the dot would choose

    def _stand_back(self) -> Task[None]:
        yield from self._person.wait(View((self._tab(0, "mouse"),)), HOLD_S)
        self._person.dwell.restart(0)

    def _tab(self, index: int, text: str, *, lit: bool = False) -> Tile:
        """The tabs lie at the outer edge of the calibrated monitors. Elsewhere, each line of text could start there."""
        person, on_left = self._person, self._chooser.settings.on_left
        boxes = [screen.box for screen in person.screens if screen.name in person.visited] or [person.screens[0].box]
        outer = max(boxes, key=lambda box: -box.left if on_left else box.left + box.width)
        return Tile(text, outer.part(TABS[index]._replace(left=0) if on_left else TABS[index]), lit)
