import math
import re

from pydantic import NonNegativeFloat, PositiveFloat

from ...pipeline import Operator
from ..messages import Click

# The paper's three contexts. In games and videos, people do not look where they click.
FILES = "files", "explorer", "finder", "nautilus", "dolphin", "thunar", "nemo", "caja", "pcmanfm"
BROWSING = "browsing", "firefox", "chrome", "chromium", "msedge", "edge", "safari", "brave", "opera", "vivaldi"
TEXT = "text", "notepad", "winword", "word", "libreoffice", "soffice", "pages", "textedit", "gedit", "kate", "code"
PAPER_SCREEN_PX = 1920, 1080


class ClickFilter(Operator):
    """Keeps the clicks at which people tend to look, by Tri-Cam's three criteria."""

    applications: tuple[str, ...] = FILES + BROWSING + TEXT
    """A click counts if a word of its program's name is one of these, or if its log names no program."""
    longest_press_s: PositiveFloat = 0.1
    """A longer one is likely a drag."""
    corner_px: NonNegativeFloat = 100
    """People throw the pointer into a corner without looking. This is on a 1080p screen, and scales with others."""

    def process(self, clicks: list[Click]) -> list[Click]:
        return list(filter(self.passes, clicks))

    def passes(self, click: Click) -> bool:
        name, wanted = click.application.lower(), {each.lower() for each in self.applications}
        from_corner_px = (
            min(part, 1 - part) * size for part, size in zip((click.x, click.y), PAPER_SCREEN_PX, strict=True)
        )
        return (
            (not name or not wanted.isdisjoint([name, *re.findall(r"\w+", name)]))
            and click.duration_s <= self.longest_press_s
            and math.hypot(*from_corner_px) > self.corner_px
        )
