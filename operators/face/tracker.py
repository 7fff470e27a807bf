"""Follows one face with MediaPipe's detector and 468-point mesh, cropping as MediaPipe's own graph does."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from ...models import FOLDER
from ...models.loader import Network
from ..geometry import Array
from .keyframe import Keyframe
from .region import Region
from .square import Square

DETECTOR_FILE, MESH_FILE = "face_detector.onnx", "face_mesh.onnx"
DETECTOR_PX, MESH_PX = 128, 192
RIGHT_OUTER_CORNER, LEFT_OUTER_CORNER = 33, 263
MAX_CANDIDATES, SAME_FACE = 3, 0.4  # the detector gives several boxes for each face
MOMENTUM = 0.8  # the crop moves ahead by this share of the face's last step
SETTLED = 0.06  # a face that moved by more than this share of its crop is measured again in a better crop
LOYAL_FRAMES = 900  # for so long, a lost face is not given up for a bystander
SMALLEST_CARRIED_PX = 240  # of the square. A smaller face has too little detail for the flow.
ALIASING_PX = 500  # in a larger square single samples alias, and the mesh then wanders with its crop
EAGER_FRAMES = 3  # after so many without a face, each frame gets one of the detector's two views
# The middle of each of the detector's cells, once for each box that the cell proposes.
ANCHORS_PX = np.concatenate(
    [
        np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) * DETECTOR_PX / cells, boxes, axis=0)
        for cells, boxes in ((16, 2), (8, 6))
    ]
)


class FaceTracker:
    """Follows one face, with the mesh on at least one of `mesh_every` frames, and the detector once it is lost."""

    def __init__(self, folder: Path, provider: str, mesh_every: int = 1) -> None:
        self._detector, self._mesh = Network(folder / DETECTOR_FILE, provider), Network(folder / MESH_FILE, provider)
        self._detector.check_like(FOLDER / DETECTOR_FILE)
        self._mesh.check_like(FOLDER / MESH_FILE)
        self._mesh_every = mesh_every
        self.reset()

    def reset(self, region: Region | None = None) -> None:
        self._region = region
        self._square: Square | None = None
        self._step_px: complex | None = None  # how far the face moved in the last frame; None while it is lost
        self._keyframe: Keyframe | None = None
        self._last_image: Array | None = None  # the last with our face in it
        self._bystander: Square | None = None
        self._turns = count()
        self._frames_carried = self._frames_lost = self._frames_to_rest = 0

    def landmarks_px(self, image: Array) -> Array | None:
        """Returns the x, y and depth of each landmark, or None if there is no face."""
        if (last := self._square) and self._step_px is not None:
            found = self._follow(image, last.moved(MOMENTUM * self._step_px))
            if found is not None:
                self._step_px, self._last_image = self._square.centre_px - last.centre_px, image
                return found
        return self._search(image)

    def _search(self, image: Array) -> Array | None:
        if self._last_image is not None and np.may_share_memory(self._last_image, image):
            self._last_image = None  # the caller fills one array again and again
        self._frames_to_rest -= 1
        for square in self._candidates(image) if self._frames_to_rest < 0 else ():
            if self._is_bystander(square):
                continue
            if (found := self._settle(image, square)) is None:
                # Something that only looks like a face would otherwise cost a mesh on every frame.
                self._frames_to_rest = max(self._frames_to_rest, 0) + (self._frames_lost >= EAGER_FRAMES)
            else:
                self._step_px, self._frames_lost, self._last_image, self._bystander = 0j, 0, image, None
                self._frames_to_rest = 0
                return found
        self._step_px, self._frames_lost = None, self._frames_lost + 1
        return None

    def _is_bystander(self, square: Square) -> bool:
        """Tells whether a face was there already, while ours was elsewhere."""
        if self._square is None or self._last_image is None or self._frames_lost > LOYAL_FRAMES:
            return False
        if abs(square.centre_px - self._square.centre_px) < abs(self._square.side_px) / 2:
            return False
        known = self._bystander and self._bystander.distance_to(square) < SAME_FACE
        if known or self._mesh(square.cut(self._last_image, MESH_PX)[0][None])[1].item() > 0:
            self._bystander = square
        return self._bystander is square

    def _follow(self, image: Array, square: Square) -> Array | None:
        self._frames_carried += 1
        if not (carried := self._keyframe and self._keyframe.carried(image, square.centre_px)):
            return self._settle(image, square)
        self._square = Square(carried.centre_px, square.side_px)
        if carried.stale or self._frames_carried >= self._mesh_every:
            return self._settle(image, self._square)
        return carried.landmarks_px

    def _settle(self, image: Array, square: Square) -> Array | None:
        for _ in range(3):
            square = square.snapped(image.shape[1])
            crop, picture_from_crop = square.cut(image, MESH_PX, 2 if abs(square.side_px) > ALIASING_PX else 1)
            points, presence = self._mesh(crop[None])
            if presence.item() < 0:
                return None
            across = points.reshape(-1, 3).T.astype(float, order="C")
            across[:2] = picture_from_crop[:, :2] @ across[:2] + picture_from_crop[:, 2:]
            across[2] *= abs(square.side_px) / MESH_PX
            low, high = across[:2].min(1), across[:2].max(1)
            eye_line_px = across[:2, LEFT_OUTER_CORNER] - across[:2, RIGHT_OUTER_CORNER]
            used, square = square, Square.around(complex(*(low + high) / 2), max(high - low), complex(*eye_line_px))
            if used.distance_to(square) < SETTLED:
                break
        self._square, self._frames_carried = square, 0
        worth_carrying = self._mesh_every > 1 and abs(square.side_px) >= SMALLEST_CARRIED_PX
        self._keyframe = Keyframe(crop, used, across.T, square.centre_px) if worth_carrying else None
        return across.T

    def _candidates(self, image: Array) -> Iterator[Square]:
        height, width = image.shape[:2]
        # In a wide picture a face at arm's length is almost too small for the detector, so it also tries the middle.
        sides_px = list(dict.fromkeys((max(width, height), min(width, height))))
        for side_px in sides_px if self._frames_lost < EAGER_FRAMES else [sides_px[next(self._turns) % len(sides_px)]]:
            crop, picture_from_crop = Square(complex(width, height) / 2, side_px).cut(image, DETECTOR_PX)
            boxes, scores = (output[0] for output in self._detector(crop[None]))
            sure, zoom, corner_px = scores[:, 0] > 0, picture_from_crop[0, 0], picture_from_crop[:, 2]
            squares = [
                Square.around(
                    complex(*(box[:2] + anchor) * zoom + corner_px), box[2] * zoom, complex(*box[6:8] - box[4:6])
                )
                for box, anchor in zip(boxes[sure].astype(float), ANCHORS_PX[sure], strict=True)
            ]
            squares = [each for each in squares if not self._region or self._region.chooses(each, (width, height))]
            # With several faces: the one nearest to where ours was last, or at first the largest.
            squares.sort(key=self._square.distance_to if self._square else lambda square: -abs(square.side_px))
            for _ in range(MAX_CANDIDATES):
                if squares:
                    yield (tried := squares[0])
                    squares = [square for square in squares if tried.distance_to(square) > SAME_FACE]
