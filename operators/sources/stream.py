import logging
import time
from collections.abc import Iterator

import av
from av.container import InputContainer
from pydantic import PositiveFloat

from ...pipeline import Capture, InputError
from ...pipeline.clock import Pacer, unix_now
from ...pipeline.errors import url_host
from ..geometry import Array
from ..messages import Frame
from .base import NO_CAMERA, RETRY_S, FrameSource
from .decoding import BOUNDED, Converter, decode_jpeg

log = logging.getLogger("gazepipe")


def stream_name(url: str) -> str:
    """Describes a stream without its credentials."""
    scheme, host = url.partition("://")[0], url_host(url)
    return f"{scheme} stream from {host}" if host else f"{scheme} stream"


class Stream(FrameSource):
    """Reads a network camera (RTSP, HTTP and whatever else FFmpeg opens), and reconnects when it fails."""

    live = True
    trouble = ""  # why there are no pictures just now

    url: str
    timeout_s: PositiveFloat = 5
    endless: bool = False
    """Also reconnect when the sender ends the stream in good order."""
    wait: bool = False
    """Whether to wait for a stream that is absent at the start. It is true in a run with the pointer."""

    def open(self) -> None:
        try:
            self._container: InputContainer | None = self._connect()
        except av.FFmpegError as error:
            if self.wait:
                self._container = None
                return
            # FFmpeg's own message holds the whole URL, password and all.
            raise InputError(
                f"Cannot open {self._name}: {error.strerror}. Check the address, and that it is on."
            ) from None
        if not self._container.streams.video:
            self._container.close()
            raise InputError(f"There is no video in {self._name}. Check the address.")

    def read(self) -> Iterator[Capture[Frame]]:
        while True:
            try:
                # The container is closed by the thread that reads it: FFmpeg would crash otherwise.
                container, self._container = self._container or self._connect(), None
                with container:
                    if container.streams.video:
                        yield from self._frames(container)
                if not (self.endless or self.trouble):
                    log.warning("The sender has ended %s. To wait for more, set this node's `endless`.", self._name)
                    return
                reason = "its video has ended"
            except av.FFmpegError as error:
                reason = "it does not answer" if isinstance(error, av.ExitError) else str(error.strerror)
            if not self.trouble:
                self.trouble = f"Lost {self._name}: {reason}. Check the camera and the network. Trying again."
                log.warning(self.trouble)
            yield Capture(NO_CAMERA, time.perf_counter(), unix_now())
            time.sleep(RETRY_S)

    def close(self) -> None:
        if self._container:
            self._container.close()

    @property
    def _name(self) -> str:
        return f"the {stream_name(self.url)}"

    def _connect(self) -> InputContainer:
        # A firewall drops RTSP's usual UDP without a word. A camera that refuses TCP is still tried over UDP.
        options = BOUNDED | {"analyzeduration": "200000", "rtsp_flags": "prefer_tcp"}
        return av.open(self.url, timeout=self.timeout_s, options=options)

    def _frames(self, container: InputContainer) -> Iterator[Capture[Frame]]:
        pacer, converter = Pacer(), Converter(container.streams.video[0], self._name)
        # Each part of MJPEG over HTTP is a JPEG file, for which FFmpeg would take a third longer.
        is_jpeg = container.format.name == "mpjpeg"
        for packet in container.demux(video=0):
            now = time.perf_counter(), unix_now()  # before decoding, which is slow
            if is_jpeg and (image := decode_jpeg(bytes(packet), self._name, live=True)) is not None:
                yield self._arrived(image, *now)
                continue
            for number, frame in enumerate(packet.decode()):
                if container.duration and frame.time is not None:  # a file on a server would arrive all at once
                    time.sleep(pacer.delay_s(frame.time))
                if container.duration or number:
                    now = time.perf_counter(), unix_now()
                yield self._arrived(converter.upright(frame), *now)

    def _arrived(self, image: Array, time_s: float, unix_time: float) -> Capture[Frame]:
        if self.trouble:
            self.trouble = ""
            log.warning("Pictures are coming again on %s.", self._name)
        return self.capture(image, time_s, unix_time)
