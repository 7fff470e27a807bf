from collections.abc import Iterator
from pathlib import Path

from ...pipeline import Capture
from ..messages import Frame
from .base import FrameSource
from .media import read_pictures, read_video
from .recording_format import count_frames, read_description, read_times


class Recording(FrameSource):
    """Reads one camera of a recording."""

    path: Path
    """The folder that holds `recording.yaml`."""
    camera: str | None = None
    """Without a name: `main`, else `centre`, else the first."""

    def open(self) -> None:
        self._camera = read_description(self.path).camera(self.camera)
        self._frames = self.path / self._camera.frames
        self.intrinsics = self.intrinsics or self._camera.intrinsics

    def read(self) -> Iterator[Capture[Frame]]:
        read = read_pictures if self._frames.is_dir() else read_video
        times = read_times(self.path / self._camera.times) if self._camera.times else None
        for image, time_s in read(self._frames, self._camera.fps):
            yield self.capture(image, *next(times)) if times else self.capture(image, time_s)

    def length(self) -> int | None:
        return count_frames(self._frames)
