"""Follows one face with MediaPipe's 468-point mesh, cropping as MediaPipe's own graph does."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...models import FOLDER
from ...models.loader import Network
from ..geometry import Array
from .eyes_only import is_eyes_only, shows_eyes, square_of_eyes, upside_down, with_sketch
from .keyframe import Keyframe
from .square import Square

MESH_FILE, MESH_PX = "face_mesh.onnx", 192
RIGHT_OUTER_CORNER, LEFT_OUTER_CORNER = 33, 263
MOMENTUM = 0.8  # the crop moves ahead by this share of the face's last step
SETTLED = 0.06  # a face that moved by more than this share of its crop is measured again in a better crop
SMALLEST_CARRIED_PX = 240  # of the square. A smaller face has too little detail for the flow.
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
    crop: Array
    crop_square: Square


class Mesh:
    def __init__(self, folder: Path, provider: str) -> None:
        self._network = Network(folder / MESH_FILE, provider)
        self._network.check_like(FOLDER / MESH_FILE)
        self.runs = 0

    def settle(self, image: Array, square: Square) -> Meshed | None:
        """Returns the face in about that square, or None."""
        for _ in range(3):
            if (found := self.run(image, square)) is None or found.crop_square.distance_to(found.square) < SETTLED:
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
        return Meshed(across.T, around, presence.item(), crop, square)


def square_around(landmarks_px: Array) -> Square:
    across_px = landmarks_px.T[:2]
    low_px, high_px = across_px.min(1), across_px.max(1)
    eye_line_px = across_px[:, LEFT_OUTER_CORNER] - across_px[:, RIGHT_OUTER_CORNER]
    return Square.around(complex(*(low_px + high_px) / 2), max(high_px - low_px), complex(*eye_line_px))


class Track:
    """A track is one face over time. The mesh runs on at least one of `mesh_every` frames."""

    landmarks_px: Array
    square: Square
    _frames_carried: int
    _keyframe: Keyframe | None

    def __init__(self, mesh: Mesh, mesh_every: int, image: Array, found: Meshed, t: float) -> None:
        self._mesh, self._mesh_every, self._step_px = mesh, mesh_every, 0j
        self.likeness = 1.0  # to the calibrated face
        self.number = 0
        self._still_t = t + STILL_S
        self._take(image, found)

    def is_still(self, t: float) -> bool:
        return t >= self._still_t

    def has_just_moved(self, t: float) -> bool:
        return self._still_t - t > STILL_AGAIN_S - JUST_S

    def note_motion(self, t: float) -> None:
        self._still_t = t + STILL_AGAIN_S

    def rescale(self, factor: float) -> None:
        """Allows for a picture with that many times as many pixels each way."""
        self.square, self._step_px, self._keyframe = self.square.scaled(factor), self._step_px * factor, None

    def follow(self, image: Array) -> bool:
        """Finds the face in the next picture, and tells whether it is still there."""
        last, square = self.square, self.square.moved(MOMENTUM * self._step_px)
        self._frames_carried += 1
        if carried := self._keyframe and self._keyframe.carried(image, square.centre_px):
            self.square = square = Square(carried.centre_px, square.side_px)
            self.landmarks_px = carried.landmarks_px
        if not carried or carried.stale or self._frames_carried >= self._mesh_every:
            if (found := self._mesh.settle(image, square)) is None:
                return False
            self._take(image, found)
        self._step_px = self.square.centre_px - last.centre_px
        return True

    def _take(self, image: Array, found: Meshed) -> None:
        self.landmarks_px, self.square, self._frames_carried = found.landmarks_px, found.square, 0
        carriable = abs(found.square.side_px) >= SMALLEST_CARRIED_PX and not is_eyes_only(found.square, image)
        self._keyframe = None
        if carriable and self._mesh_every > 1:
            self._keyframe = Keyframe(found.crop, found.crop_square, found.landmarks_px, found.square.centre_px)
