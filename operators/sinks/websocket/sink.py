import asyncio
import json
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web

from ....pipeline import Missing, Stamp
from ....pipeline.codec import MALFORMED
from ....pipeline.event_loop import in_background
from ....pipeline.publisher import MAX_CLIENTS, MAX_REQUEST_BYTES, Throttle
from ...events.event import Event
from ...markers.marker import Marker
from ...messages import Gaze
from ...requests import Requester
from ..row import gaze_point
from ..server import LINGER_S, LOOPBACK, Port, Server, listener
from .site import serving

DEFAULT_PORT = 5580
BACKLOG = 1000  # messages; a client that is further behind loses the oldest
MAX_PENDING = 8  # requests of one client
FILES = {"/": ("index.html", "text/html"), "/gazepipe.js": ("gazepipe.js", "text/javascript")}
Outbox = asyncio.Queue[str | None]  # None ends it
log = logging.getLogger("gazepipe")


class Websocket(Server, Requester):
    """Sends gaze and events as JSON on `ws://127.0.0.1:PORT/ws`, and serves a browser client beside it."""

    port: Port = DEFAULT_PORT
    origins: list[str] | str = ""
    """The sites whose pages may connect, as in `http://localhost:3000`."""

    def where(self) -> str:
        return f"a WebSocket, and a page that shows it, at http://{LOOPBACK}:{self.port}"

    def process(self, gaze: Gaze | Missing, stamp: Stamp, events: list[Event] | None = None) -> list[Marker]:
        markers = self._inbox.take(stamp)
        if self._outboxes:
            self._loop.call_soon_threadsafe(self._broadcast, _message("gaze", gaze_point(gaze, stamp)._asdict()))
            self._send_events(events, markers)
        return markers

    def end_of_stream(self, events: list[Event] | None = None, **_: Any) -> list[Marker]:
        self._send_events(events, markers := super().end_of_stream())
        return markers

    def _send_events(self, events: list[Event] | None, markers: list[Marker]) -> None:
        for event in (*(events or ()), *(marker.as_event() for marker in markers)):
            self._loop.call_soon_threadsafe(self._broadcast, _message("event", event.as_dict()))

    def _start(self, stack: ExitStack) -> None:
        self._outboxes: set[Outbox] = set()
        listed = self.origins.split() if isinstance(self.origins, str) else self.origins
        # These are not taken from the Host header, which any site can make match by pointing its name at loopback.
        own = [f"http://{host}:{self.port}" for host in (LOOPBACK, "localhost")]
        self._origins = {origin.rstrip("/").lower() for origin in (*own, *listed)}
        self._loop = stack.enter_context(in_background(self._serving(stack.enter_context(listener(self.port)))))

    def _broadcast(self, text: str | None) -> None:
        for outbox in self._outboxes:
            _put(outbox, text)

    @asynccontextmanager
    async def _serving(self, listening: socket.socket) -> AsyncIterator[None]:
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.router.add_get("/ws", self._attend)
        for route, file in FILES.items():
            app.router.add_get(route, partial(self._file, *file))
        async with serving(app, listening, LINGER_S):
            yield
            self._broadcast(None)

    async def _file(self, name: str, kind: str, request: web.Request) -> web.Response:
        origin = request.headers.get("Origin", "")
        headers = {"Access-Control-Allow-Origin": origin} if self._admits(origin) else {}
        body = Path(__file__).with_name(name).read_bytes().replace(b":%d/" % DEFAULT_PORT, b":%d/" % self.port)
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=headers | {"Vary": "Origin"})

    def _admits(self, origin: str) -> bool:
        if origin and origin.lower() not in self._origins:
            log.warning("Turned away a page from %.100r. If it is yours, add it to websocket.origins.", origin)
        return origin.lower() in self._origins

    async def _attend(self, request: web.Request) -> web.StreamResponse:
        if "Origin" in request.headers and not self._admits(request.headers["Origin"]):  # browsers always send it
            raise web.HTTPForbidden(text="This page's origin is not in websocket.origins.")
        if len(self._outboxes) >= MAX_CLIENTS:
            raise web.HTTPServiceUnavailable(text=f"This server takes {MAX_CLIENTS} clients at most.")
        client = web.WebSocketResponse(max_msg_size=MAX_REQUEST_BYTES, compress=False, timeout=LINGER_S)
        self._outboxes.add(outbox := Outbox(BACKLOG))
        try:
            await client.prepare(request)
            sending = asyncio.create_task(_send(outbox, client))
            await self._listen(client, outbox)
            sending.cancel()
        finally:
            self._outboxes.remove(outbox)
        return client

    async def _listen(self, client: web.WebSocketResponse, outbox: Outbox) -> None:
        throttle, pending = Throttle(), set[asyncio.Task[None]]()
        async for message in client:
            if message.type == WSMsgType.ERROR:
                break
            try:
                if "do" not in (fields := json.loads(message.data)):
                    self._inbox.post(fields["label"], fields.get("unix_time"))
                elif len(pending) < MAX_PENDING:
                    pending.add(task := asyncio.create_task(self._answer(fields.pop("id", None), fields, outbox)))
                    task.add_done_callback(pending.discard)
                else:
                    error = f"Only {MAX_PENDING} requests may wait at once. Await each."
                    _put(outbox, _message("reply", {"id": fields.get("id"), "error": error}))
            except (AttributeError, *MALFORMED):
                log.warning('Skipped a WebSocket message that is not of the form {"label": "text"} or {"do": "fit"}.')
            await asyncio.sleep(throttle.delay_s())
        for task in pending:
            task.cancel()

    async def _answer(self, number: object, fields: object, outbox: Outbox) -> None:
        _put(outbox, _message("reply", {"id": number, **await self.reply_to(fields)}))


def _put(outbox: Outbox, text: str | None) -> None:
    if outbox.full():
        outbox.get_nowait()
    outbox.put_nowait(text)


def _message(topic: str, fields: dict[str, Any]) -> str:
    return json.dumps({"topic": topic, **fields})


async def _send(outbox: Outbox, client: web.WebSocketResponse) -> None:
    with suppress(ConnectionError):
        while (text := await outbox.get()) is not None:
            await client.send_str(text)
        await client.close(code=WSCloseCode.GOING_AWAY)
