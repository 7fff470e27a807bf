"""Starts one host's worker processes, and notices when one dies or hangs."""

import logging
import math
import secrets
import subprocess
import sys
from contextlib import suppress
from time import perf_counter

from ..codec import pack, to_plain
from ..errors import RunError
from ..processes import start_module
from .messages import ControlMessage
from .transport import Layout

STARTING_S, STOPPING_S = 90, 6
MAX_RESTARTS, RECOVERED_S = 5, 10  # a process that fails after working for this long starts the count again
log = logging.getLogger("gazepipe")


class Worker:
    """A worker is the supervisor's handle on one process."""

    def __init__(self, layout: Layout, process: str, *, resuming: bool) -> None:
        self.ready, self._timeout_s = False, layout.timeout_s
        self._last_seen_s = self._started_s = perf_counter()
        self._busy: tuple[str, float] = ("", 0)
        self._ready_s = math.inf
        self._process = start_module(f"{__package__}.worker", process, pass_fds=list(layout.arenas.values()))
        self.token = secrets.token_hex(8)  # tells its heartbeats from those of an earlier process of the same name
        identity = {"process": process, "token": self.token}
        self._config = pack(
            {"layout": to_plain(Layout, layout), "identity": identity, "resuming": resuming, "path": sys.path}
        )

    def send_config(self) -> None:
        assert self._process.stdin
        with suppress(OSError):  # which is EINVAL on Windows. `fault` will find it dead.
            self._process.stdin.write(b"%d\n%b" % (len(self._config), self._config))
            self._process.stdin.flush()

    def on_heartbeat(self, message: ControlMessage) -> None:
        self._last_seen_s, self.ready, self._busy = perf_counter(), message["ready"], message["busy"]
        if self.ready:
            self._ready_s = min(self._ready_s, self._last_seen_s)

    @property
    def has_recovered(self) -> bool:
        """Tells whether it has worked for long enough, without its start and any time for which it was stuck."""
        return self._last_seen_s - self._busy[1] - self._ready_s > RECOVERED_S

    def fault(self) -> str | None:
        """Returns what is wrong with the process, if anything."""
        if (status := self._process.poll()) is not None:
            return f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        if not self.ready:
            return f"did not start within {STARTING_S} s" if perf_counter() - self._started_s > STARTING_S else None
        if self._busy[1] > self._timeout_s:
            return f"has been stuck in node '{self._busy[0]}' for over {self._timeout_s:g} s"
        return (
            f"has not answered for {self._timeout_s:g} s"
            if perf_counter() - self._last_seen_s > self._timeout_s
            else None
        )

    def request_stop(self) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def end(self, deadline_s: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0, deadline_s - perf_counter()))
        self._process.kill()
        self._process.wait()
        self.request_stop()


class WorkerPool:
    """A pool holds one worker for each of the host's processes."""

    def __init__(self, layout: Layout, host: str) -> None:
        self._layout = layout
        self._processes = dict.fromkeys(
            stage.process for stage in layout.plan.stages.values() if stage.host == host and stage.nodes
        )
        self._workers: dict[str, Worker] = {}
        self._restarts = 0

    @property
    def ready(self) -> bool:
        return all(worker.ready for worker in self._workers.values())

    def start(self) -> None:
        for process in self._processes:
            self._workers[process] = Worker(self._layout, process, resuming=False)
        for worker in self._workers.values():
            worker.send_config()

    def on_heartbeat(self, message: ControlMessage) -> None:
        if (worker := self._workers.get(message["process"])) and worker.token == message["token"]:
            worker.on_heartbeat(message)

    def restart_failed(self, *, live: bool) -> bool:
        """Restarts failed workers, and returns whether there were any. A file run, which may lose nothing, fails."""
        faults = {process: fault for process, worker in self._workers.items() if (fault := worker.fault())}
        for process, fault in faults.items():
            message = f"Process '{process}' {fault}."
            self._workers[process].end(0)
            if not live:
                raise RunError(f"{message} Run without --placement to see why, or raise the placement's timeout_s.")
            self._restarts = 1 if self._workers[process].has_recovered else self._restarts + 1
            if self._restarts > MAX_RESTARTS:
                raise RunError(f"{message} Processes have failed {self._restarts} times in a row, so the run ends.")
            log.warning("%s Starting it again.", message)
            self._workers[process] = Worker(self._layout, process, resuming=True)
            self._workers[process].send_config()
        return bool(faults)

    def stop(self) -> None:
        for worker in self._workers.values():
            worker.request_stop()
        deadline_s = perf_counter() + STOPPING_S
        for worker in self._workers.values():
            worker.end(deadline_s)
