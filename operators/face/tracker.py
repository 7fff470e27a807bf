"""Follows one face with MediaPipe's detector and 468-point mesh, cropping as MediaPipe's own graph does."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...models.loader import Network
from ..geometry import Array

DETECTOR_FILE, MESH_FILE = "face_detector.onnx", "face_mesh.onnx"
DETECTOR_PX, MESH_PX = 128, 192
MARGIN = 1.5  # the mesh was trained on crops this much wider than the face
RIGHT_OUTER_CORNER, LEFT_OUTER_CORNER = 33, 263
MAX_CANDIDATES, SAME_FACE = 3, 0.4  # the detector gives several boxes for each face
MOMENTUM = 0.8  # the crop moves ahead by this share of the face's last step
SETTLED = 0.06  # a face that moved by more than this share of its crop is measured again in a better crop
# The middle of each of the detector's cells, once for each box that the cell proposes.
ANCHORS_PX = np.concatenate(
    [
        np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) * DETECTOR_PX / cells, boxes, axis=0)
        for cells, boxes in ((16, 2), (8, 6))
    ]
)


class Square(NamedTuple):
    centre_px: complex
    side_px: complex  # the vector along its top edge, so it holds the size and the tilt

    @classmethod
    def around(cls, centre_px: complex, size_px: float, eye_line_px: complex) -> "Square":
        return cls(centre_px, MARGIN * size_px * eye_line_px / (abs(eye_line_px) or 1))

    def picture_from_crop(self, crop_px: int) -> Array:
        step = self.side_px / crop_px
        corner = self.centre_px - self.side_px * (0.5 + 0.5j)
        return np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])

    def distance_to(self, other: "Square") -> float:
        return (abs(self.centre_px - other.centre_px) + abs(self.side_px - other.side_px)) / abs(self.side_px)


class FaceTracker:
    def __init__(self, folder: Path, provider: str) -> None:
        self._detector, self._mesh = Network(folder / DETECTOR_FILE, provider), Network(folder / MESH_FILE, provider)
        self.reset()

    def reset(self) -> None:
        self._square: Square | None = None
        self._step_px: complex | None = None  # how far the face moved in the last frame; None while it is lost

    def landmarks_px(self, image: Array) -> Array | None:
        """The mesh's x, y and depth. The detector runs only when the face has been lost."""
        last = self._square
        if last and self._step_px is not None:
            found = self._settle(image, Square(last.centre_px + MOMENTUM * self._step_px, last.side_px))
            if found is not None and self._square:
                self._step_px = self._square.centre_px - last.centre_px
                return found
        for square in self._candidates(image):
            if (found := self._settle(image, square)) is not None:
                self._step_px = 0j
                return found
        self._step_px = None
        return None

    def _settle(self, image: Array, square: Square) -> Array | None:
        for _ in range(3):
            crop, picture_from_crop = _cut(image, square, MESH_PX)
            points, presence = self._mesh(crop)
            if presence.item() < 0:
                return None
            across = points.reshape(-1, 3).T.astype(float)
            across[:2] = picture_from_crop[:, :2] @ across[:2] + picture_from_crop[:, 2:]
            across[2] *= abs(square.side_px) / MESH_PX
            low, high = across[:2].min(1), across[:2].max(1)
            eye_line_px = across[:2, LEFT_OUTER_CORNER] - across[:2, RIGHT_OUTER_CORNER]
            used, square = square, Square.around(complex(*(low + high) / 2), max(high - low), complex(*eye_line_px))
            if used.distance_to(square) < SETTLED:
                break
        self._square = square
        return across.T

    def _candidates(self, image: Array) -> Iterator[Square]:
        height, width = image.shape[:2]
        # In a wide picture a face at arm's length is almost too small for the detector, so it also tries the middle.
        for side_px in dict.fromkeys((max(width, height), min(width, height))):
            crop, picture_from_crop = _cut(image, Square(complex(width, height) / 2, side_px), DETECTOR_PX)
            boxes, scores = (output[0] for output in self._detector(crop))
            sure, zoom, corner_px = scores[:, 0] > 0, picture_from_crop[0, 0], picture_from_crop[:, 2]
            squares = [
                Square.around(
                    complex(*(box[:2] + anchor) * zoom + corner_px), box[2] * zoom, complex(*box[6:8] - box[4:6])
                )
                for box, anchor in zip(boxes[sure].astype(float), ANCHORS_PX[sure], strict=True)
            ]
            # With several faces: the one nearest to where ours was last, or at first the largest.
            squares.sort(key=self._square.distance_to if self._square else lambda square: -abs(square.side_px))
            for _ in range(MAX_CANDIDATES):
                if squares:
                    yield (tried := squares[0])
                    squares = [square for square in squares if tried.distance_to(square) > SAME_FACE]


def _cut(image: Array, square: Square, size_px: int) -> tuple[Array, Array]:
    picture_from_crop = square.picture_from_crop(size_px)
    crop = cv2.warpAffine(image, picture_from_crop, (size_px, size_px), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return crop[None], picture_from_crop
