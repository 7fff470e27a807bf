"""The studio's web server."""

import asyncio
from collections.abc import Coroutine
from contextlib import closing, suppress
from importlib import import_module

from aiohttp import WSCloseCode, web

from ...tracking.live.options import Options
from ...tracking.live.workspace import Workspace
from .hub import Hub
from .serving import serve
from .tab import Tab

MAX_TABS, MAX_REQUEST_BYTES = 8, 16 * 1024
CHECK_S, LOOK_AROUND_S, GOODBYE_S = 0.25, 0.9, 0.6
UNSEEN_S = 10  # a recording outlasts a reload, but does not go on with no page to show its sign


class Server:
    """The server runs the workspace, and gives each page that connects a `Tab`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._hub, self._tabs = workspace, Hub(workspace), set[Tab]()

    def mount(self, site: web.Application, root: str) -> Coroutine[None, None, None]:
        site.router.add_get(f"{root}socket", self._connect)
        return self._run()

    async def _run(self) -> None:
        loop, workspace = asyncio.get_running_loop(), self._workspace

        def wake() -> None:
            with suppress(RuntimeError):  # the loop has ended
                loop.call_soon_threadsafe(self._hub.pulse)

        workspace.wake = wake
        await workspace.change(workspace.restart)
        await asyncio.to_thread(import_module, "scipy.stats")  # or the first look would wait for it
        watched_s = looked_s = loop.time()
        while not self._hub.finished.is_set():
            await asyncio.sleep(CHECK_S)
            watched_s = loop.time() if self._tabs else watched_s
            if (writer := workspace.recorder.writer) and (writer.failure or loop.time() > watched_s + UNSEEN_S):
                await workspace.change(workspace.stop_recording, bad=True)
            if loop.time() > looked_s + LOOK_AROUND_S and not self._hub.busy:
                looked_s = loop.time()
                await self._hub.telling(workspace.change(workspace.look_around))
        await asyncio.sleep(GOODBYE_S)

    async def _connect(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=MAX_REQUEST_BYTES, compress=False)
        await socket.prepare(request)
        if len(self._tabs) >= MAX_TABS:
            reason = f"The studio is already open in {MAX_TABS} tabs. Close one, and reload this."
            await socket.close(code=WSCloseCode.TRY_AGAIN_LATER, message=reason.encode())
            return socket
        self._tabs.add(tab := Tab(self._hub, socket))
        try:
            await tab.serve()
        finally:
            self._tabs.discard(tab)
        await self._hub.preview(tab, wanted=False)
        return socket


def open_studio(options: Options, *, port: int = 0, browser: bool = True) -> Workspace:
    """Serves the studio until it is done, or until Ctrl-C."""
    with closing(Workspace(options)) as workspace:
        serve("studio.html", Server(workspace).mount, port=port, browser=browser)
    return workspace
