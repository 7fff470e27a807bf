from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import cv2
import numpy as np
from pydantic import AfterValidator, Field, FiniteFloat, PositiveFloat, PositiveInt

from ...models import CPU
from ...models.loader import Network, Tensor
from ...pipeline import InputError, Missing, Operator
from ..geometry import Array, length
from ..geometry.normalisation import (
    FACE_CENTRE_MM,
    HeadPose,
    angles_of,
    direction_of,
    normalised_from_camera,
    normalised_picture,
)
from ..messages import Face, Frame, Rays
from .angles import SIGMA_DEG, converging, rays_along

ANGLES, VECTOR = ("yaw", "pitch"), ("x", "y", "z")
EYES = "left_eye", "right_eye"
MIRROR = np.array([-1.0, 1, 1])
DTYPES = "uint8", "float16", "float32", "float64"
BLANK_LEVEL = 128  # of the pictures on which a model is tried as it is loaded


def _whole(axes: list[str]) -> list[str]:
    if sorted(axis.removeprefix("-") for axis in axes) not in (sorted(ANGLES), sorted(VECTOR)):
        raise ValueError("give yaw and pitch, or x, y and z, in the model's order and each with any minus sign")
    return axes


def _with_picture(takes: list[str]) -> list[str]:
    if set(takes) <= {"head"}:
        raise ValueError("a model must take a picture")
    return takes


Takes = Annotated[list[Literal["face", "eye", "left_eye", "right_eye", "head"]], AfterValidator(_with_picture)]
Size = tuple[Annotated[PositiveInt, Field(le=2048)], Annotated[PositiveInt, Field(le=2048)]]


class GazeNet(Operator):
    """Runs your own ONNX model on normalised pictures of the face or the eyes, and turns its answers into rays.

    The pictures' size, layout and type of number are read from the model.
    """

    model: Path
    takes: Takes = ("face",)  # type: ignore[assignment]
    """Each input, in order: `face`, `left_eye`, `right_eye` or `head`. With `eye`, the model runs once for each eye."""
    axes: Annotated[list[str], AfterValidator(_whole)] = ("pitch", "yaw")  # type: ignore[assignment]
    """What its numbers are, as in `[yaw, -pitch]` or `[x, y, z]`. `head` is given in the same form."""
    degrees: bool = False
    """Its angles are in degrees, and not in radians."""
    bin_deg: PositiveFloat | None = None
    """It gives each angle as logits for bins this far apart, with 0 at half their number, as L2CS-Net does."""
    outputs: list[str] | None = None
    """The names of the outputs that hold those numbers, if it has others too."""
    face_width_mm: PositiveFloat = 140
    """What a face's picture spans: its width in pixels, times the normalised distance, over the focal length."""
    eye_width_mm: PositiveFloat = 37.5
    """The same for an eye."""
    face_centre_mm: tuple[FiniteFloat, FiniteFloat, FiniteFloat] = FACE_CENTRE_MM
    """The middle of a face's picture, and where one line of sight starts, in the head's frame."""
    size_px: Size | None = None
    """The pictures' width and height, where the model leaves them open."""
    mirror: Literal["right", "left", "none"] = "right"
    """With `eye`, which of the person's eyes is flipped to look like the other."""
    colour: Literal["rgb", "bgr"] = "rgb"
    """The order of three channels. A model with one gets grey."""
    equalise: bool = False
    """Equalises the histogram of a grey picture."""
    white: PositiveFloat = 1
    """For a model that takes floats: the value of white, before `mean` is taken off and `std` is divided by."""
    mean: FiniteFloat | tuple[FiniteFloat, FiniteFloat, FiniteFloat] = 0
    std: PositiveFloat | tuple[PositiveFloat, PositiveFloat, PositiveFloat] = 1
    sigma_deg: PositiveFloat = SIGMA_DEG
    """Its expected error along each axis. Calibration measures the real one."""
    provider: str = CPU
    """onnxruntime's execution provider."""

    def weights(self) -> list[Path]:
        return [self.model]

    def open(self) -> None:
        self._network = Network(self.model, self.provider, self.outputs)
        self._names = [axis.removeprefix("-") for axis in self.axes]
        self._signs = np.array([-1 if axis.startswith("-") else 1 for axis in self.axes])
        self._per_rad = np.degrees(1) if self.degrees or self.bin_deg else 1
        tensors = self._network.input_tensors
        if len(tensors) != len(self.takes):
            raise self._refusal("Name each of its inputs in `takes`.")
        if not all(tensor.dtype in DTYPES for tensor in tensors):
            raise self._refusal("Export it with inputs of floats or bytes.")
        self._layouts = [
            None if name == "head" else self._layout_of(each) for name, each in zip(self.takes, tensors, strict=True)
        ]
        blanks = [
            self._tensor(np.full((*layout.size_px[::-1], 3), BLANK_LEVEL, "u1"), layout)
            if layout
            else self._numbers_of(direction_of(0, 0))
            for layout in self._layouts
        ]
        answers = self._network.attempt(*self._batches(blanks))
        sizes = [answer.size for answer in answers]
        if not (len(sizes) == 2 == len(self.axes) and min(sizes) > 2 if self.bin_deg else sum(sizes) == len(self.axes)):
            raise self._refusal("Check `takes`, `axes`, `outputs` and `bin_deg`.")

    def process(self, frame: Frame, face: Face) -> Rays | Missing:
        image, pose = (frame.mirrored() if face.mirrored else frame).image, HeadPose.of(face.head)
        centres_mm = dict(zip(EYES, pose.eye_middles_mm(face.landmarks_px), strict=True))
        centres_mm["face"] = pose.in_camera(self.face_centre_mm)
        if "eye" in self.takes:
            directions = np.array([self._direction(image, pose, centres_mm, eye) for eye in EYES])
        else:
            directions = converging(pose, centres_mm["face"], self._direction(image, pose, centres_mm, "face"))
        if not np.isfinite(directions).all():
            return Missing("no_direction")
        return rays_along(pose, directions, face.open, self.sigma_deg)

    def _direction(self, image: Array, pose: HeadPose, centres_mm: dict[str, Array], part: str) -> Array:
        """Runs the model for the face or for one eye, and returns its direction in the camera's frame."""
        rotation = normalised_from_camera(centres_mm[part], pose.camera_from_head)
        flipped = part == f"{self.mirror}_eye"
        signs, inputs = MIRROR if flipped else 1, []
        for name, layout in zip(self.takes, self._layouts, strict=True):
            if layout is None:
                inputs.append(self._numbers_of(signs * (rotation @ -pose.camera_from_head[:, 2])))
                continue
            centre_mm = centres_mm[part if name == "eye" else name]
            picture = normalised_picture(
                image,
                pose.lens,
                normalised_from_camera(centre_mm, pose.camera_from_head),
                centre_mm,
                self.face_width_mm if name == "face" else self.eye_width_mm,
                layout.size_px,
            )
            inputs.append(self._tensor(cv2.flip(picture, 1) if flipped else picture, layout))
        return np.asarray(signs * self._direction_in(self._network(*self._batches(inputs))) @ rotation)

    def _batches(self, inputs: list[Array]) -> list[Array]:
        return [
            each[None].astype(tensor.dtype) for each, tensor in zip(inputs, self._network.input_tensors, strict=True)
        ]

    def _tensor(self, picture: Array, layout: "Layout") -> Array:
        if layout.channels == 1:
            grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
            picture = (cv2.equalizeHist(grey) if self.equalise else grey)[..., None]
        elif self.colour == "rgb":
            picture = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
        if layout.is_float:
            picture = (picture * np.float32(self.white / 255) - np.array(self.mean, "f4")) / np.array(self.std, "f4")
        return picture.transpose(2, 0, 1) if layout.channels_first else picture

    def _numbers_of(self, direction: Array) -> Array:
        numbers = dict(
            zip(VECTOR + ANGLES, [*direction, *np.multiply(angles_of(direction), self._per_rad)], strict=True)
        )
        return np.asarray(self._signs * [numbers[name] for name in self._names])

    def _direction_in(self, answers: list[Array]) -> Array:
        if self.bin_deg:
            answers = [self.bin_deg * _expected_bin(logits.ravel()) for logits in answers]
        numbers = dict(zip(self._names, self._signs * np.concatenate(answers, axis=None, dtype=float), strict=True))
        if "yaw" in numbers:
            return direction_of(numbers["yaw"] / self._per_rad, numbers["pitch"] / self._per_rad)
        vector = np.array([numbers[name] for name in VECTOR])
        return np.asarray(vector / (length(vector) or np.nan))

    def _layout_of(self, tensor: Tensor) -> "Layout":
        if len(shape := tensor.shape) != 4 or not {shape[1], shape[3]} & {1, 3}:
            raise self._refusal(f"Its input '{tensor.name}' is no picture. Check `takes`.")
        channels_first = shape[1] in (1, 3)
        channels, height_px, width_px = shape[1:] if channels_first else (shape[3], *shape[1:3])
        if not (size_px := (width_px, height_px) if width_px and height_px else self.size_px):
            raise self._refusal("Give the pictures' width and height as `size_px`.")
        if channels == 1 and (np.ndim(self.mean) or np.ndim(self.std)):
            raise self._refusal("For a grey picture, give `mean` and `std` as one number each.")
        return Layout(size_px, channels or 1, channels_first, tensor.dtype.startswith("float"))

    def _refusal(self, fix: str) -> InputError:
        picture, numbers = "[1, 3 or 1, height, width] or [1, height, width, 3 or 1]", f"[1, {len(self.axes)}]"
        inputs = " and ".join(f"{name} {numbers if name == 'head' else picture}" for name in self.takes)
        outputs = "two outputs [1, bins]" if self.bin_deg else f"{', '.join(self.axes)} {numbers}"
        return InputError(f"{self._network}, but gaze_net wants it to take {inputs}, and to give {outputs}. {fix}")


class Layout(NamedTuple):
    """A layout is how a model takes a picture."""

    size_px: tuple[int, int]
    channels: int
    channels_first: bool
    is_float: bool


def _expected_bin(logits: Array) -> Array:
    """Returns the mean of their softmax, counted from the middle bin."""
    weights = np.exp(logits - logits.max())
    return np.asarray(weights @ np.arange(len(logits)) / weights.sum() - len(logits) / 2)
