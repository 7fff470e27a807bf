"""Turns one video frame or one picture file into an upright BGR array, of a size that is within the limit."""

import io
import struct
from contextlib import suppress
from typing import TYPE_CHECKING

import cv2
import numpy as np
import simplejpeg

from ...pipeline import InputError
from ...pipeline.buffers import new_buffer
from ..geometry import Array

if TYPE_CHECKING:
    from av import VideoFrame
    from av.video import VideoStream

MAX_SIDE_PX = 8192
BOUNDED = {"max_pixels": str(MAX_SIDE_PX**2)}  # FFmpeg decodes frames as it opens a file, before we know their size
ALIGNMENT_PX = 16  # FFmpeg writes so many pixels at a time
FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}  # OpenCV's, for across and down
JPEG_END = b"\xff\xd9"


def check_size(width_px: int, height_px: int, name: object) -> None:
    if max(width_px, height_px) > MAX_SIDE_PX:
        raise InputError(
            f"{name} is {width_px}x{height_px}, and the limit is {MAX_SIDE_PX} pixels a side. Scale it down."
        )


class Converter:
    """A converter turns one stream's frames into pictures as a player shows them."""

    def __init__(self, stream: "VideoStream", name: object) -> None:
        from av.video.reformatter import VideoReformatter

        self._stream, self._name = stream, name
        self._reformatter = VideoReformatter()  # a frame's own would make its tables and threads anew each time

    def upright(self, frame: "VideoFrame") -> Array:
        """Returns it deinterlaced, with square pixels, and turned or flipped as flagged."""
        width_px = max(1, round(frame.width * float(self._stream.sample_aspect_ratio or 1)))
        check_size(max(width_px, frame.width), frame.height, self._name)
        image = self._bgr(frame, width_px)
        if frame.interlaced_frame and frame.height > 2:  # the odd rows are of another moment
            image[1:-1:2] = cv2.addWeighted(image[:-2:2], 0.5, image[2::2], 0.5, 0)
        matrix = frame.side_data.get("DISPLAYMATRIX")
        return _turned(image, bytes(matrix)) if matrix else image

    def _bgr(self, frame: "VideoFrame", width_px: int) -> Array:
        image = new_buffer(frame.height, width_px, 3)
        if width_px % ALIGNMENT_PX:
            np.copyto(image, self._reformatter.reformat(frame, width_px, format="bgr24").to_ndarray())
        else:
            self._reformatter.reformat_to(frame, frame.from_numpy_buffer(image, "bgr24"))
        return image


def _turned(image: Array, display_matrix: bytes) -> Array:
    # It takes (x, y) to (ax + cy, bx + dy). `frame.rotation` would give a mirror as half a turn.
    a, b, _, c, d = struct.unpack_from("5i", display_matrix)
    if abs(b) > abs(a):
        image, a, d = cv2.transpose(image, new_buffer(image.shape[1], image.shape[0], 3)), c, b
    return cv2.flip(image, FLIP_CODES[a < 0, d < 0], image) if a < 0 or d < 0 else image


def decode_jpeg(data: bytes, name: object, *, live: bool = False) -> Array | None:
    """Returns None for all but a whole JPEG file with no Exif, which might turn the picture.

    A `live` one is taken as FFmpeg takes a video's frame: it may lack its end, and its colour is not interpolated.
    """
    if b"Exif" in data or not (live or data.rstrip(b"\0").endswith(JPEG_END)):
        return None
    try:
        height_px, width_px, *_ = simplejpeg.decode_jpeg_header(data, strict=False)
        check_size(width_px, height_px, name)
        image = new_buffer(height_px, width_px, 3)
        simplejpeg.decode_jpeg(data, "BGR", fastupsample=live, buffer=image, strict=False)
    except (ValueError, KeyError):
        return None
    return image


def decode_picture(data: bytes, name: object, *, live: bool = False) -> Array | None:
    """Returns None if it is damaged. The size is checked first, because a small file can hold a vast picture."""
    if (image := decode_jpeg(data, name, live=live)) is not None:
        return image
    if size_px := _stated_size_px(data):
        if not all(size_px):
            return None
        check_size(*size_px, name)
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        return None
    if image is None:
        return None
    check_size(image.shape[1], image.shape[0], name)
    if image.dtype == np.uint16:  # machine-vision cameras keep 10 or 12 bits in the low end of 16
        bits = next(bits for bits in (10, 12, 16) if int(image.max()) < 1 << bits)
        image = np.right_shift(image, bits - 8).astype(np.uint8)
    return image if image.dtype == np.uint8 else None


def _stated_size_px(data: bytes) -> tuple[int, int] | None:
    import av

    if data.startswith(b"\x89PNG") and len(data) >= 24:  # FFmpeg would read all of it
        return struct.unpack_from(">II", data, 16)
    with suppress(av.FFmpegError, OSError, IndexError), av.open(io.BytesIO(data), "r") as file:
        codec = file.streams.video[0].cctx
        if codec and (codec.width or file.format.name != "tiff_pipe"):  # OpenCV knows more kinds of TIFF
            return codec.width, codec.height
    return None
