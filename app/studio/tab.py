"""Serves one open page: answers its requests, and presents a calibration's prompts on it."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import replace

from aiohttp import WSMsgType, web
from pydantic import ValidationError
from pydantic_core import to_json

from ...calibration.patterns import PATTERNS
from ...calibration.presenter import Prompt, Reply
from ...operators.messages import Surface
from ...pipeline import RunError
from ...pipeline.packet import Packet
from ...tracking.live.procedures import calibrate, correct_drift
from .hints import HintTally
from .hub import Hub
from .requests import (
    REQUEST,
    Answer,
    Calibrate,
    ChooseFace,
    ChooseGraph,
    Drift,
    OnProfile,
    Pick,
    Preview,
    Record,
    RenameProfile,
    Request,
    Show,
)
from .views import hints_of, view

IDLE_S = 0.2  # a page gets a view this often even if no frame comes


class Tab:
    """A tab is the `Presenter` of any procedure that its page starts."""

    def __init__(self, hub: Hub, socket: web.WebSocketResponse) -> None:
        self._hub, self._workspace, self._socket = hub, hub.workspace, socket
        self._procedure: asyncio.Task[None] | None = None
        self._prompt: Prompt | None = None
        self._number, self._reply = 0, asyncio.Future[Reply]()
        self._hints = HintTally()

    async def serve(self) -> None:
        try:
            async for message in self._socket:
                if message.type != WSMsgType.TEXT:
                    break
                try:
                    await self._handle(REQUEST.validate_json(message.data))
                except ValidationError as error:
                    problem = error.errors()[0]
                    self._workspace.tell(
                        f"{problem['loc'][-1] if problem['loc'] else 'Request'}: {problem['msg']}.", bad=True
                    )
        except ConnectionError:
            pass
        finally:
            if self._procedure:
                self._procedure.cancel()

    async def ask(self, prompt: Prompt) -> Reply:
        if result := prompt.result:
            lasting, self._hints = self._hints.lasting(), HintTally()
            prompt = replace(prompt, result=replace(result, advice=lasting * (result.grade != "good") + result.advice))
        self._prompt, self._number, self._reply = prompt, self._number + 1, asyncio.Future()
        return await self._reply

    async def next_packet(self) -> Packet:
        while True:
            await self._hub.frame.wait()
            if not (runner := self._workspace.runner):
                continue
            if packet := runner.packet:
                self._hints.sample(
                    lambda: [hint for each in runner.branches for hint in hints_of(self._workspace, each)]
                )
                return packet
            if runner.failure:
                raise RunError(runner.failure)

    async def _handle(self, request: Request) -> None:
        if isinstance(request, Show):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hub.frame.wait(), IDLE_S)
            guided = {"busy": self._procedure is not None, "prompt": self._prompt, "prompt_number": self._number}
            shown = view(self._workspace, request.parts, request.screen)
            shown["clicks"] = " ".join(self._hub.clicks.lines.values())
            await self._socket.send_str(to_json(shown | guided, inf_nan_mode="null").decode())
        elif isinstance(request, Answer):
            if request.number == self._number and not self._reply.done():
                self._reply.set_result(request)
        elif request.do == "cancel":
            if self._procedure:
                self._procedure.cancel()
        elif not isinstance(request, Preview | Record) and self._hub.busy:
            self._workspace.tell("A calibration is under way. Finish it, or cancel it, first.", bad=True)
        elif isinstance(request, Calibrate | Drift):
            self._procedure, self._hub.busy = asyncio.create_task(self._telling(self._guide(request))), True
            self._procedure.add_done_callback(self._end_procedure)
        else:
            await self._telling(self._change(request))

    async def _change(self, request: Request) -> None:
        workspace, change = self._workspace, self._workspace.change
        match request:
            case ChooseGraph():
                await change(workspace.choose_graph, request.graph)
            case Pick():
                await change(workspace.pick, request.camera, request.source)
            case ChooseFace():
                await change(workspace.choose_face, request.camera, request.point)
            case OnProfile(do="use_profile"):
                await change(workspace.use_profile, request.name)
            case OnProfile(do="delete_profile"):
                await change(workspace.delete_profile, request.name)
            case OnProfile():
                await change(workspace.restore_profile, request.name)
            case RenameProfile():
                await change(workspace.rename_profile, request.name, request.new_name)
            case Record(surface=Surface() as surface):
                await change(workspace.start_recording, surface, guessed=request.guessed)
            case Record():
                await change(workspace.stop_recording)
            case Preview():
                await self._hub.preview(self, wanted=request.wanted)
            case _:
                await change(workspace.add_phone)

    async def _telling(self, work: Coroutine[None, None, None]) -> None:
        try:
            await self._hub.telling(work)
        finally:
            self._workspace.revision += 1

    def _end_procedure(self, _: object) -> None:
        self._procedure = self._prompt = None
        self._hub.busy = False

    async def _guide(self, request: Calibrate | Drift) -> None:
        workspace = self._workspace
        if isinstance(request, Drift):
            await correct_drift(workspace, self, request.screen)
            return
        pattern, self._hints = PATTERNS[request.pattern], HintTally()
        saved = await calibrate(
            workspace, self, pattern, request.surface, request.name, replace=request.replace, guessed=request.guessed
        )
        if saved and workspace.options.destination:
            self._hub.finished.set()
