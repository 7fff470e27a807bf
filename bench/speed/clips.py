"""Makes the videos that the speed benchmark times, from the frames of a recording."""

from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import TypeVar

import av
import cv2

from gazepipe.operators.geometry import Array
from gazepipe.operators.sources.media import read_video

FPS = 30
AS_A_WEBCAM = cv2.IMWRITE_JPEG_QUALITY, 85, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422
T = TypeVar("T")


def frames_of(video: Path) -> list[Array]:
    return [image for image, _ in read_video(video) if image is not None]


def resized(images: Iterable[Array], rows_px: int) -> Iterator[Array]:
    for image in images:
        size_px = 2 * round(image.shape[1] * rows_px / image.shape[0] / 2), rows_px
        yield cv2.resize(image, size_px, interpolation=cv2.INTER_AREA if rows_px < len(image) else cv2.INTER_CUBIC)


def to_and_fro(frames: list[T], count: int | None = None) -> Iterator[T]:
    """So that the head never jumps."""
    return islice(cycle(frames + frames[-2:0:-1]), count)


def write_pictures(folder: Path, images: Iterable[Array]) -> Path:
    folder.mkdir()
    for number, image in enumerate(images):
        cv2.imwrite(folder / f"{number}.jpg", image, AS_A_WEBCAM)
    return folder


def write_clip(path: Path, images: Iterable[Array], turn_deg: int = 0) -> Path:
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", FPS, options={"crf": "20", "preset": "veryfast"})
        stream.set_display_rotation(turn_deg)
        for number, image in enumerate(images):
            if not number:
                stream.cctx.height, stream.cctx.width = image.shape[:2]
            video.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        video.mux(stream.encode())
    return path
