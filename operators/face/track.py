"""Follows one face with MediaPipe's 468-point mesh, cropping as MediaPipe's own graph does."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...models import FOLDER
from ...models.loader import Network
from ..geometry import Array, length
from ..geometry.camera import Lens
from ..geometry.head import Head, locate_head
from ..messages import Frame
from .blink import LANDMARKS
from .eyes_only import is_eyes_only, shows_eyes, square_of_eyes, upside_down, with_sketch
from .keyframe import Keyframe
from .square import Square
from .strip import Reading, read_head, square_of_strip

MESH_FILE, MESH_PX = "face_mesh.onnx", 192
RIGHT_OUTER_CORNER, LEFT_OUTER_CORNER = 33, 263
MOMENTUM = 0.8  # the crop moves ahead by this share of the face's last step
SETTLED = 0.06  # a face that moved by more than this share of its crop is measured again in a better crop
MAX_DISAGREEMENT = 0.25  # with the mesh, in the strip's width. Past it, the head network has not made out this face.
# The head network may miss the end of a blink, so a mesh is not carried while a lid is below this share of its widest.
NARROWED, WIDEST_DECAY = 0.7, 0.995
UPPER_LIDS, LOWER_LIDS = LANDMARKS[:, 1], LANDMARKS[:, 4]
ALIASING_PX = 500  # in a larger square single samples alias, and the mesh then wanders with its crop
UPRIGHT_PRESENCE = 10  # a face scores about 20, but the mesh also gives up to 7 to one that is upside down
EYES_ONLY_PRESENCE = 5
STILL_S, STILL_AGAIN_S = 0.9, 10  # for a face to count as a picture: if it has never moved, and if it has
JUST_S = 2  # after a movement, for which no other is looked for


class Meshed(NamedTuple):
    """Holds what the mesh found in one crop."""

    landmarks_px: Array  # the x, y and depth of each
    square: Square  # around the landmarks
    presence: float  # the logit that this is a face


class Mesh:
    def __init__(self, folder: Path, provider: str) -> None:
        self._network = Network(folder / MESH_FILE, provider)
        self._network.check_like(FOLDER / MESH_FILE)
        self.runs = 0

    def settle(self, image: Array, square: Square) -> Meshed | None:
        """Returns the face in about that square, or None."""
        for _ in range(3):
            if (found := self.run(image, square)) is None or square.distance_to(found.square) < SETTLED:
                break
            square = found.square
        return found

    def take_up(self, image: Array, square: Square, turns: Sequence[int]) -> Meshed | None:
        """Settles on a new face. If that looks doubtful, it also tries the square at each of these quarter turns."""
        found = self.settle(image, square)
        for quarters in turns if not found or found.presence < UPRIGHT_PRESENCE else ():
            if (turned := self.settle(image, square.turned(quarters))) and turned.presence >= UPRIGHT_PRESENCE:
                found = turned
                break
        # The sketch makes a fair face of eyes that are upside down, too.
        if found and is_eyes_only(found.square, image):
            other = self.settle(image, upside_down(found.square))
            return other if other and other.presence > found.presence else found
        return found

    def run(self, image: Array, square: Square) -> Meshed | None:
        self.runs += 1
        square = square.snapped(image.shape[1])
        crop, picture_from_crop = square.cut(image, MESH_PX, 2 if abs(square.side_px) > ALIASING_PX else 1)
        eyes_only = is_eyes_only(square, image)
        points, presence = self._network((with_sketch(crop, square, image) if eyes_only else crop)[None])
        if presence.item() < EYES_ONLY_PRESENCE * eyes_only:
            return None
        across = points.reshape(-1, 3).T.astype(float, order="C")
        across[:2] = picture_from_crop[:, :2] @ across[:2] + picture_from_crop[:, 2:]
        across[2] *= abs(square.side_px) / MESH_PX
        if eyes_only and not shows_eyes(image, across.T):
            return None
        around = square_of_eyes(across.T) if eyes_only else square_around(across.T)
        return Meshed(across.T, around, presence.item())


def square_around(landmarks_px: Array) -> Square:
    across_px = landmarks_px.T[:2]
    low_px, high_px = across_px.min(1), across_px.max(1)
    eye_line_px = across_px[:, LEFT_OUTER_CORNER] - across_px[:, RIGHT_OUTER_CORNER]
    return Square.around(complex(*(low_px + high_px) / 2), max(high_px - low_px), complex(*eye_line_px))


class Carrier(NamedTuple):
    """Holds what carries a mesh between its runs, which come on at least one of `mesh_every` frames."""

    network: Network
    mesh_every: int


class Track:
    """A track is one face over time. With no carrier, the mesh runs on every frame, and gives the head's pose too."""

    landmarks_px: Array
    square: Square
    _keyframe: Keyframe  # while there is a reading

    def __init__(self, mesh: Mesh, carrier: Carrier | None, frame: Frame, found: Meshed, t: float) -> None:
        self._mesh, self._carrier, self._step_px = mesh, carrier, 0j
        self._reading: Reading | None = None
        self._frames_left = 0  # until the mesh must run
        self._widest_mm = np.zeros(2)  # of each eye's recent openings
        self.likeness = 1.0  # to the calibrated face
        self.number = 0
        self._still_t = t + STILL_S
        self._take(frame, found)

    def head(self, lens: Lens) -> Head:
        return self._reading.head if self._reading else locate_head(self.landmarks_px, lens)

    def is_still(self, t: float) -> bool:
        return t >= self._still_t

    def has_just_moved(self, t: float) -> bool:
        return self._still_t - t > STILL_AGAIN_S - JUST_S

    def note_motion(self, t: float) -> None:
        self._still_t = t + STILL_AGAIN_S

    def rescale(self, factor: float) -> None:
        """Allows for a picture with that many times as many pixels each way."""
        self.square, self._step_px, self._reading = self.square.scaled(factor), self._step_px * factor, None

    def follow(self, frame: Frame) -> bool:
        """Finds the face in the next frame, and tells whether it is still there."""
        last_px, step_px = self.square.centre_px, MOMENTUM * self._step_px
        if (before := self._reading) and self._carrier:
            self._reading = read_head(self._carrier.network, frame, before.square.moved(step_px))
            step_px = self._reading.square.centre_px - before.square.centre_px
        self.square, self._frames_left = self.square.moved(step_px), self._frames_left - 1
        if self._reading and self._frames_left and not self._keyframe.is_stale(self._reading):
            self.landmarks_px = self._keyframe.landmarks_px(self._reading)
        elif found := self._mesh.settle(frame.image, self.square):
            self._take(frame, found)
        else:
            return False
        self._step_px = self.square.centre_px - last_px
        return True

    def _take(self, frame: Frame, found: Meshed) -> None:
        self.landmarks_px, self.square = found.landmarks_px, found.square
        reading, self._reading = self._reading, None
        if self._carrier and not is_eyes_only(found.square, frame.image):
            # A reading that goes on from the last is kept, so that the pose does not depend on when the mesh ran.
            square = square_of_strip(found.landmarks_px)
            if not reading or square.distance_to(reading.square) > MAX_DISAGREEMENT:
                reading = read_head(self._carrier.network, frame, square)
            if square.distance_to(reading.square) <= MAX_DISAGREEMENT:
                self._reading, self._keyframe = reading, Keyframe(reading, found.landmarks_px)
                self._frames_left = 1 if self._is_narrowed(reading.head.px_per_mm) else self._carrier.mesh_every

    def _is_narrowed(self, px_per_mm: float) -> bool:
        openings_mm = length(self.landmarks_px[UPPER_LIDS] - self.landmarks_px[LOWER_LIDS]) / px_per_mm
        self._widest_mm = np.maximum(openings_mm, WIDEST_DECAY * self._widest_mm)
        return bool((openings_mm < NARROWED * self._widest_mm).any())
