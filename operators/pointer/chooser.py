"""Waits for the person to choose a tile or a place, and shows how far they have got."""

import math
from collections.abc import Callable

from .layout import MARGIN, PIPS, REACH, Box, Task, Tile, View
from .person import Person
from .settings import Settings

LONG_BLINK_S = 0.5, 2.0
BEYOND = 0.2  # of the monitor's width: a look this far past its edge still counts for the tab there
RING_STEP_PX = 6  # so that the ring does not shiver


class Chooser:
    """A chooser takes a dwell, a press of the switch or a long blink for a choice."""

    def __init__(self, person: Person, settings: Settings, *, has_switch: bool) -> None:
        self.settings, self.pressed = settings, False  # the switch, in this frame
        self._person, self._has_switch = person, has_switch

    @property
    def by_dwell(self) -> bool:
        return not (self._has_switch or self.settings.blink)

    def choose(
        self,
        view_now: Callable[[], View],
        area: Callable[[], Box] | None = None,
        *,
        dwells: float = 1,
        reach: float = REACH,
        typing: bool = False,
        unasked: bool = False,
        limit_s: float = math.inf,
    ) -> Task[str | complex | None]:
        """Returns a tile's text, a place in or near the area, or None if the time runs out between two dwells.

        A place takes so many `dwells`. Where a switch or a blink stands in, no dwell chooses a place or types. It still
        works the tabs and the menus, so that a broken switch locks nobody out.

        `unasked` says that the person may be doing something else. A dwell on a tab then counts only if the gaze jumped
        there, since reading creeps up to the edge.
        """
        person, deadline_s, shown = self._person, self._person.t + limit_s, view_now()
        while True:
            yield shown
            shown, progress = view_now(), 0.0
            if person.seen and (aim := self._aim(shown, area and area(), reach)) is not None:
                if aim in shown.tabs:
                    needed = math.inf if unasked and not self._jumped_to(shown.tabs) else 1
                else:
                    needed = dwells if self.by_dwell or (aim in shown.tiles and not typing) else math.inf
                progress = 0 if person.dwell.spent else max(person.dwell.held_s, 0) / (needed * self.settings.dwell_s)
                if progress >= 1 or self._signalled:
                    person.dwell.spent = True
                    return aim.text if isinstance(aim, Tile) else aim
                shown = _with_progress(shown, aim, math.floor(progress * PIPS))
            if person.t > deadline_s and progress < 0.5:
                return None

    @property
    def _signalled(self) -> bool:
        return self.pressed or (self.settings.blink and LONG_BLINK_S[0] <= self._person.shut_s < LONG_BLINK_S[1])

    def _jumped_to(self, tabs: tuple[Tile, ...]) -> bool:
        monitor, (from_px, to_px) = self._person.screen.box, self._person.jump_px
        outward = math.copysign(1, (tabs[0].box.middle - monitor.middle).real)
        if (from_px - to_px).real * outward > MARGIN * monitor.width:  # as in reading something beside the screen
            return False
        return any(tab.box.distance(monitor.nearest(to_px)) <= MARGIN * monitor.width for tab in tabs)

    def _aim(self, view: View, area: Box | None, reach: float) -> Tile | complex | None:
        centre_px, monitor = self._person.dwell.centre_px, self._person.screen.box
        if monitor.distance(centre_px) > BEYOND * monitor.width:
            return None
        for tiles, point_px in ((view.tiles, centre_px), (view.tabs, monitor.nearest(centre_px))):
            tile = min(tiles, key=lambda each: each.box.distance(point_px), default=None)
            if tile and tile.box.distance(point_px) <= reach * monitor.width:
                return tile
        return centre_px if area and area.distance(centre_px) <= MARGIN * monitor.width else None


def _with_progress(view: View, aim: Tile | complex, pips: int) -> View:
    if not isinstance(aim, Tile):
        x, y = (round(value / RING_STEP_PX) * RING_STEP_PX for value in (aim.real, aim.imag))
        return view._replace(ring=(x, y, pips)) if pips > 1 else view

    def marked(tiles: tuple[Tile, ...]) -> tuple[Tile, ...]:
        return tuple(tile._replace(progress=pips / PIPS) if tile == aim else tile for tile in tiles)

    return view._replace(tabs=marked(view.tabs), tiles=marked(view.tiles))
