from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveInt

from ...pipeline import InputError, Missing, Stamp
from ..desktop import monitor_finder, open_desktop
from ..messages import Gaze
from ..requests import Requester
from ..sinks.row import checked
from .chooser import Chooser
from .control import Control, Procedure
from .desktop import DesktopHands
from .panel import Panel
from .person import Person
from .screens import Screen, screens_of
from .settings import DwellS, Settings, recall, remember

MONITORS_PERIOD_S = 1


class Pointer(Requester):
    """Works the mouse and the keyboard by gaze. A dwell on a tab chooses an action, and the next one its place."""

    dwell_s: DwellS | None = None
    """Without it, as the menu left it, and at first 0.9. The same goes for the next three."""
    zoom: bool | None = None
    """Whether a place is enlarged before it is clicked. At first it is."""
    every_dwell: bool | None = None
    """Whether any dwell clicks, with no action chosen first. At first it does not."""
    blink: bool | None = None
    """Whether a long blink stands in for the dwell. At first it does not."""
    switch: str | None = None
    """A key that stands in for the dwell, such as `f8`."""
    radius: Annotated[float, Field(gt=0, le=0.2)] = 0.04
    """How far the gaze may wander in a dwell, as a fraction of the screen's width."""
    paused: bool = False
    """Whether it is paused at the start."""
    start_with: Procedure | None = None
    """What it does when it first sees the person."""
    monitor: PositiveInt | None = None
    """The only one to use, where 1 is the primary. Without it, all are used."""
    surface: str = "main"
    """The one that is that monitor, or else the primary."""
    settings: Path | None = None
    """The file that remembers the menu's settings. A run gives it `pointer.json`, beside the named profiles' folder."""

    def open(self) -> None:
        open_desktop(self.monitor)
        given = {name: value for name in Settings.model_fields if (value := getattr(self, name, None)) is not None}
        settings = recall(self.settings).model_copy(update=given)
        with ExitStack() as stack:
            self._monitors, self._next_look_s = stack.enter_context(monitor_finder()), 0.0
            self._hands = stack.enter_context(closing(DesktopHands(self.switch)))
            self._panel = stack.enter_context(closing(Panel()))
            person = Person(self._screens(), self.radius)
            self._control = Control(
                person,
                Chooser(person, settings, has_switch=bool(self.switch)),
                self._hands,
                self._panel.show_now,
                self.request,
                partial(remember, self.settings),
            )
            stack.callback(self._control.close)
            self._held = stack.pop_all()
        # After a fault nobody knows whether the person had paused, or was dragging.
        self._control.paused = self.paused or self.resuming
        if self.resuming:
            self._hands.hold(down=False)
        else:
            self._control.due = self.start_with

    def process(self, gaze: Gaze | Missing, stamp: Stamp) -> None:
        if not stamp.live:
            raise InputError("The pointer follows live gaze only. To play a file, add --realtime.")
        if stamp.t >= self._next_look_s:
            self._next_look_s = stamp.t + MONITORS_PERIOD_S
            self._control.use(self._screens())
        moved, pressed = self._hands.mouse_moved(), self._hands.switch_pressed()
        self._panel.show(self._control.see(checked(gaze), stamp, mouse_moved=moved, pressed=pressed))

    def close(self) -> None:
        self._held.close()

    def _screens(self) -> list[Screen]:
        return screens_of(self._monitors(), self.monitor, self.surface)
