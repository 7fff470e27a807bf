"""Reads videos and folders of pictures, frame by frame, with their times."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path
from typing import TYPE_CHECKING

from ...pipeline import InputError
from ..geometry import Array
from .decoding import BOUNDED, MAX_SIDE_PX, Converter, check_size, decode_picture

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

USUAL_FPS = 30.0
PICTURE_SUFFIXES = ".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"
log = logging.getLogger("gazepipe")


def open_video(path: Path) -> "InputContainer":
    import av  # slow to import, and a camera does without it

    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    refusal = f"{path} is not a video that can be decoded. Check that it plays, and that it was copied whole."
    try:
        container = av.open(path.resolve(), options=BOUNDED)
    except av.FFmpegError as error:
        raise InputError(refusal) from error
    # FFmpeg would show a text file as a video of a terminal.
    if container.format.name == "tty" or not container.streams.video or not (codec := container.streams.video[0].cctx):
        container.close()
        raise InputError(refusal)
    check_size(codec.width, codec.height, path)
    return container


def video_length(path: Path, *, counted: bool = False) -> int | None:
    """Returns the number of frames. A file may state none, or too few, but counting reads all of it."""
    with open_video(path) as container:
        stream = container.streams.video[0]
        return sum(packet.size > 0 for packet in container.demux(stream)) if counted else stream.frames or None


def read_video(path: Path, fps: float | None = None, *, pictures: bool = True) -> Iterator[tuple[Array | None, float]]:
    """Yields each picture, or None for a damaged one, and its time. `fps` overrules the file's own times.

    Without `pictures` it gives only the times, and is quicker.
    """
    with open_video(path) as container:
        stream = container.streams.video[0]
        period_s = 1 / float(fps or stream.guessed_rate or USUAL_FPS)
        converter, count, time_s = Converter(stream, path), 0, -period_s
        for frame in dropwhile(lambda frame: frame is None, _frames(container)):
            # AVI keeps only the order of decoding, from which FFmpeg guesses times that jump about.
            ticks = frame and (frame.dts if container.format.name == "avi" else frame.pts)
            time_s = time_s + period_s if fps or ticks is None else float(ticks * (stream.time_base or 0))
            yield converter.upright(frame) if frame and pictures else None, time_s
            count += 1
        if not count:
            raise InputError(
                f"{path} holds no frame that can be decoded. Check that it plays, with no side over {MAX_SIDE_PX} px."
            )
        if not fps and time_s < _stated_length_s(container) - max(1, 2 * period_s):
            log.warning("%s ends after %d frames, earlier than it says. It may have been cut short.", path, count)


def _frames(container: "InputContainer") -> Iterator["VideoFrame | None"]:
    import av

    with suppress(av.InvalidDataError):  # the rest of the file cannot be made out
        for packet in container.demux(container.streams.video[0]):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                yield None


def _stated_length_s(container: "InputContainer") -> float:
    stream = container.streams.video[0]
    # For AVI, FFmpeg scales the duration to what is left of the file. Matroska gives only the whole file's.
    ticks = stream.frames if container.format.name == "avi" else stream.duration
    return float(ticks * stream.time_base) if ticks and stream.time_base else (container.duration or 0) / 1e6


def list_pictures(path: Path) -> list[Path]:
    """Returns one picture's path, or those in a folder with 2.jpg before 10.jpg."""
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
    """Yields what `read_video` does. A damaged picture keeps its place, so that later ones keep their numbers."""
    files = list_pictures(path)
    if not any(_decode(file) is not None for file in files):
        raise InputError(f"{files[0]} is not a picture that can be decoded. Check that it opens, and was copied whole.")
    for index, file in enumerate(files):
        if (image := _decode(file)) is None:
            log.warning("%s cannot be decoded.", file)
        yield image, index / (fps or USUAL_FPS)


def _decode(file: Path) -> Array | None:
    return decode_picture(file.read_bytes(), file)  # imread cannot open every name on Windows
