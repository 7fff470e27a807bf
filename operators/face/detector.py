"""Runs MediaPipe's face detector on one view of a picture."""

from pathlib import Path

import numpy as np

from ...models import FOLDER
from ...models.loader import Network
from ..geometry import Array
from .square import Square

DETECTOR_FILE, DETECTOR_PX = "face_detector.onnx", 128
MAX_FACES, SAME_FACE = 9, 0.4  # the detector gives several boxes for each face
# The middle of each of the detector's cells, once for each box that the cell proposes.
ANCHORS_PX = np.concatenate(
    [
        np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) * DETECTOR_PX / cells, boxes, axis=0)
        for cells, boxes in ((16, 2), (8, 6))
    ]
)


class Detector:
    """The detector finds faces that fill an eighth of a view's width or more. It cannot tell which way up they are."""

    def __init__(self, folder: Path, provider: str) -> None:
        self._network = Network(folder / DETECTOR_FILE, provider)
        self._network.check_like(FOLDER / DETECTOR_FILE)

    def faces_in(self, image: Array, view: Square) -> list[Square]:
        """Returns a square for each face, the largest first."""
        crop, picture_from_crop = view.cut(image, DETECTOR_PX)
        boxes, scores = (output[0] for output in self._network(crop[None]))
        sure, step_px, corner_px = scores[:, 0] > 0, view.side_px / DETECTOR_PX, complex(*picture_from_crop[:, 2])
        squares = [
            Square.around(
                complex(*box[:2] + anchor) * step_px + corner_px,
                box[2] * abs(step_px),
                complex(*box[6:8] - box[4:6]) * step_px,
            )
            for box, anchor in zip(boxes[sure].astype(float), ANCHORS_PX[sure], strict=True)
        ]
        faces: list[Square] = []
        for square in sorted(squares, key=lambda square: -abs(square.side_px)):
            if all(face.distance_to(square) > SAME_FACE for face in faces):
                faces.append(square)
        return faces[:MAX_FACES]
