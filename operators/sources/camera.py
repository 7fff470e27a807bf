import logging
import time
from collections.abc import Iterator
from threading import Lock, Thread

import cv2
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from ...pipeline import Capture, InputError
from ...pipeline.clock import unix_now
from ..geometry import Array
from ..messages import Frame
from .base import NO_CAMERA, RETRY_S, FrameSource
from .decoding import decode_picture
from .devices import BACKEND, UNPLUGGED, Device, find_camera, list_cameras, name_of, why_dark

MJPEG = cv2.VideoWriter.fourcc(*"MJPG")
BUFFERS = 2  # with one, V4L2 has none to fill while we decode, and skips every other frame
TRIES = 3  # a damaged picture is no reason to reconnect
log = logging.getLogger("gazepipe")
# DirectShow's captures of one number share their buffers, so that releasing a second would free those of the first.
_holders: dict[int, cv2.VideoCapture] = {}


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
    def uncompressed(self) -> bool:
        """Whether it is known to send something other than MJPEG. AVFoundation chooses for itself, and never says."""
        return BACKEND != cv2.CAP_AVFOUNDATION and self._device.get(cv2.CAP_PROP_FOURCC) != MJPEG

    def open(self) -> None:
        self._device, self._in_use = cv2.VideoCapture(), Lock()
        self._identity = self.identity
        self._name = name_of(self.identity) if self.identity else f"Camera {self.number}"
        self._others: set[str] | None = None
        if (fault := self._start()) and not self.wait:
            raise InputError(f"{self._name} cannot be opened: {fault}")

    def read(self) -> Iterator[Capture[Frame]]:
        while True:
            with self._in_use:
                capture = self._take()
            if capture:
                self.trouble = ""
                yield capture
            else:
                yield Capture(NO_CAMERA, time.perf_counter(), unix_now())
                with self._in_use:
                    self._reconnect()

    def close(self) -> None:
        # A stalled camera holds its reader for ten seconds, and releasing it meanwhile would free memory in use.
        if self._in_use.locked():
            Thread(target=self._release_when_idle, daemon=True).start()
        else:
            self._release_when_idle()

    def _release_when_idle(self) -> None:
        with self._in_use:
            self._release()

    def _release(self) -> None:
        self._device.release()
        for number, holder in _holders.copy().items():
            if holder is self._device:
                del _holders[number]

    def _take(self) -> Capture[Frame] | None:
        for _ in range(TRIES):
            if not self._device.grab():
                if BACKEND == cv2.CAP_AVFOUNDATION:  # it waits only a second, and a camera may take longer to wake
                    continue
                break
            now = time.perf_counter(), unix_now()  # before decoding, which is slow
            try:
                decoded, image = self._device.retrieve()
            except cv2.error:  # V4L2 hands even an empty buffer to the JPEG decoder
                return self.capture(None, *now)
            if BACKEND == cv2.CAP_DSHOW:  # it waits for the frame in `retrieve`
                now = time.perf_counter(), unix_now()
            if decoded:
                return self.capture(self._bgr(image), *now)
        return None

    def _bgr(self, given: Array | None) -> Array | None:
        if given is None or given.ndim == 3:
            return given
        if len(given) == 1:  # a JPEG file's bytes
            return decode_picture(given.tobytes(), self._name, live=True)
        return cv2.cvtColor(given, cv2.COLOR_GRAY2BGR)  # DirectShow leaves it grey

    def _reconnect(self) -> None:
        self._release()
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
        if BACKEND == cv2.CAP_DSHOW and _holders.setdefault(number, self._device) is not self._device:
            return "it is busy. Stop the other run that this program has on it."
        if not ((opened := self._connect(number)) and self._take()):
            self._release()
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
        if self.uncompressed:  # DirectShow forgets the format when the rate is set
            self._device.set(cv2.CAP_PROP_FOURCC, MJPEG)
        self._device.set(cv2.CAP_PROP_BUFFERSIZE, BUFFERS)
        if BACKEND == cv2.CAP_V4L2 and not self.uncompressed:  # OpenCV would decode more slowly, and copy twice
            self._device.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        return True
