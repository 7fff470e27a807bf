"""Joins the open pages to the one session."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from typing import ParamSpec, TypeVar

from aiohttp import WSCloseCode, web

from .serving import serve
from .session import Options, Session
from .tab import Tab

MAX_TABS, MAX_ORDER_BYTES = 8, 16 * 1024
CHECK_S, GOODBYE_S = 0.25, 0.6
UNSEEN_S = 10  # a recording outlasts a reload, but does not go on with no page to show its sign
P = ParamSpec("P")
T = TypeVar("T")


class Hub:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.tabs: set[Tab] = set()
        self.frame, self.finished = asyncio.Event(), asyncio.Event()  # the first is set for an instant at each frame
        self.changes = ThreadPoolExecutor(1, "changes")

    def mount(self, site: web.Application, root: str) -> Coroutine[None, None, None]:
        site.router.add_get(f"{root}socket", self._connect)
        return self._run()

    async def change(self, work: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
        """Changes take turns, and run to their end even if the page that asked has gone."""
        return await asyncio.shield(asyncio.wrap_future(self.changes.submit(work, *arguments, **keywords)))

    async def update_previews(self) -> None:
        await self.change(self.session.preview, any(tab.previewing for tab in self.tabs))

    async def _run(self) -> None:
        loop = asyncio.get_running_loop()

        def wake() -> None:
            with suppress(RuntimeError):  # the loop has ended
                loop.call_soon_threadsafe(self._pulse)

        self.session.wake = wake
        await self.change(self.session.restart)
        await asyncio.to_thread(import_module, "scipy.stats")  # or the first look would wait for it
        watched_s = loop.time()
        while not self.finished.is_set():
            await asyncio.sleep(CHECK_S)
            watched_s = loop.time() if self.tabs else watched_s
            if (writer := self.session.recorder.writer) and (writer.failure or loop.time() > watched_s + UNSEEN_S):
                self.session.tell(await self.change(self.session.recorder.stop), bad=True)
        await asyncio.sleep(GOODBYE_S)

    def _pulse(self) -> None:
        self.frame.set()
        self.frame.clear()

    async def _connect(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=MAX_ORDER_BYTES, compress=False)
        await socket.prepare(request)
        if len(self.tabs) >= MAX_TABS:
            reason = f"The studio is already open in {MAX_TABS} tabs. Close one, and reload this."
            await socket.close(code=WSCloseCode.TRY_AGAIN_LATER, message=reason.encode())
            return socket
        self.tabs.add(tab := Tab(self, socket))
        try:
            await tab.serve()
        finally:
            self.tabs.discard(tab)
        await self.update_previews()
        return socket


def open_studio(options: Options, *, port: int = 0, browser: bool = True) -> Session:
    hub = Hub(Session(options))
    try:
        serve("studio.html", hub.mount, port=port, browser=browser)
    finally:
        hub.changes.shutdown()
        hub.session.close()
    return hub.session
