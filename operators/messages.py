"""The typed values that travel between operators. `geometry` defines the coordinate systems.

An array with a first axis of 2 holds the person's left eye, then their right.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Annotated, NamedTuple, TypeVar

import cv2
import numpy as np
from pydantic import Field

from ..models.eye import CROP_MIDDLE_PX
from ..pipeline import Missing
from ..pipeline.codec import formerly
from .geometry import Array
from .geometry.camera import Lens
from .geometry.head import Head

IRIS_TOO_SMALL, UNLIT = Missing("iris_too_small"), Missing("unlit")
EYE_NAMES, BOTH_EYES = ("left", "right"), (True, True)

T = TypeVar("T")
EyePair = tuple[bool, bool]
Length = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(gt=0)]


@dataclass(frozen=True, slots=True)
class Frame:
    """A frame is one picture from a camera."""

    image: Array  # (height, width, 3) BGR bytes, upright. Other operators see it too, so copy it before drawing on it.
    lens: Lens

    def mirrored(self) -> "Frame":
        return Frame(cv2.flip(self.image, 1), self.lens.mirrored())


@dataclass(frozen=True, slots=True)
class Face:
    """A face is one person's, as a frame shows it."""

    head: Head
    landmarks_px: Array  # (468, 3) MediaPipe's points in the picture: x, y and depth
    open: tuple[bool, bool] = (True, True)  # whether each eye can be used
    mirrored: bool = False  # the frame is the mirror image of what calibration saw, and all here is of it flipped back
    signature: Array | None = None  # as models/strip.py describes; on some frames only
    number: int = 0  # which of the faces in view, while calibration gives each its turn


@dataclass(frozen=True, slots=True)
class Eyes:
    """Holds a small picture of each eye, as if the camera faced the person."""

    head: Head
    open: tuple[bool, bool]  # whether each eye can be used
    crops: Array  # (2, 48, 64, 3) BGR, level and 42 mm wide, with the right eye mirrored
    picture_from_crop: Array  # (2, 2, 3) affine maps, exact at the middle of each crop
    fine: Array  # the crops in grey, at a whole multiple of their size that keeps the picture's detail
    keystones: Array = field(default_factory=lambda: np.zeros((2, 2)))  # the perspective that the affine maps lack

    @property
    def middles_px(self) -> Array:
        """Returns the middle of each crop, in the picture."""
        return self.picture_from_crop[:, :, :2] @ CROP_MIDDLE_PX + self.picture_from_crop[:, :, 2]  # type: ignore[no-any-return]

    def in_picture(self, points_px: Array) -> Array:
        """Maps (2, any, 2) points from the crops to the picture."""
        offsets_px = points_px - CROP_MIDDLE_PX
        points_px = CROP_MIDDLE_PX + offsets_px / (1 + offsets_px @ self.keystones[:, :, None])
        return points_px @ self.picture_from_crop[:, :, :2].mT + self.picture_from_crop[:, None, :, 2]  # type: ignore[no-any-return]


@dataclass(frozen=True, slots=True)
class CloseUps:
    """Holds what the iris network saw of each eye, as models/iris.py describes it. Pixels are those of the crops."""

    scores: Array  # as in Segments, for each pixel of the close-up
    corners_px: Array  # (2, 2) where the close-up's first pixel lies
    outlines_px: Array  # (2, 3, 2) the limbus's centre, and the ends of two semi-diameters
    sigmas_mm: Array  # (2, 5)


@dataclass(frozen=True, slots=True)
class Segments:
    """Holds what the eye network found in the crops."""

    eyes: Eyes
    scores: Array  # (2, 3, height, width) logits for background, sclera and iris
    points_px: Array  # (2, 6, 2) in the crop: limbus, eyeball, inner and outer corner, upper and lower lid
    sigmas_px: Annotated[Array, formerly("spreads_px")]  # the expected error of each of those numbers
    steady: bool = False  # the network was told of the head's turn, and has allowed for it
    close_ups: CloseUps | None = None


@dataclass(frozen=True, slots=True)
class Limbus:
    """Holds where the iris, the eyeball and the lids of each eye lie."""

    head: Head
    open: tuple[bool, bool]  # whether each eye can be used
    points_px: Array  # (2, 6, 2) in the picture, in the order of Segments
    sigmas_mm: Annotated[Array, formerly("spreads_mm")]  # (2,) the expected error of the limbus's place on the eyeball
    steady: bool = False  # as in Segments
    appearance: Array | None = None  # as iris/appearance.py gives it, while both eyes are open


@dataclass(frozen=True, slots=True)
class Outline:
    """An outline is one eye's whole limbus, hidden or not, as the iris network gives it."""

    points_px: Array  # (3, 2) as in CloseUps, but in the picture
    sigmas_mm: Array  # (5,)


@dataclass(frozen=True, slots=True)
class Boundaries:
    """Holds points on the rim of each iris."""

    head: Head
    rims_px: Array  # (2, spokes, 2) on the limbus, in the picture; NaN where it is hidden
    points_px: Array  # as in Limbus
    outlines: tuple[Outline | None, Outline | None] = (None, None)


@dataclass(frozen=True, slots=True)
class Irises:
    """Holds the ellipse that fits each iris."""

    head: Head
    open: tuple[bool, bool]  # whether each eye can be used
    camera_from_eye: Array  # (2, 3, 3) the view whose z axis runs through each eyeball's centre
    ellipses: Array  # (2, 5) in that view's plane z = 1, as geometry/ellipse.py lays them out
    covariances: Array  # (2, 5, 5) of each ellipse's numbers


@dataclass(frozen=True, slots=True)
class Circles:
    """Holds the two circles that fit each eye's ellipse, in the camera's frame and in no set order."""

    lens: Lens
    camera_from_head: Array  # (3, 3) the head's rotation
    open: tuple[bool, bool]  # whether each eye can be used
    centres_mm: Array  # (2, 2, 3)
    normals: Array  # (2, 2, 3) unit vectors
    sigmas_rad: Annotated[Array, formerly("spreads_rad")]  # (2,) the expected error of each eye's normals
    eyeball_rays: Array  # (2, 3) from the camera toward each eyeball's centre


@dataclass(frozen=True, slots=True)
class Rays:
    """Holds each eye's optical axis, in the camera's frame."""

    lens: Lens
    camera_from_head: Array  # (3, 3) the head's rotation
    origins_mm: Array  # (2, 3) the eyeballs' centres
    axes: Array  # (2, 3) unit vectors out of the eyes
    sigmas_rad: Annotated[Array, formerly("spreads_rad")]  # (2,) the expected error of each axis
    open: tuple[bool, bool]  # whether each eye can be used
    appearance: Array | None = None  # as in Limbus
    openness_mm: tuple[float, float] | None = None  # between each eye's lids, and 0 for one that is shut or covered


@dataclass(frozen=True, slots=True)
class Estimate:
    """Holds the Tri-Cam network's answer, as models/tricam.py describes it."""

    point_mm: Array  # (2,) on the surface, from the middle of its top edge
    adjustments_mm: Array  # (2, any) the ways in which calibration can move that point
    heads: dict[str, Head]  # by the camera that saw each


@dataclass(frozen=True, slots=True)
class Surface:
    """A surface is a flat thing that a person looks at, such as a screen."""

    size_mm: tuple[Length, Length]  # its width and height
    size_px: tuple[Count, Count]
    name: str = "main"
    beside_camera: bool = True  # the camera is in or near its plane


MONITOR = Surface((531, 299), (1920, 1080))  # what is assumed without a profile


@dataclass(frozen=True, slots=True)
class Target:
    """A target is where a person was looking, in fractions of the surface."""

    x: float
    y: float
    surface: Surface
    sigma_mm: Annotated[float, formerly("spread_mm")] = 0  # along each axis, where the look may be off, as at a click


class Click(NamedTuple):
    """A click is a press of the left button, at a point in fractions of the surface."""

    t: float  # of the press, on the frames' clock
    duration_s: float
    x: float
    y: float
    application: str = ""  # the program under the pointer


@dataclass(frozen=True, slots=True)
class Gaze:
    """A gaze is where a person looks, with its points in fractions of the surface."""

    surface: Surface
    point: tuple[float, float]  # x and y from the top left
    raw_point: tuple[float, float]  # before smoothing
    error_mm: float  # the radius around `point` that should hold the truth nine times in ten
    eye_points: tuple[tuple[float, float] | None, tuple[float, float] | None]  # each eye's own point
    head_mm: tuple[float, float, float]  # between the eyes, in the surface's frame
    head_deg: tuple[float, float, float]  # turned to the person's right, nodded up, and leaning to their right
    noise_mm: float | None = None  # `error_mm` without the bias that a moved head, camera or eye may add
    angles_deg: tuple[float, float] | None = None  # in the camera's frame: to the person's right, and up
    openness_mm: tuple[float, float] | None = None  # as in Rays

    @property
    def miss_mm(self) -> float:
        """This is how far `point` lies outside the surface."""
        (x, y), (width_mm, height_mm) = self.point, self.surface.size_mm
        return math.hypot(max(-x, x - 1, 0) * width_mm, max(-y, y - 1, 0) * height_mm)

    def as_correction_of(self, earlier: "Gaze") -> "Gaze":
        """Moves `raw_point`, which analysis reads, as far as an operator moved `point`, unless it moved both."""
        (x, y), (raw_x, raw_y) = earlier.point, earlier.raw_point
        if tuple(self.raw_point) != (raw_x, raw_y):
            return self
        return replace(self, raw_point=(raw_x + (self.point[0] - x), raw_y + (self.point[1] - y)))


def with_eyes(message: T, eyes: EyePair) -> T | Missing:
    """Returns a message as if any other eye were shut. One that says nothing of each eye stays as it is."""
    if all(eyes) or not (was_open := getattr(message, "open", None)):
        return message
    left, right = was_open[0] and eyes[0], was_open[1] and eyes[1]
    return replace(message, open=(left, right)) if left or right else Missing("blink")  # type: ignore[type-var]
