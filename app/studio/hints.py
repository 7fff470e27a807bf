"""Says what a person should change so that the camera can read their eyes."""

import time
from collections import Counter
from collections.abc import Callable, Iterable

import cv2
import numpy as np

from ...operators.geometry.cone import LIMBUS_RADIUS_MM
from ...operators.messages import Face, Frame

LEAST_IRIS_PX = 12
DARK, GLARING = 60, 200  # grey levels
BACKLIT_SHARE = 0.5
THUMBNAIL_PX = 96
SAMPLE_S = 0.5
HINTS = {
    "backlit": "There is a bright light behind you. Turn away from it, or draw the curtain.",
    "dark": "It is too dark. Put a lamp in front of you.",
    "absent": "No face is in the picture. Sit in front of the camera.",
    "edge": "You are partly out of the picture. Move to the middle, or turn the camera.",
    "far": "You are too far away. Come closer, or zoom in.",
}


def hints(frame: Frame, face: Face | None, *, iris_too_small: bool = False) -> list[str]:
    """Keys of HINTS, the most pressing first."""
    size_px = np.array(frame.lens.size_px)
    step = max(1, size_px.max() // THUMBNAIL_PX)
    grey = cv2.cvtColor(np.ascontiguousarray(frame.image[::step, ::step]), cv2.COLOR_BGR2GRAY)
    points_px = face.landmarks_px[:, :2] if face else size_px * np.array([[0.4, 0.35], [0.6, 0.7]])
    low_px, high_px = points_px.min(0), points_px.max(0)
    inset_px = (high_px - low_px) * 0.15  # the box's corners show the room
    left, top = ((low_px + inset_px) / step).clip(0, np.array(grey.shape[::-1]) - 1).astype(int)
    right, bottom = ((high_px - inset_px) / step).clip(0).astype(int)
    # A face's brightest parts tell of the light, where its mean would tell of the skin.
    lit = np.percentile(grey[top : max(top, bottom) + 1, left : max(left, right) + 1], 95)
    room = np.percentile(grey, 75)
    backlit = room > GLARING and lit < BACKLIT_SHARE * room
    found = {
        "backlit": backlit,
        "dark": lit < DARK and not backlit and (face is not None or room < DARK),
        "absent": face is None,
        "edge": face is not None and ((low_px < 0).any() or (high_px > size_px).any()),
        "far": face is not None and (iris_too_small or 2 * LIMBUS_RADIUS_MM * face.head.px_per_mm < LEAST_IRIS_PX),
    }
    return [key for key, holds in found.items() if holds]


class HintTally:
    """A tally finds the hints that held for most of a calibration, and so may explain its result."""

    def __init__(self) -> None:
        self._counts, self._samples, self._due_s = Counter[str](), 0, 0.0

    def sample(self, present: Callable[[], Iterable[str]]) -> None:
        if (now_s := time.monotonic()) >= self._due_s:
            self._counts.update(set(present()) - {"absent"})  # a calibration waits for a person who has left
            self._samples, self._due_s = self._samples + 1, now_s + SAMPLE_S

    def lasting(self) -> list[str]:
        return [words for hint, words in HINTS.items() if self._counts[hint] > self._samples / 2]
