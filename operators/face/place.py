"""Where in the picture a profile's face was."""

import cmath
import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from ..messages import Face
from .landmarks import square_around
from .square import Square

Widths = Annotated[float, Field(ge=-100, le=100)]


class Place(NamedTuple):
    """A place is a face's square, in widths of the picture so that it holds at any resolution."""

    x: Widths
    y: Widths
    side: Annotated[float, Field(ge=0.001, le=100)]
    roll_deg: Annotated[float, Field(ge=-180, le=180)]  # clockwise, as the picture shows it

    @classmethod
    def of(cls, faces: Sequence[Face]) -> "Place":
        squares = [square_around(face.landmarks_px).scaled(1 / face.head.lens.size_px[0]) for face in faces]
        centre, side = np.mean(squares, axis=0).tolist()
        return cls(*(round(each, 4) for each in (centre.real, centre.imag, abs(side), math.degrees(cmath.phase(side)))))

    @property
    def square(self) -> Square:
        return Square(complex(self.x, self.y), cmath.rect(self.side, math.radians(self.roll_deg)))
