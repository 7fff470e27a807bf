from collections.abc import Iterator
from pathlib import Path

from ...pipeline import Capture
from ..messages import Frame
from .base import FrameSource
from .media import read_video, video_length


class Video(FrameSource):
    """Reads a video file, upright and with its true times."""

    path: Path

    def read(self) -> Iterator[Capture[Frame]]:
        return (self.capture(image, time_s) for image, time_s in read_video(self.path))

    def length(self) -> int | None:
        return video_length(self.path)
