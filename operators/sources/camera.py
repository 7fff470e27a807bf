import logging
import time
from collections.abc import Iterator
from threading import Lock

import cv2
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from ...pipeline import Capture, InputError
from ..messages import Frame
from .base import NO_CAMERA, RETRY_S, FrameSource
from .devices import BACKEND, UNPLUGGED, Device, find_camera, list_cameras, name_of, why_dark

MJPEG = cv2.VideoWriter.fourcc(*"MJPG")
BUFFERS = 2  # with one, V4L2 has none to fill while we decode, and skips every other frame
TRIES = 3  # a damaged picture is no reason to reconnect
log = logging.getLogger("gazepipe")


class Camera(FrameSource):
    """Reads a camera on this machine, and after it has been unplugged picks it up again, under any number."""

    live = True
    trouble = ""  # why there are no pictures just now

    number: NonNegativeInt = 0
    identity: str | None = None
    """As `gazepipe doctor` gives it, in place of `number`, which can change whenever a camera is plugged in."""
    width_px: PositiveInt = 1280
    """The camera gives the nearest size that it has."""
    height_px: PositiveInt = 720
    fps: PositiveFloat = 30
    wait: bool = False
    """Whether to wait for a camera that is absent at the start. It is true in a run with the pointer."""

    @property
    def compressed(self) -> bool:
        return self._device.get(cv2.CAP_PROP_FOURCC) == MJPEG

    def open(self) -> None:
        self._device, self._in_use = cv2.VideoCapture(), Lock()
        self._identity = self.identity
        self._name = name_of(self.identity) if self.identity else f"Camera {self.number}"
        self._others: set[str] | None = None
        if (fault := self._start()) and not self.wait:
            self._device.release()
            raise InputError(f"{self._name} cannot be opened: {fault}")

    def read(self) -> Iterator[Capture[Frame]]:
        while True:
            with self._in_use:
                capture = self._take()
            if capture:
                self.trouble = ""
                yield capture
            else:
                yield Capture(NO_CAMERA, time.perf_counter(), time.time())
                with self._in_use:
                    self._reconnect()

    def close(self) -> None:
        # A stalled camera holds its reader for ten seconds, and releasing it meanwhile would free memory in use.
        if not self._in_use.locked():
            self._device.release()

    def _take(self) -> Capture[Frame] | None:
        for _ in range(TRIES):
            if not self._device.grab():
                break
            now = time.perf_counter(), time.time()  # before decoding, which is slow
            decoded, image = self._device.retrieve()
            if BACKEND == cv2.CAP_DSHOW:  # it waits for the frame in `retrieve`
                now = time.perf_counter(), time.time()
            if decoded:
                return self.capture(image, *now)
        return None

    def _reconnect(self) -> None:
        self._device.release()
        if (fault := self._start()) and (trouble := f"{self._name} has stopped: {fault}") != self.trouble:
            self.trouble = trouble
            log.warning(trouble)
        time.sleep(RETRY_S if fault else 0)

    def _start(self) -> str:
        """Returns why the camera gives no pictures, or nothing if it does."""
        number, numbered = self.number, (each.identity for each in list_cameras() if each.number == self.number)
        self._identity = self._identity or next(numbered, None)
        if self._identity:  # a device that is not listed has only its number
            if not (found := self._find(self._identity)):
                return UNPLUGGED
            number, self._identity = found
        if not ((opened := self._connect(number)) and self._take()):
            return why_dark(number, opened=opened)
        self._others = None
        return ""

    def _find(self, identity: str) -> Device | None:
        """A camera that was here when this one went is another, however alike the two are."""
        present = list_cameras()
        if self._others is None:
            self._others = {each.identity for each in present} - {identity}
        return find_camera(identity, (each for each in present if each.identity not in self._others))

    def _connect(self, number: int) -> bool:
        if not self._device.open(number, BACKEND):
            return False
        # Over USB 2, only compressed pictures reach 30 a second at 720p. A camera ignores what it cannot do.
        self._device.set(cv2.CAP_PROP_FOURCC, MJPEG)
        self._device.set(cv2.CAP_PROP_FRAME_WIDTH, self.width_px)
        self._device.set(cv2.CAP_PROP_FRAME_HEIGHT, self.height_px)
        self._device.set(cv2.CAP_PROP_FPS, self.fps)
        if not self.compressed:  # DirectShow forgets the format when the rate is set
            self._device.set(cv2.CAP_PROP_FOURCC, MJPEG)
        self._device.set(cv2.CAP_PROP_BUFFERSIZE, BUFFERS)
        return True
