"""A worker process: runs each of its stages on a thread, until its standard input closes.

That happens when the supervisor says stop, and equally when the supervisor is killed.
"""

import faulthandler
import logging
import os
import sys
from pathlib import Path
from threading import Event, Thread
from time import perf_counter

import zmq

from ..codec import from_plain, unpack
from ..errors import InputError, RunError
from ..sockets import Socket
from .loops import Loop, RelayLoop, SourceLoop
from .messages import SUPERVISOR, ControlMessage
from .remote import RemoteSourceLoop
from .transport import Layout, Transport

HEARTBEAT_S, CLOSING_S = 0.1, 4


def main() -> None:
    logging.basicConfig(format="%(message)s")
    size_bytes = int(sys.stdin.buffer.readline() or 0)
    if not size_bytes:
        return
    config = unpack(sys.stdin.buffer.read(size_bytes))
    # On Windows, a library such as numpy hangs as it loads while another thread waits on standard input.
    stdin = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    sys.path[:] = config["path"]
    layout, process, context = from_plain(Layout, config["layout"]), config["identity"]["process"], zmq.Context()
    loops = [
        _loop_for(layout, name, resuming=config["resuming"])
        for name, stage in layout.plan.stages.items()
        if stage.process == process
    ]
    # A stage's own sockets close as it fails, which on a busy machine is before they have connected.
    failures: list[ControlMessage] = []
    threads = [Thread(target=_serve, args=(loop, context, layout, failures), daemon=True) for loop in loops]
    stop_requested = Event()
    for thread in [*threads, Thread(target=_await_stop, args=(stdin, stop_requested), daemon=True)]:
        thread.start()

    with Transport(context, layout) as transport:
        while True:
            # Code that never lets go of the interpreter would stop this loop too. This timer runs outside it.
            faulthandler.dump_traceback_later(2 * layout.timeout_s + CLOSING_S, exit=True)
            busy = max((loop.busy() for loop in loops), key=lambda busy: busy[1])
            ready = all(loop.ready for loop in loops)
            transport.send({"to": SUPERVISOR, "kind": "alive", "ready": ready, "busy": busy, **config["identity"]})
            _report(failures, transport)
            if stop_requested.wait(HEARTBEAT_S if ready else HEARTBEAT_S / 5):
                break
        for _ in range(2):  # the second is for stages that still wait for the last values of one that has died
            for loop in (loop for loop, thread in zip(loops, threads, strict=True) if thread.is_alive()):
                loop.interrupt()
                transport.send({"to": loop.name, "kind": "stop"})
            deadline_s = perf_counter() + CLOSING_S / 2
            for thread in threads:
                thread.join(max(0, deadline_s - perf_counter()))
        _report(failures, transport)
    sys.stdout.flush()
    if not any(thread.is_alive() for thread in threads):
        context.term()  # sends any last report of a failure
    os._exit(0)  # a stuck operator's threads must not keep the process


def _loop_for(layout: Layout, name: str, *, resuming: bool) -> Loop:
    if name == layout.plan.source_stage:
        return SourceLoop(layout, name, resuming=resuming)
    return (RemoteSourceLoop if layout.plan.reads_remote_source(name) else RelayLoop)(layout, name, resuming=resuming)


def _await_stop(stdin: int, stop_requested: Event) -> None:
    os.read(stdin, 1)
    stop_requested.set()


def _serve(loop: Loop, context: zmq.Context[Socket], layout: Layout, failures: list[ControlMessage]) -> None:
    try:
        with Transport(context, layout, loop.name) as transport:
            loop.run(transport)
    except BaseException as error:
        known = isinstance(error, InputError | RunError)
        message = str(error) if known else f"Stage '{loop.name}' failed: {type(error).__name__}: {error}"
        failures.append(
            {"to": SUPERVISOR, "kind": "failed", "input": isinstance(error, InputError), "message": message}
        )


def _report(failures: list[ControlMessage], transport: Transport) -> None:
    while failures:
        transport.send(failures.pop(0))


if __name__ == "__main__":
    main()
