"""Runs an asyncio service beside a graph, which itself never awaits."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from threading import Thread


@contextmanager
def in_background(
    service: AbstractAsyncContextManager[object],
    new_loop: Callable[[], asyncio.AbstractEventLoop] = asyncio.new_event_loop,
) -> Iterator[asyncio.AbstractEventLoop]:
    """Keeps the service entered, on an event loop with a thread of its own."""
    loop = new_loop()
    thread = Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        asyncio.run_coroutine_threadsafe(service.__aenter__(), loop).result()
        try:
            yield loop
        finally:
            asyncio.run_coroutine_threadsafe(_leave(service), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _leave(service: AbstractAsyncContextManager[object]) -> None:
    await service.__aexit__(None, None, None)
    for task in asyncio.all_tasks() - {asyncio.current_task()}:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
