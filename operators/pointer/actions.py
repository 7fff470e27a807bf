"""Carries out an action of the mouse, from the choice of its place to the click."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from .chooser import Chooser
from .layout import LENS, MARGIN, REACH, Box, Task, Tile, View
from .person import Person
from .zoom import plan_zoom, under_lens

CLICKS = {"Click": ("left", 1), "Right-click": ("right", 1), "Double-click": ("left", 2)}
LAPSE_S = 8  # an action that is given no place is forgotten
LENS_DWELLS, LENS_DELAY_S = 2 / 3, 0.6  # the intent is clear by then, but the eyes must first find the target again
SCROLL_DEAD_ZONE, SCROLL_NOTCHES_PER_S = 0.12, 40  # in heights of the monitor, and per height beyond that


class Hands(Protocol):
    def move(self, point_px: complex) -> None: ...
    def click(self, button: str, count: int) -> None: ...
    def hold(self, *, down: bool) -> None: ...
    def scroll(self, notches_up: int) -> None: ...
    def press(self, key: str, modifiers: Sequence[str]) -> None: ...


class Actions:
    """`tab` makes the tab that ends an action. `show` must return once the screen shows the view."""

    def __init__(
        self, person: Person, chooser: Chooser, hands: Hands, tab: Callable[[str], Tile], show: Callable[[View], None]
    ) -> None:
        self._person, self._chooser, self._hands, self._tab, self._show = person, chooser, hands, tab, show

    def perform(self, action: str, place_px: complex | None = None) -> Task[None]:
        """Waits for a place, unless it is given one."""
        if place_px is None and (place_px := (yield from self._place("cancel", LAPSE_S))) is None:
            return
        if action == "Scroll":
            yield from self._scroll(place_px)
        elif (yield from self._move_exactly(place_px, "cancel")):
            if action == "Drag":
                yield from self._drag()
            else:
                self._hands.click(*CLICKS[action])

    def follow(self) -> None:
        """Moves the mouse to the gaze. After a choice it stays, or it would leave a menu that the click has opened."""
        person, box = self._person, self._person.screen.box
        if person.seen and not person.dwell.spent and box.distance(person.dwell.centre_px) <= MARGIN * box.width:
            self._hands.move(box.nearest(person.dwell.centre_px))

    def _place(self, way_out: str, limit_s: float = math.inf) -> Task[complex | None]:
        def view_now() -> View:
            self.follow()
            return View((self._tab(way_out),))

        # What lies beside the tab must be in reach too. A look that just misses the tab then only opens the lens.
        reach = 0 if self._chooser.settings.zoom else REACH
        choice = yield from self._chooser.choose(
            view_now, lambda: self._person.screen.box, reach=reach, limit_s=limit_s
        )
        return choice if isinstance(choice, complex) else None

    def _move_exactly(self, place_px: complex, way_out: str) -> Task[bool]:
        """Zooms in on the place as far as the error needs, and moves the mouse there unless the person backs out."""
        person, screen, tabs = self._person, self._person.screen, (self._tab(way_out),)
        lens = screen.box.part(LENS)
        zoom, steps = plan_zoom(person.error_mm, min(lens.width, lens.height) * person.pixel_mm)
        place_px = screen.box.nearest(place_px)
        for step in range(1, 1 + steps * self._chooser.settings.zoom):
            zoomed = Box.around(place_px, lens.width / zoom**step, lens.height / zoom**step)
            person.dwell.restart(LENS_DELAY_S)
            choice = yield from self._chooser.choose(
                partial(View, tabs, lens, zoomed=zoomed), lambda: lens, dwells=LENS_DWELLS, limit_s=LAPSE_S
            )
            if not isinstance(choice, complex):
                return False
            meant_px = under_lens(choice, lens, zoomed)
            place_px = min((each.box.nearest(meant_px) for each in person.screens), key=lambda px: abs(px - meant_px))
        self._show(View(tabs))  # or the click would land on the lens
        self._hands.move(place_px)
        return True

    def _drag(self) -> Task[None]:
        self._hands.hold(down=True)
        try:
            if (place_px := (yield from self._place("let go"))) is not None:
                yield from self._move_exactly(place_px, "let go")
        finally:
            self._hands.hold(down=False)

    def _scroll(self, place_px: complex) -> Task[None]:
        person, box, tab, notches = self._person, self._person.screen.box, self._tab("stop"), 0.0

        def view_now() -> View:
            nonlocal notches
            look_px = person.dwell.centre_px
            if person.seen and box.distance(look_px) <= MARGIN * box.width:
                above = (place_px - look_px).imag / box.height
                beyond = max(0, abs(above) - SCROLL_DEAD_ZONE) * (1 if above > 0 else -1)
                notches += beyond * SCROLL_NOTCHES_PER_S * min(person.step_s, 0.2)
                if (whole := int(notches)) and tab.box.distance(box.nearest(look_px)) > REACH * box.width:
                    self._hands.scroll(whole)
                notches -= whole
            return View((tab,))

        self._show(View((tab,)))  # or the first notches would land on the ring
        self._hands.move(box.nearest(place_px))
        yield from self._chooser.choose(view_now)
