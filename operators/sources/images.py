from collections.abc import Iterator
from pathlib import Path

from pydantic import PositiveFloat

from ...pipeline import Capture
from ..messages import Frame
from .base import FrameSource
from .media import USUAL_FPS, list_pictures, read_pictures


class Images(FrameSource):
    """Reads one picture, or a folder of them in the order of their numbers."""

    path: Path
    fps: PositiveFloat = USUAL_FPS
    """The rate at which they were taken."""

    def read(self) -> Iterator[Capture[Frame]]:
        return (self.capture(image, time_s) for image, time_s in read_pictures(self.path, self.fps))

    def length(self) -> int:
        return len(list_pictures(self.path))
