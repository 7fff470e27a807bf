"""From radiance to the 8-bit picture that a cheap camera gives."""

from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import Array


def exposure_for(skin_colour: Array) -> float:
    """Automatic exposure makes up for only part of a dark skin."""
    return float(0.85 * (0.24 / skin_colour.mean()) ** 0.35)


def develop(radiance: Array) -> Array:
    """A soft shoulder, gamma and some contrast, from 0 to 1."""
    linear = radiance.clip(0, 50)
    tone = (linear / np.cbrt(1 + linear * linear * linear)) ** (1 / 2.2)
    return np.asarray(tone + 0.3 * (tone * tone * (3 - 2 * tone) - tone))


def quantise(tone: Array) -> Array:
    return np.asarray(tone.clip(0, 1) * 255 + 0.5, "u1")


@dataclass(frozen=True)
class Sensor:
    exposure: float
    blur_px: float = 0.75
    noise: float = 0.008

    def capture(self, radiance: Array, rng: np.random.Generator, motion_px: Array) -> Array:
        """`motion_px` is how far the picture moves while the shutter is open."""
        linear = cv2.GaussianBlur(radiance * np.float32(self.exposure), (0, 0), self.blur_px)
        if (reach_px := int(abs(motion_px).max() / 2 + 0.5)) > 0:
            streak = np.zeros((2 * reach_px + 1,) * 2, "f4")
            columns, rows = np.rint(np.linspace(-motion_px / 2, motion_px / 2, 32) + reach_px).astype(int).T
            np.add.at(streak, (rows, columns), 1 / 32)
            linear = cv2.filter2D(linear, -1, streak)
        grain = cv2.GaussianBlur(rng.standard_normal(radiance.shape, np.float32), (0, 0), 0.6)
        tone = develop(linear + grain * np.sqrt(linear.clip(0) + 0.02) * (2 * self.noise))
        return quantise(cv2.addWeighted(tone, 1.5, cv2.GaussianBlur(tone, (0, 0), 1.4), -0.5, 0))
