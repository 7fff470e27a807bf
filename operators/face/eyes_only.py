"""Lets the mesh read a picture that shows both eyes and little else, by sketching a face around it."""

import cv2
import numpy as np

from ..geometry import Array
from .square import Square

MAX_AREA = 0.45  # of the face's square. The mesh copes by itself with a larger picture.
FIRST_SIDES = 1.7, 1.25  # of the face's square, over the picture's longer side
EYES_ABOVE_MIDDLE, EYES_APART = 0.115, 0.265  # of the square
EYES = np.array([[362, 263, 386, 374], [133, 33, 159, 145]])  # corners and lids
MAX_EYE_BRIGHTNESS = 0.65  # of an eye's darkest part, over the picture's median


def _sketch(size_px: int = 192) -> Array:
    """Returns the brightness of an outline, a mouth and nostrils, where the mesh's crop has them."""
    sketch = np.full((size_px, size_px), 0.5, "f4")
    for centre_px, radii_px, shade in ((96, 95), (55, 66), 1), ((96, 128), (19, 4), 0.6), ((96, 110), (10, 3), 0.6):
        cv2.ellipse(sketch, centre_px, radii_px, 0, 0, 360, shade, -1)
    return cv2.GaussianBlur(sketch, (0, 0), 2)


SKETCH = _sketch()


def is_eyes_only(square: Square, image: Array) -> bool:
    return bool(image.shape[0] * image.shape[1] < MAX_AREA * abs(square.side_px) ** 2)


def first_squares(size_px: tuple[int, int]) -> list[Square]:
    """Returns guesses at the face's square, if the eyes lie along the picture. The detector misses such a face."""
    along_px = size_px[0] if size_px[0] >= size_px[1] else size_px[1] * 1j
    sides_px = [way * share * along_px for way in (1, -1) for share in FIRST_SIDES]
    return [Square(complex(*size_px) / 2 + 1j * EYES_ABOVE_MIDDLE * side_px, side_px) for side_px in sides_px]


def square_of_eyes(landmarks_px: Array) -> Square:
    """Returns the face's square by the eyes' corners alone. By the sketched chin too, it would drift."""
    left_px, right_px = (complex(*corners_px.mean(0)) for corners_px in landmarks_px[EYES[:, :2], :2])
    side_px = (left_px - right_px) / EYES_APART
    return Square((left_px + right_px) / 2 + 1j * EYES_ABOVE_MIDDLE * side_px, side_px)


def upside_down(square: Square) -> Square:
    """Returns the square of a face that has the same eyes, the other way up."""
    return square.moved(-2j * EYES_ABOVE_MIDDLE * square.side_px).turned(2)


def with_sketch(crop: Array, square: Square, image: Array) -> Array:
    """Fills the part of the mesh's crop that lies beyond the picture, in the picture's own colour."""
    inside = square.cut(np.full(image.shape[:2], 255, "u1"), len(crop))[0] == 255
    sketch = SKETCH[..., None] * cv2.mean(crop, inside.astype("u1"))[:3]
    return np.where(inside[..., None], crop, sketch.astype("u1"))


def shows_eyes(image: Array, landmarks_px: Array) -> bool:
    """Tells whether both eyes are dark spots in the picture. The mesh would also take the bare sketch for a face."""
    usual = np.median(image[::8, ::8, 1])
    for points_px in landmarks_px[EYES, :2]:
        (x, y), reach_px = points_px.mean(0).astype(int), int(np.ptp(points_px, axis=0).max() / 3) + 1
        if not (0 <= x < image.shape[1] and 0 <= y < image.shape[0]):
            return False
        eye = image[max(y - reach_px, 0) : y + reach_px, max(x - reach_px, 0) : x + reach_px, 1]
        if cv2.resize(eye, (6, 6), interpolation=cv2.INTER_AREA).min() >= MAX_EYE_BRIGHTNESS * usual:
            return False
    return True
