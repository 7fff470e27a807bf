"""What the open pages share."""

import asyncio
import logging
from collections.abc import Awaitable

from ...pipeline import InputError, RunError
from ...tracking.live.workspace import Workspace


class LatestLines(logging.Handler):
    """Keeps the newest message of each module that logs to it."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, str] = {}

    def emit(self, record: logging.LogRecord) -> None:
        self.lines = self.lines | {record.module: record.getMessage()}


class Hub:
    """A hub joins the pages to the one workspace."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.frame, self.finished = asyncio.Event(), asyncio.Event()  # the first is set for an instant at each frame
        self.busy = False  # a page is calibrating, or correcting drift
        self.clicks = LatestLines()
        logging.getLogger("gazepipe.clicks").addHandler(self.clicks)
        self._previewing: set[object] = set()

    def pulse(self) -> None:
        self.frame.set()
        self.frame.clear()

    async def telling(self, work: Awaitable[None]) -> None:
        """Shows a failure of the work on every page."""
        try:
            await work
        except (InputError, RunError, OSError) as error:
            self.workspace.tell(str(error), bad=True)

    async def preview(self, page: object, *, wanted: bool) -> None:
        """Keeps the spare cameras open while any page wants to show them."""
        (self._previewing.add if wanted else self._previewing.discard)(page)
        await self.workspace.change(self.workspace.preview, bool(self._previewing))
