"""A room and a glowing screen, reduced to a few lamps that cast shadows."""

import cv2
import numpy as np

from .arrays import Array, ramp, unit
from .view import View

LAMPS = 12  # as in shaders/common.glsl


def _sphere(height: int, width: int) -> tuple[Array, Array]:
    """The direction and solid angle of each pixel of an equirectangular map."""
    polar = (np.arange(height)[:, None] + 0.5) / height * np.pi
    azimuth = ((np.arange(width) + 0.5) / width - 0.5) * 2 * np.pi
    parts = np.broadcast_arrays(np.sin(polar) * np.sin(azimuth), np.cos(polar), np.sin(polar) * np.cos(azimuth))
    solid_angles = np.broadcast_to(np.sin(polar) * 2 * np.pi**2 / (height * width), (height, width))
    return np.stack(parts, -1).astype("f4"), solid_angles.astype("f4")


_FINE, _COARSE = _sphere(256, 512), _sphere(32, 64)
_FACING = (_FINE[1] * np.maximum(_FINE[0][..., 2] + 0.25, 0) / (1.56 * np.pi)).ravel()


class Light:
    """Scaled so that a face gets unit light. `screen` and `side_lamp` are radiances on that scale."""

    def __init__(self, room: Array, turn: float, screen: float = 1.5, side_lamp: float = 0) -> None:
        radiance = np.roll(room, int(turn * room.shape[1]), axis=1)
        cast = _FACING @ radiance.reshape(-1, 3)
        radiance = radiance / cast.mean() / (cast / cast.mean()) ** 0.75  # an imperfect white balance
        x, y, z = np.moveaxis(_FINE[0], -1, 0)
        radiance[(abs(x) < 0.5 * z) & (abs(y + 0.16 * z) < 0.28 * z)] = screen * np.array([0.92, 1, 1.12])
        radiance[_FINE[0] @ unit([np.sign(side_lamp), 0.25, 0.4]) > 0.96] += abs(side_lamp)
        self.radiance: Array = (radiance / (_FACING @ radiance.reshape(-1, 3)).mean()).astype("f4")
        self._place_lamps()

    def _place_lamps(self) -> None:
        directions = _COARSE[0].reshape(-1, 3)
        power = (cv2.resize(self.radiance, (64, 32), interpolation=cv2.INTER_AREA) * _COARSE[1][..., None]).reshape(
            -1, 3
        )
        # Light from behind the head matters little, so it gets few lamps.
        weights = power.mean(1) * (0.12 + ramp(-0.5, 0.3, directions[:, 2])) + 1e-9
        odds = weights.astype(float) ** 0.6
        lamps = np.random.default_rng(0).choice(directions, LAMPS, replace=False, p=odds / odds.sum())
        for _ in range(8):
            members = np.eye(LAMPS)[(directions @ lamps.T).argmax(1)].T
            pull = members @ (directions * weights[:, None])
            lamps = unit(pull + 1e-6 * lamps)
        self.colours = members @ power / np.pi
        self.spreads = 1 - np.linalg.norm(pull, axis=1) / (members @ weights + 1e-9)
        across = unit(np.cross(lamps, [0.01, 1, 0.02]))
        self.lamp_from_world = np.stack([across, np.cross(lamps, across), lamps], axis=1)

    def seen_along(self, directions: Array) -> Array:
        height, width = self.radiance.shape[:2]
        x, y, z = np.moveaxis(directions.astype("f4"), -1, 0)
        columns = (np.arctan2(x, z) / (2 * np.pi) + 0.5) * width - 0.5
        rows = np.arccos(y.clip(-1, 1)) / np.pi * height - 0.5
        return cv2.remap(self.radiance, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    def backdrop(self, view: View) -> Array:
        return cv2.resize(self.seen_along(view.rays(step_px=4)).clip(0, 4), view.size_px)
