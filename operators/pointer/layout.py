"""What the pointer shows, and where. The controls are large, because a webcam's gaze is coarse."""

from collections.abc import Generator, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @classmethod
    def around(cls, middle: complex, width: float, height: float) -> "Box":
        return cls(middle.real - width / 2, middle.imag - height / 2, width, height)

    @property
    def middle(self) -> complex:
        return self.at(0.5, 0.5)

    def at(self, x: float, y: float) -> complex:
        """Returns the point at these fractions of the box."""
        return complex(self.left + x * self.width, self.top + y * self.height)

    def part(self, fractions: "Box") -> "Box":
        corner = self.at(fractions.left, fractions.top)
        return Box(corner.real, corner.imag, fractions.width * self.width, fractions.height * self.height)

    def nearest(self, point: complex) -> complex:
        """Returns the pixel of the box that is nearest to the point."""
        x = min(max(point.real, self.left), self.left + self.width - 1)
        return complex(x, min(max(point.imag, self.top), self.top + self.height - 1))

    def distance(self, point: complex) -> float:
        return abs(point - self.nearest(point))


class Tile(NamedTuple):
    """A tile is something to choose: a tab, an entry of a menu, or a key."""

    text: str
    box: Box
    lit: bool = False
    progress: float = 0


class View(NamedTuple):
    """A view is what the windows should show. The sheet is the ground of the tiles, the lens, the dot or the note."""

    tabs: tuple[Tile, ...] = ()
    sheet: Box | None = None
    tiles: tuple[Tile, ...] = ()
    zoomed: Box | None = None  # the part of the desktop that fills the sheet
    dot_px: tuple[float, float] | None = None
    note: str = ""
    ring: tuple[int, int, int] | None = None  # a dwell's place, and how many of the pips around it are lit


# A task takes one step for each frame. It yields what to show meanwhile, and is closed if it is interrupted.
Task: TypeAlias = Generator[View, None, T]

PIPS = 8
# These are fractions of a monitor.
TABS = Box(0.965, 0.27, 0.035, 0.2), Box(0.965, 0.53, 0.035, 0.2)
MENU, LENS, NOTE = Box(0.1, 0.22, 0.8, 0.56), Box(0.1, 0.02, 0.8, 0.96), Box(0.1, 0.42, 0.8, 0.16)
KEYBOARDS = Box(0, 0.62, 1, 0.38), Box(0, 0, 1, 0.38)
REACH, MARGIN = 0.045, 0.07  # of its width: how far beside a tile, and beyond the lens or the edge, a look still counts


def in_two_rows(words: Sequence[str], sheet: Box, lit: Sequence[str] = ()) -> tuple[Tile, ...]:
    columns = len(words) // 2
    boxes = (
        sheet.part(Box(column / columns, row / 2, 1 / columns, 1 / 2)) for row in (0, 1) for column in range(columns)
    )
    return tuple(Tile(word, box, word in lit) for word, box in zip(words, boxes, strict=True))
