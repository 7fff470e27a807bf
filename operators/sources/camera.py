import time
from collections.abc import Iterator

import cv2
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from ...pipeline import Capture, InputError
from ..messages import Frame
from .base import NO_CAMERA, RETRY_S, FrameSource


class Camera(FrameSource):
    """Reads a camera on this machine, and picks it up again after it has been unplugged."""

    live = True

    number: NonNegativeInt = 0
    width_px: PositiveInt = 1280
    """The camera gives the nearest size that it has."""
    height_px: PositiveInt = 720
    fps: PositiveFloat = 30

    def open(self) -> None:
        self._device = cv2.VideoCapture()
        if not (self._connect() and self._device.grab()):
            self._device.release()
            raise InputError(
                f"Camera {self.number} cannot be opened. Check that it is plugged in, that no other program is "
                "using it, and that this program may use cameras; or name a file with --input."
            )

    def read(self) -> Iterator[Capture[Frame]]:
        while True:
            grabbed = self._device.grab()
            now = time.perf_counter(), time.time()  # before decoding, which is slow
            decoded, image = self._device.retrieve() if grabbed else (False, None)
            if decoded:
                yield self.capture(image, *now)
            else:
                yield Capture(NO_CAMERA, *now)
                self._device.release()
                time.sleep(RETRY_S)
                self._connect()

    def close(self) -> None:
        self._device.release()

    def _connect(self) -> bool:
        if not self._device.open(self.number):
            return False
        # Over USB 2, only compressed pictures reach 30 a second at 720p. A camera ignores what it cannot do.
        self._device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        self._device.set(cv2.CAP_PROP_FRAME_WIDTH, self.width_px)
        self._device.set(cv2.CAP_PROP_FRAME_HEIGHT, self.height_px)
        self._device.set(cv2.CAP_PROP_FPS, self.fps)
        self._device.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        return True
