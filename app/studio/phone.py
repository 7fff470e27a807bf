import math
import os
import socket
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from queue import Empty, Full, Queue

import av
import segno
from aiohttp import WSCloseCode, WSMsgType, web
from pydantic import NonNegativeInt

from ...operators.geometry import Array
from ...operators.messages import Frame
from ...operators.sinks.websocket.site import serving
from ...operators.sources.base import NO_CAMERA, RETRY_S, FrameSource
from ...operators.sources.decoding import MAX_SIDE_PX
from ...pipeline import Capture, InputError
from ...pipeline.clock import ClockOffset, unix_now
from ...pipeline.event_loop import in_background
from .addresses import likeliest_address
from .certificate import secure_context
from .guard import MAX_UPLOAD_BYTES, guarded_site

# Before each JPEG, on the phone's clock: when it was taken and sent, and when the last receipt came.
# Then that receipt's own time, on ours.
HEADER = struct.Struct("<4d")
SILENT_S = 2


class Phone(FrameSource):
    """Takes frames from a phone's browser, over HTTPS, with their capture times. It prints a QR code to scan."""

    live = True
    trouble = "Scan the code with a phone on the same network."

    address: str | None = None
    """This machine's IPv4 address, on which to listen. Without it: `GAZEPIPE_PHONE_ADDRESS`, or a local network's."""
    port: NonNegativeInt = 0
    """0 takes any that is free."""

    def open(self) -> None:
        try:
            address = self.address or os.environ.get("GAZEPIPE_PHONE_ADDRESS") or likeliest_address()
            listener = socket.create_server((address, self.port))
        except OSError as error:
            raise InputError(f"Cannot listen for a phone: {error.strerror}. Check the address and the port.") from error
        address, port = listener.getsockname()
        context, fingerprint = secure_context(address)
        site, root = guarded_site([f"{address}:{port}"], "phone.html")
        site.router.add_get(f"{root}socket", self._connect)
        self._jpegs: Queue[tuple[bytes, float]] = Queue(1)
        self._phone: web.WebSocketResponse | None = None
        self._heard_s = 0.0
        self._held = ExitStack()
        self._held.enter_context(in_background(serving(site, listener, 0.1, context)))
        code = segno.make(link := f"https://{address}:{port}{root}")
        self.invitation = {"link": link, "code": code.svg_data_uri(light="white"), "fingerprint": fingerprint}
        if sys.stderr.isatty():
            code.terminal(sys.stderr, compact=True)
        print(f"On the phone, open {link}", file=sys.stderr, flush=True)

    def read(self) -> Iterator[Capture[Frame]]:
        while not self.stopping:
            try:
                jpeg, time_s = self._jpegs.get(timeout=RETRY_S)
            except Empty:
                yield Capture(NO_CAMERA, time.perf_counter(), unix_now())
            else:
                yield self.capture(_decode(jpeg), time_s, unix_now() - (time.perf_counter() - time_s))

    def close(self) -> None:
        self._held.close()

    async def _connect(self, request: web.Request) -> web.WebSocketResponse:
        phone = web.WebSocketResponse(max_msg_size=MAX_UPLOAD_BYTES, compress=False, heartbeat=4)
        await phone.prepare(request)
        # A phone that has lost its network cannot say goodbye, and must not be kept out by its own last connection.
        if self._phone is not None and time.perf_counter() < self._heard_s + SILENT_S:
            await phone.close(code=WSCloseCode.TRY_AGAIN_LATER, message=b"Another phone is already the camera.")
            return phone
        self._phone, self._heard_s, clock = phone, time.perf_counter(), ClockOffset()
        try:
            async for message in phone:
                if self._phone is not phone:
                    break
                self._heard_s = now_s = time.perf_counter()
                whole = message.type == WSMsgType.BINARY and len(message.data) > HEADER.size
                if not (whole and all(map(math.isfinite, times_s := HEADER.unpack_from(message.data)))):
                    await phone.close(code=WSCloseCode.UNSUPPORTED_DATA, message=b"That is not a frame.")
                    break
                with suppress(Full):  # the one that waits is about to be taken
                    self._jpegs.put_nowait((message.data[HEADER.size :], captured_s(clock, *times_s, now_s=now_s)))
                with suppress(ConnectionError):
                    await phone.send_str(repr(now_s))
        finally:
            self._phone = None if self._phone is phone else self._phone
        return phone


def captured_s(
    clock: ClockOffset, taken_s: float, sent_s: float, heard_s: float, receipt_s: float, *, now_s: float
) -> float:
    """Returns when a frame was taken, on our clock, from the times in its `HEADER`."""
    clock.add_inbound(sent_s, now_s)
    if receipt_s:
        clock.add_outbound(receipt_s, heard_s)
    return min(taken_s + clock.offset_s, now_s)


def _decode(jpeg: bytes) -> Array | None:
    """FFmpeg checks the size before it decodes, which OpenCV does not."""
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"max_pixels": str(MAX_SIDE_PX**2 // 4)}
    try:
        frames = decoder.decode(av.Packet(jpeg))
    except av.FFmpegError:
        return None
    fitting = (frame for frame in frames if max(frame.width, frame.height) <= MAX_SIDE_PX)
    return next((frame.to_ndarray(format="bgr24") for frame in fitting), None)
