"""A tilted square of a picture, as the face models take one."""

import cmath
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

import cv2
import numpy as np

from ...models.warp import crop_from_fine
from ..geometry import Array

MARGIN = 1.5  # the mesh was trained on crops this much wider than the face
OVERLAP = 0.2  # of their sides' sum, within which the middles of two faces cannot lie
LATTICE = 0.006  # the step between snapped squares: in their side for the centre and the size, in radians for the tilt
CORNER_PX = -0.5 - 0.5j  # of a picture, whose first pixel has its centre at 0


class Square(NamedTuple):
    centre_px: complex
    side_px: complex  # the vector along its top edge, so it holds the size and the tilt

    @classmethod
    def around(cls, centre_px: complex, size_px: float, eye_line_px: complex) -> "Square":
        return cls(centre_px, MARGIN * size_px * eye_line_px / (abs(eye_line_px) or 1))

    @property
    def quarter_turns(self) -> int:
        return round(cmath.phase(self.side_px) / (cmath.pi / 2))

    @property
    def surroundings(self) -> "Square":
        """Returns the view in which to look for a face that was in this square."""
        return Square(self.centre_px, 2 * self.side_px)

    def holds(self, other: "Square") -> bool:
        """Tells whether the other's middle lies within the circle that fits in this square."""
        return abs(self.centre_px - other.centre_px) < abs(self.side_px) / 2

    def overlaps(self, other: "Square") -> bool:
        """Tells whether two faces' squares are near enough to be of one face."""
        return abs(self.centre_px - other.centre_px) < OVERLAP * (abs(self.side_px) + abs(other.side_px))

    def distance_to(self, other: "Square") -> float:
        return (abs(self.centre_px - other.centre_px) + abs(self.side_px - other.side_px)) / abs(self.side_px)

    def snapped(self, width_px: int) -> "Square":
        """Returns the nearest square of a lattice that is fixed to a picture this wide, whatever its resolution.

        The mesh chooses its own next crop, and that loop amplifies the slightest change until it is as large as the
        mesh's noise. On a lattice, two runs that differ only in rounding cut the same crops.
        """
        side_px = width_px * cmath.exp(_rounded(cmath.log(self.side_px / width_px), LATTICE))
        return Square(_rounded(self.centre_px - CORNER_PX, LATTICE * abs(side_px)) + CORNER_PX, side_px)

    def moved(self, step_px: complex) -> "Square":
        return Square(self.centre_px + step_px, self.side_px)

    def turned(self, quarters: int) -> "Square":
        return Square(self.centre_px, self.side_px * 1j**quarters)

    def scaled(self, factor: float) -> "Square":
        """Returns the same square, in a picture with that many times as many pixels each way."""
        return Square(self.centre_px * factor, self.side_px * factor)

    def picture_from_crop(self, size_px: int) -> Array:
        step, corner = self.side_px / size_px, self.centre_px - self.side_px * (0.5 + 0.5j)
        return np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])

    def cut(self, image: Array, size_px: int, fineness: int = 1) -> tuple[Array, Array]:
        """Returns the crop and its affine map to the picture. Each pixel is the mean of `fineness` squared samples."""
        picture_from_crop, flags = self.picture_from_crop(size_px), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        fine_px = fineness * size_px
        crop = cv2.warpAffine(image, picture_from_crop @ crop_from_fine(fineness), (fine_px, fine_px), flags=flags)
        return cv2.resize(crop, (size_px, size_px), interpolation=cv2.INTER_AREA), picture_from_crop


class Located(Protocol):
    @property
    def square(self) -> Square: ...


Found = TypeVar("Found", bound=Located | None)


def settled(read: Callable[[Square], Found], expected: Square, tolerances: Sequence[float]) -> Found:
    """Reads a face in that square, and again where it turns out to lie, until that is within the next tolerance."""
    for tolerance in tolerances:
        if (found := read(expected)) is None or found.square.distance_to(expected) <= tolerance:
            break
        expected = found.square
    return found


def _rounded(value: complex, step: float) -> complex:
    return step * complex(round(value.real / step), round(value.imag / step))
