"""Small array helpers that the whole simulator uses."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def unit(vectors: ArrayLike) -> Array:
    vectors = np.asarray(vectors)
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


def ramp(start: float, end: float, values: ArrayLike) -> Array:
    """Rises smoothly from 0 at `start` to 1 at `end`, which may be the smaller."""
    share = np.clip((np.asarray(values) - start) / (end - start), 0, 1)
    return np.asarray(share * share * (3 - 2 * share))


def clouds(rng: np.random.Generator, shape: tuple[int, int], cells: tuple[int, int]) -> Array:
    """Smooth noise of about unit variance, with `cells` features down and across."""
    return cv2.resize(rng.standard_normal(cells, "f4"), shape[::-1], interpolation=cv2.INTER_CUBIC)
