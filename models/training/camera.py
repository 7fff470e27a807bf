"""Turns a clean portrait into the picture that some real camera might have given."""

from dataclasses import dataclass

import cv2
import numpy as np

from .sampling import Array

_COLOUR_GRAIN: Array = np.random.default_rng(0).standard_normal((512, 512, 3), np.float32)
GRAIN: Array = _COLOUR_GRAIN / 2 + np.random.default_rng(1).standard_normal((512, 512, 1), np.float32)
GREY = np.tile([0.11, 0.59, 0.3], (3, 1))
LEVELS = np.arange(256, dtype="f4") / 255


@dataclass(frozen=True)
class Camera:
    """Holds the traits of a camera, which stay the same over one person's frames."""

    px_per_mm: float
    blur_px: float
    noise: float  # in grey levels
    sharpening: float
    jpeg_quality: int | None
    saturation: float
    exposure: float = 1  # a face before a window, or a dark one, often gets a fraction of the range

    @classmethod
    def random(
        cls, rng: np.random.Generator, coarsest_px_per_mm: float, finest_px_per_mm: float, dark_share: float = 0
    ) -> "Camera":
        px_per_mm = rng.uniform(np.sqrt(coarsest_px_per_mm), np.sqrt(1.1 * finest_px_per_mm)) ** 2
        return cls(
            min(px_per_mm, finest_px_per_mm),
            rng.uniform(0.25, 0.7) * (rng.uniform(1, 2.2) if px_per_mm > 0.7 and rng.random() < 0.25 else 1),
            rng.lognormal(0.1, 0.7),
            rng.uniform(0, 1.2) * (rng.random() < 0.5),
            int(rng.integers(45, 96)) if rng.random() < 0.7 else None,
            0 if rng.random() < 0.08 else rng.uniform(0.4, 1.3),
            rng.uniform(0.25, 0.7) if dark_share and rng.random() < dark_share else 1,
        )

    def film(self, rng: np.random.Generator, portrait: Array, portrait_px_per_mm: float) -> tuple[Array, Array]:
        """Returns the picture, and the homography to it from the portrait."""
        portrait_px = np.array(portrait.shape[1::-1])
        size_px = np.rint(portrait_px * self.px_per_mm / portrait_px_per_mm + rng.uniform(-2, 2, 2))
        zoom, (width_px, height_px) = size_px / portrait_px, size_px.astype(int).tolist()
        while portrait.shape[1] >= 2 * width_px:  # halving is many times as fast as any other area filter
            portrait = cv2.resize(portrait, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        blur_px = np.full(2, np.hypot(self.blur_px, 0.2) * portrait.shape[1] / width_px)
        if rng.random() < 0.08:
            blur_px[rng.integers(2)] *= 2  # motion
        picture = cv2.resize(cv2.GaussianBlur(portrait, (0, 0), blur_px[0], sigmaY=blur_px[1]), (width_px, height_px))

        haze = rng.uniform(0, 0.3) * (rng.random() < 0.35)
        tone = cv2.LUT(
            picture, 255 * (haze + LEVELS ** np.float32(rng.lognormal(-0.03, 0.22)) * (1 - haze)).astype("f4")
        )
        gains = self.exposure * rng.lognormal(-0.1, 0.25) * rng.lognormal(0, 0.1 * self.saturation, (3, 1))
        tone = cv2.transform(tone, (GREY + self.saturation * (np.eye(3) - GREY)) * gains)
        shading = rng.lognormal(0, rng.uniform(0, 0.25), (6, 8, 1)).astype("f4").repeat(3, axis=2)
        top, left = rng.integers(len(GRAIN) - max(width_px, height_px), size=2)
        tone = cv2.multiply(tone, cv2.resize(shading, (width_px, height_px)))
        tone = cv2.scaleAdd(GRAIN[top : top + height_px, left : left + width_px], self.noise, tone)
        picture = cv2.add(tone, 0, dtype=cv2.CV_8U)
        if self.sharpening:
            soft = cv2.GaussianBlur(picture, (5, 5), 1.2)
            picture = cv2.addWeighted(picture, 1 + self.sharpening, soft, -self.sharpening, 0)
        if self.jpeg_quality:
            packed = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])[1]
            picture = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
        return picture, np.r_[np.c_[np.diag(zoom), (zoom - 1) / 2], [[0, 0, 1]]]


def draw_oval(image: Array, centre_px: Array, axes_px: Array, turn_deg: float, colour: Array, opacity: float) -> None:
    covered = cv2.ellipse(image.copy(), (centre_px.tolist(), axes_px.tolist(), turn_deg), colour.tolist(), -1)
    cv2.addWeighted(covered, opacity, image, 1 - opacity, 0, image)


def draw_glare(rng: np.random.Generator, image: Array, centre_px: Array, px_per_mm: float) -> None:
    axes_px = rng.lognormal(0.5, 0.6, 2) * px_per_mm
    draw_oval(image, centre_px, axes_px, rng.normal(0, 12), rng.uniform(170, 255, 3), rng.uniform(0.2, 1))


def draw_stray_hair(rng: np.random.Generator, image: Array, px_per_mm: float) -> None:
    path_px = px_per_mm * rng.normal([0, 4.8], [2, 2.4], (6, 2)).cumsum(0) + [rng.uniform(0, image.shape[1]), 0]
    cv2.polylines(image, [path_px.astype("i4")], False, (int(rng.integers(70)),) * 3, int(rng.integers(1, 4)))
