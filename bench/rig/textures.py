"""Albedo maps for one person's skin, iris and sclera, in linear RGB."""

import cv2
import numpy as np

from .arrays import Array, clouds, ramp

LUMINANCE = np.array([0.3, 0.59, 0.11], "f4")
IRIS_COLOURS = {
    "black": (0.018, 0.010, 0.006),
    "dark brown": (0.05, 0.022, 0.01),
    "brown": (0.13, 0.06, 0.022),
    "hazel": (0.14, 0.12, 0.05),
    "blue": (0.14, 0.2, 0.27),
    "grey": (0.22, 0.24, 0.24),
}


def skin_texture(rng: np.random.Generator, photo: Array) -> Array:
    """Takes the grading out of a stock skin, and adds this person's own blotches and pores."""
    grey = (photo @ LUMINANCE)[..., None]
    skin = (grey + (photo - grey) * rng.uniform(0.6, 0.95)) * min(1.15, (0.24 / float(grey[4, 4, 0])) ** 0.3)
    shape = skin.shape[0], skin.shape[1]
    blotches = clouds(rng, shape, (70, 70))[..., None] * np.array([0.02, 0.045, 0.045], "f4")
    wrinkles = clouds(rng, shape, (420, 60)) * rng.uniform(0, 0.07)
    pores = clouds(rng, shape, (500, 500)) * 0.03
    return np.asarray(skin * (1 + blotches * rng.uniform(0.3, 1.5) + (wrinkles + pores)[..., None]), "f4")


def iris_texture(rng: np.random.Generator, colour: Array) -> Array:
    """Rows run from the pupil to the limbus, and columns around."""
    shape = 64, 384
    outward = np.linspace(0, 1, shape[0])[:, None]
    layers = (0.2, (5, 180)), (0.16, (9, 70)), (0.13, (4, 12))
    fibres = np.exp(sum(strength * clouds(rng, shape, cells) for strength, cells in layers))
    crypts = 1 - 0.45 * ramp(1.2, 1.9, clouds(rng, shape, (10, 44))) * ramp(0.8, 0.5, outward)
    limbal_ring = 1 - rng.uniform(0.1, 0.75) * ramp(0.72, 1, outward)
    amber = (ramp(0.45, 0.2, outward + 0.05 * clouds(rng, shape, (2, 30))) * rng.uniform(0.1, 0.9))[..., None]
    tint = colour * (1 - amber) + amber * colour[0] * np.array([1.15, 0.62, 0.22])
    return np.asarray(tint * (fibres * crypts * limbal_ring)[..., None], "f4")


def sclera_texture(rng: np.random.Generator, skin_albedo: float) -> Array:
    """The eyeball seen from the front, 24 mm across."""
    size_px = 256
    veins = np.zeros((size_px, size_px), "u1")
    for _ in range(rng.integers(15, 60)):
        bearing = rng.choice([0, np.pi]) + rng.normal(0, 0.5)
        headings = bearing + np.pi + rng.normal(0, 0.35, rng.integers(8, 26)).cumsum()
        path = rng.uniform(0.42, 0.5) * np.exp(1j * bearing) + 0.009 * np.exp(1j * headings).cumsum()
        points_px = ((np.c_[path.real, path.imag] + 0.5) * size_px).astype("i4")
        cv2.polylines(veins, [points_px], False, (int(rng.uniform(30, 120)),), 1, cv2.LINE_AA)
    radius_mm = np.hypot(*(np.indices(veins.shape) / size_px - 0.5)) * 24
    redness = cv2.GaussianBlur(veins, (0, 0), 0.6) / 200 + ramp(7.5, 12.5, radius_mm) * rng.uniform(0.1, 0.7)
    white = np.array([0.58, 0.53, rng.uniform(0.4, 0.54)]) * rng.uniform(0.55, 1.1) * min(1, skin_albedo / 0.25) ** 0.25
    return np.asarray(white * (1 - redness.clip(0, 1)[..., None] * [0.12, 0.6, 0.6]), "f4")
