import logging
import time
from collections.abc import Iterator

import cv2
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from ...pipeline import Capture, InputError
from ..messages import Frame
from .base import NO_CAMERA, RETRY_S, FrameSource
from .devices import BACKEND, why_dark

MJPEG = cv2.VideoWriter.fourcc(*"MJPG")
log = logging.getLogger("gazepipe")


class Camera(FrameSource):
    """Reads a camera on this machine, and picks it up again after it has been unplugged."""

    live = True
    trouble = ""  # why there are no pictures just now

    number: NonNegativeInt = 0
    width_px: PositiveInt = 1280
    """The camera gives the nearest size that it has."""
    height_px: PositiveInt = 720
    fps: PositiveFloat = 30

    @property
    def compressed(self) -> bool:
        return self._device.get(cv2.CAP_PROP_FOURCC) == MJPEG

    def open(self) -> None:
        self._device = cv2.VideoCapture()
        if not ((opened := self._connect()) and self._device.grab()):
            self._device.release()
            raise InputError(f"Camera {self.number} cannot be opened: {why_dark(self.number, opened=opened)}")

    def read(self) -> Iterator[Capture[Frame]]:
        while True:
            grabbed = self._device.grab()
            now = time.perf_counter(), time.time()  # before decoding, which is slow
            if grabbed:
                self.trouble = ""
                decoded, image = self._device.retrieve()
                yield self.capture(image if decoded else None, *now)
            else:
                yield Capture(NO_CAMERA, *now)
                self._reconnect()

    def close(self) -> None:
        self._device.release()

    def _reconnect(self) -> None:
        self._device.release()
        time.sleep(RETRY_S)
        if (opened := self._connect()) and self._device.grab():
            return
        if (trouble := f"Camera {self.number} has stopped: {why_dark(self.number, opened=opened)}") != self.trouble:
            self.trouble = trouble
            log.warning(trouble)

    def _connect(self) -> bool:
        if not self._device.open(self.number, BACKEND):
            return False
        # Over USB 2, only compressed pictures reach 30 a second at 720p. A camera ignores what it cannot do.
        self._device.set(cv2.CAP_PROP_FOURCC, MJPEG)
        self._device.set(cv2.CAP_PROP_FRAME_WIDTH, self.width_px)
        self._device.set(cv2.CAP_PROP_FRAME_HEIGHT, self.height_px)
        self._device.set(cv2.CAP_PROP_FPS, self.fps)
        if not self.compressed:  # DirectShow forgets the format when the rate is set
            self._device.set(cv2.CAP_PROP_FOURCC, MJPEG)
        self._device.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        return True
