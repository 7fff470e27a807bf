"""The typed values that travel between operators. `geometry` defines the coordinate systems.

An array with a first axis of 2 holds the person's left eye, then their right.
"""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from .geometry import Array
from .geometry.camera import Lens
from .geometry.head import Head

Length = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(gt=0)]


@dataclass(frozen=True, slots=True)
class Frame:
    image: Array  # BGR bytes, upright. Other operators see it too, so copy it before drawing on it.
    lens: Lens


@dataclass(frozen=True, slots=True)
class Face:
    head: Head
    landmarks_px: Array  # MediaPipe's 468 points: x, y and depth
    open: tuple[bool, bool] = (True, True)


@dataclass(frozen=True, slots=True)
class Eyes:
    head: Head
    open: tuple[bool, bool]
    crops: Array  # as models/eye.py describes
    picture_from_crop: Array  # (2, 2, 3) affine maps


@dataclass(frozen=True, slots=True)
class Segments:
    eyes: Eyes
    scores: Array  # (2, 3, height, width) logits for background, sclera and iris
    points_px: Array  # (2, 6, 2) in the crop: the POINTS of models/eye.py
    spreads_px: Array  # the expected error of each of those numbers


@dataclass(frozen=True, slots=True)
class Limbus:
    head: Head
    open: tuple[bool, bool]
    points_px: Array  # (2, 6, 2) in the picture: the POINTS of models/eye.py
    spreads_mm: Array  # (2,) the expected error of the limbus's place on the eyeball


@dataclass(frozen=True, slots=True)
class Rays:
    """Each eye's optical axis, in the camera's frame."""

    lens: Lens
    camera_from_head: Array
    origins_mm: Array  # (2, 3)
    axes: Array  # (2, 3) unit vectors out of the eyes
    spreads_rad: Array  # (2,) the expected error of each axis
    open: tuple[bool, bool]


@dataclass(frozen=True, slots=True)
class Surface:
    size_mm: tuple[Length, Length]
    size_px: tuple[Count, Count]


@dataclass(frozen=True, slots=True)
class Target:
    """Where a person was looking, in fractions of the surface."""

    x: float
    y: float
    surface: Surface


@dataclass(frozen=True, slots=True)
class Gaze:
    """Points are fractions of the surface."""

    surface: Surface
    point: tuple[float, float]
    raw_point: tuple[float, float]  # before smoothing
    error_mm: float  # the radius around `point` that should hold the truth nine times in ten
    eye_points: tuple[tuple[float, float] | None, tuple[float, float] | None]
    head_mm: tuple[float, float, float]  # between the eyes, in the surface's frame
    head_deg: tuple[float, float, float]  # turned to the person's right, nodded up, and leaning to their right
