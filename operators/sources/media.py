"""Decodes videos and pictures into upright BGR arrays."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ...pipeline import InputError
from ..geometry import Array

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

MAX_SIDE_PX = 8192
USUAL_FPS = 30.0
PICTURE_SUFFIXES = ".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"
log = logging.getLogger("gazepipe")


def check_size(width_px: int, height_px: int, name: object) -> None:
    if max(width_px, height_px) > MAX_SIDE_PX:
        raise InputError(
            f"{name} is {width_px}x{height_px}, and the limit is {MAX_SIDE_PX} pixels a side. Scale it down."
        )


def upright(frame: "VideoFrame") -> Array:
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="bgr24"), round(frame.rotation / 90)))


def open_video(path: Path) -> "InputContainer":
    import av  # slow to import, and a camera does without it

    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    refusal = f"{path} is not a video that can be decoded. Check that it plays, and that it was copied whole."
    try:
        container = av.open(path.resolve())
    except av.FFmpegError as error:
        raise InputError(refusal) from error
    # FFmpeg would show a text file as a video of a terminal.
    if container.format.name == "tty" or not container.streams.video or not (codec := container.streams.video[0].cctx):
        container.close()
        raise InputError(refusal)
    check_size(codec.width, codec.height, path)
    return container


def video_length(path: Path) -> int | None:
    with open_video(path) as container:
        return container.streams.video[0].frames or None


def read_video(path: Path, fps: float | None = None) -> Iterator[tuple[Array | None, float]]:
    """Each picture, or None for a damaged one, and its time. `fps` overrules the file's own times."""
    import av

    with open_video(path) as container:
        stream = container.streams.video[0]
        period_s = 1 / float(fps or stream.guessed_rate or USUAL_FPS)
        count, time_s = 0, -period_s
        for packet in container.demux(stream):
            try:
                frames: list[VideoFrame | None] = [*packet.decode()]
            except av.InvalidDataError:
                frames = [None] if count else []
            for frame in frames:
                time_s = time_s + period_s if fps or frame is None or frame.time is None else frame.time
                yield None if frame is None else upright(frame), time_s
                count += 1
        if not count:
            raise InputError(f"{path} holds no frame that can be decoded. Check that it plays.")
        if stream.duration and stream.time_base and time_s < stream.duration * stream.time_base - max(1, 2 * period_s):
            log.warning("%s ends after %d frames, earlier than it says. It may have been cut short.", path, count)


def list_pictures(path: Path) -> list[Path]:
    """One picture, or those in a folder with 2.jpg before 10.jpg."""
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    if path.is_file():
        return [path]
    pictures = [file for file in path.iterdir() if file.suffix.lower() in PICTURE_SUFFIXES and file.name[0] != "."]
    if not pictures:
        raise InputError(
            f"{path} holds no recording.yaml and no pictures ({', '.join(PICTURE_SUFFIXES)}). Check the path."
        )
    return sorted(pictures, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(32), file.name.lower()))


def read_pictures(path: Path, fps: float | None = None) -> Iterator[tuple[Array | None, float]]:
    """As `read_video`. A damaged picture keeps its place, so that the later ones keep their numbers."""
    files = list_pictures(path)
    if not any(_decode(file) is not None for file in files):
        raise InputError(f"{files[0]} is not a picture that can be decoded. Check that it opens, and was copied whole.")
    for index, file in enumerate(files):
        if (image := _decode(file)) is None:
            log.warning("%s cannot be decoded.", file)
        yield image, index / (fps or USUAL_FPS)


def _decode(file: Path) -> Array | None:
    data = np.fromfile(file, np.uint8)  # imread cannot open every name on Windows
    image = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
    if image is not None:
        check_size(image.shape[1], image.shape[0], file)
    return image
