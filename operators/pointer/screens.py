"""The monitors, each as a surface of the profile."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..messages import Surface
from .layout import Box

if TYPE_CHECKING:
    from screeninfo import Monitor

WIDTHS_MM = 170, 2500  # a monitor that does not know its size says 0, or gives its shape as 160 by 90


class Screen(NamedTuple):
    name: str  # of its surface
    box: Box
    size_mm: tuple[float, float] | None = None  # if the monitor tells it

    def surface(self, pixel_mm: float, *, beside_camera: bool) -> Surface:
        """`pixel_mm` stands in where the monitor does not tell its size."""
        width_px, height_px = round(self.box.width), round(self.box.height)
        size_mm = self.size_mm or (round(width_px * pixel_mm, 1), round(height_px * pixel_mm, 1))
        return Surface(size_mm, (width_px, height_px), self.name, beside_camera)


def screens_of(monitors: Sequence["Monitor"], only: int | None, surface_name: str) -> list[Screen]:
    """Gives the first monitor that surface, and each other one a surface named as the system names the monitor."""
    screens: dict[complex, Screen] = {}  # by corner, so that a mirror counts once
    for number, monitor in enumerate(monitors[only - 1 : only] if only else monitors, 1):
        box = Box(monitor.x, monitor.y, monitor.width, monitor.height)
        name = surface_name if number == 1 else monitor.name or f"monitor{number}"
        screens.setdefault(box.at(0, 0), Screen(name, box, _size_mm(monitor)))
    return list(screens.values())


def _size_mm(monitor: "Monitor") -> tuple[float, float] | None:
    short_mm, long_mm = sorted((monitor.width_mm or 0, monitor.height_mm or 0))
    short_px, long_px = sorted((monitor.width, monitor.height))
    if not (
        WIDTHS_MM[0] <= long_mm <= WIDTHS_MM[1] and math.isclose(short_mm / long_mm, short_px / long_px, rel_tol=0.1)
    ):
        return None
    return (long_mm, short_mm) if monitor.width == long_px else (short_mm, long_mm)
