"""A part of the picture, by which a user chooses a face."""

from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from .square import MARGIN, Square

Fraction = Annotated[float, Field(ge=0, le=1)]


class Region(NamedTuple):
    """A region's edges are fractions of the picture from its top left. It may be a single point, as from a click."""

    left: Fraction
    top: Fraction
    right: Fraction
    bottom: Fraction

    def mirrored(self) -> "Region":
        return Region(1 - self.right, self.top, 1 - self.left, self.bottom)

    def chooses(self, face: Square, size_px: tuple[int, int]) -> bool:
        """Tells whether the face's middle is in the region, or the region's middle is on the face."""
        (width_px, height_px), centre_px = size_px, face.centre_px
        middle_px = complex((self.left + self.right) * width_px, (self.top + self.bottom) * height_px) / 2
        return abs(middle_px - centre_px) < abs(face.side_px) / MARGIN / 2 or (
            self.left <= centre_px.real / width_px <= self.right
            and self.top <= centre_px.imag / height_px <= self.bottom
        )


def _in_order(region: Region) -> Region:
    if region.left > region.right or region.top > region.bottom:
        raise ValueError("give left, top, right and bottom, in that order")
    return region


CheckedRegion = Annotated[Region, AfterValidator(_in_order)]
