"""Runs MediaPipe's 468-point mesh on one face, cropping as MediaPipe's own graph does."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ...models import FOLDER
from ...models.loader import Network
from ..geometry import Array
from .eyes_only import is_eyes_only, shows_eyes, square_of_eyes, upside_down, with_sketch
from .square import Square, settled

MESH_FILE, MESH_PX = "face_mesh.onnx", 192
RIGHT_OUTER_CORNER, LEFT_OUTER_CORNER = 33, 263
TOLERANCE = 0.06  # a face that moved by more than this share of its crop is measured again in a better crop
ALIASING_PX = 500  # in a larger square single samples alias, and the mesh then wanders with its crop
UPRIGHT_PRESENCE = 10  # a face scores about 20, but the mesh also gives up to 7 to one that is upside down
EYES_ONLY_PRESENCE = 5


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
        return settled(partial(self.run, image), square, (TOLERANCE,) * 3)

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
