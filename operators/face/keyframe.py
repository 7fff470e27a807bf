"""Carries a face mesh over later frames by the head's pose, which costs far less to read than the mesh."""

import math

import cv2
import numpy as np

from ..geometry import Array
from ..geometry.head import EYE_CORNERS
from .strip import Reading

THUMBNAIL_PX = 16, 12
# Past any of these, the face has changed too much: it has turned, blinked, been covered or gone.
MAX_TURN, MAX_LID_SHARE, MIN_CORRELATION = math.radians(20), 0.25, 0.7
MAX_SIGMA_MM = 1  # past it, the head network is too unsure of the eyes' place. In clear view it has under half of this.


class Keyframe:
    """A keyframe is a mesh that is fixed to the head, as the head network read that in the same frame."""

    def __init__(self, reading: Reading, landmarks_px: Array) -> None:
        self._first, self._thumbnail = reading, _thumbnail(reading)
        head, middle_px = reading.head, reading.square.centre_px
        origin_px = middle_px.real, middle_px.imag, landmarks_px[EYE_CORNERS, 2].mean()
        mesh_mm = head.view_from_head.T @ (landmarks_px - origin_px).T / head.px_per_mm
        self._mesh_mm = np.vstack([mesh_mm, np.ones(len(landmarks_px))])

    def is_stale(self, now: Reading) -> bool:
        """Tells whether the mesh should look again."""
        first = self._first
        lids = max(abs(a - b) / max(a, b, 1) for a, b in zip(now.openings_px, first.openings_px, strict=True))
        turned = now.head.view_from_head[:, 2] @ first.head.view_from_head[:, 2] < math.cos(MAX_TURN)
        changed = lids > MAX_LID_SHARE or turned or _thumbnail(now) @ self._thumbnail < MIN_CORRELATION
        return bool(changed or now.sigma_mm > MAX_SIGMA_MM)

    def landmarks_px(self, now: Reading) -> Array:
        head, middle_px = now.head, now.square.centre_px
        shift_px = [[middle_px.real], [middle_px.imag], [0]]
        return np.asarray(np.concatenate([head.px_per_mm * head.view_from_head, shift_px], 1) @ self._mesh_mm).T


def _thumbnail(reading: Reading) -> Array:
    """Returns a coarse strip as a vector whose product with another is their correlation."""
    grey = cv2.resize(cv2.cvtColor(reading.strip, cv2.COLOR_BGR2GRAY), THUMBNAIL_PX, interpolation=cv2.INTER_AREA)
    return cv2.normalize(grey.ravel() - cv2.mean(grey)[0], None).ravel()
