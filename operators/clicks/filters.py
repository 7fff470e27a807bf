import logging
import math
import re
from collections import Counter

from pydantic import NonNegativeFloat, PositiveFloat

from ...pipeline import Operator
from ..messages import Click

# The paper's three contexts. In games and videos, people do not look where they click.
FILES = "files", "explorer", "finder", "nautilus", "dolphin", "thunar", "nemo", "caja", "pcmanfm"
BROWSING = "browsing", "firefox", "chrome", "chromium", "msedge", "edge", "safari", "brave", "opera", "vivaldi"
TEXT = "text", "notepad", "winword", "word", "libreoffice", "soffice", "pages", "textedit", "gedit", "kate", "code"
PAPER_SCREEN_PX = 1920, 1080
REPORT_EVERY, MAX_REASONS = 20, 5
log = logging.getLogger("gazepipe.clicks")


class ClickFilter(Operator):
    """Keeps the clicks at which people tend to look, by Tri-Cam's three criteria, and says why it drops the rest."""

    applications: tuple[str, ...] = FILES + BROWSING + TEXT
    """A click counts if a word of its program's name is one of these, or if its log names no program."""
    longest_press_s: PositiveFloat = 0.1
    """A longer one is likely a drag."""
    corner_px: NonNegativeFloat = 100
    """People throw the pointer into a corner without looking. This is on a 1080p screen, and scales with others."""

    def reset(self) -> None:
        self._dropped, self._reported = Counter[str](), 0

    def process(self, clicks: list[Click]) -> list[Click]:
        reasons = list(map(self.why_dropped, clicks))
        for reason in filter(None, reasons):
            self._dropped[reason] += 1
            if self._dropped[reason] == 1 or self._dropped.total() % REPORT_EVERY == 0:
                self._report()
        return [click for click, reason in zip(clicks, reasons, strict=True) if not reason]

    def close(self) -> None:
        if self._dropped.total() > self._reported:
            self._report()

    def why_dropped(self, click: Click) -> str:
        """Returns nothing for a click that counts."""
        name, wanted = click.application.lower(), {each.lower() for each in self.applications}
        from_corner_px = (
            min(part, 1 - part) * size for part, size in zip((click.x, click.y), PAPER_SCREEN_PX, strict=True)
        )
        if name and wanted.isdisjoint([name, *re.findall(r"\w+", name)]):
            return f"in {name!r}, which is not in `applications`"
        if click.duration_s > self.longest_press_s:
            return f"held for over {self.longest_press_s:g} s"
        return "in a corner" if math.hypot(*from_corner_px) <= self.corner_px else ""

    def _report(self) -> None:
        self._reported = self._dropped.total()
        reasons = "; ".join(f"{count} {reason}" for reason, count in self._dropped.most_common(MAX_REASONS))
        log.warning("Clicks dropped: %d (%s).", self._reported, reasons)
