from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from pydantic import PositiveFloat

from ...pipeline import Capture, InputError
from ..messages import Frame
from .base import FrameSource
from .decoding import check_size
from .media import USUAL_FPS


class Arrays(FrameSource):
    """Takes frames from a Python iterable, one at a time, as they are needed."""

    read_ahead = False

    frames: Any
    """Each is a BGR or grey array of bytes, or a pair of one and its time in seconds."""
    fps: PositiveFloat = USUAL_FPS
    """The rate of frames that come without a time."""

    def read(self) -> Iterator[Capture[Frame]]:
        for index, item in enumerate(self.frames):
            image, time_s = item if isinstance(item, tuple) else (item, index / self.fps)
            if not (isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.ndim in (2, 3) and image.size):
                raise InputError(
                    f"Frame {index} is not a picture. Give uint8 arrays of shape (height, width, 3), in BGR."
                )
            check_size(image.shape[1], image.shape[0], f"Frame {index}")
            colour = image if image.shape[2:] == (3,) else cv2.cvtColor(image, _conversion(index, image.shape))
            yield self.capture(np.ascontiguousarray(colour), float(time_s))


def _conversion(index: int, shape: tuple[int, ...]) -> int:
    if shape[2:] not in ((), (1,), (4,)):
        raise InputError(f"Frame {index} has the shape {shape}. Put its channels last: (height, width, 3).")
    return cv2.COLOR_BGRA2BGR if shape[2:] == (4,) else cv2.COLOR_GRAY2BGR
