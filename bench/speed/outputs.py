"""What each output adds to a frame, and how long a report on an hour of gaze takes. It prints two tables.

Frames come at a steady pace, and each server has a reader in another process. The pointer needs Xvfb.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.accuracy.scan_paths import ScanPath, simulate
from bench.speed.processes import free_port
from gazepipe.operators.events.event import Event
from gazepipe.pipeline import Operator
from gazepipe.pipeline.graph import Node
from gazepipe.pipeline.runtime.stage import opened

AREAS = Path(__file__).parents[2] / "examples" / "areas.csv"
FILES = {"csv": "g.csv", "jsonl": "g.jsonl", "parquet": "g.parquet", "bids": "sub-1_task-a_recording-a_physio.tsv.gz"}
SERVERS = "zeromq", "opengaze", "pupil", "lsl", "websocket", "optikey"


@contextmanager
def process(*command: object) -> Iterator[str]:
    """Gives the first line that it prints."""
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as child:
        try:
            assert child.stdout
            if not (line := child.stdout.readline().strip()):
                raise RuntimeError(f"{command} ended at once")
            yield line
        finally:
            child.terminate()


def play(sink: Any, path: ScanPath, rate_hz: float, *, events: bool = False) -> list[float]:
    """The mean and 99th percentile of the time in the graph, and the CPU time of all threads, in ms a frame."""
    spans_s, idle_s, used_s = [], 0.0, time.process_time()
    for gaze, stamp in path.frames:
        marks = [Event("marker", stamp.t, label="trial")] * (stamp.frame % 5 == 0)
        arguments = (marks,) if events else (gaze, replace(stamp, unix_time=time.time(), live=True))
        started_s = time.perf_counter()
        sink.process(*arguments)
        spans_s.append(time.perf_counter() - started_s)
        idle_s -= time.thread_time()
        time.sleep(1 / rate_hz)
        idle_s += time.thread_time()
    used_s = time.process_time() - used_s - idle_s
    return [1000 * float(each) for each in (np.mean(spans_s), np.percentile(spans_s, 99), used_s / len(spans_s))]


def set_up(stack: ExitStack, op: str, folder: Path, stalled: int) -> Operator:
    port = free_port()
    parameters: dict[str, dict[str, Any]] = {name: {"path": folder / file} for name, file in FILES.items()}
    parameters |= {name: {"port": port} for name in ("opengaze", "pupil", "websocket", "optikey")}
    parameters |= {"zeromq": {"address": f"tcp://127.0.0.1:{port}"}, "lsl": {"name": f"bench{port}"}}
    parameters |= {"areas": {"path": AREAS}, "event_file": {"path": folder / "e.csv"}}
    if op == "pointer":
        os.environ["DISPLAY"] = ":" + stack.enter_context(
            process("Xvfb", "-displayfd", 1, "-nolisten", "tcp", "-noreset")
        )
    sink = stack.enter_context(opened(Node(op, op, parameters=parameters.get(op, {}))))
    if op in SERVERS:
        stack.enter_context(process(sys.executable, "-m", "bench.speed.readers", op, port, stalled))
    return sink


def print_costs(folder: Path, seconds: float, rate_hz: float) -> None:
    path = simulate(seconds * rate_hz / 30, 0.5, seed=0)
    cases = [(op, 0) for op in (*FILES, "event_file", "fixations", "areas", *SERVERS, "pointer")]
    print("| Operator | Mean, ms | p99, ms | CPU of all threads, ms |\n|---|---:|---:|---:|")
    for op, stalled in [*cases, *((op, 1) for op in SERVERS if op != "optikey")]:
        with ExitStack() as stack:
            sink = set_up(stack, op, folder, stalled)
            if stalled:  # until the stalled client's buffers are full
                for number in range(30_000):
                    sink.process(*path.frames[number % len(path.frames)])
                    time.sleep(0.01 * (number % 100 == 0))
                time.sleep(1)
            figures = " | ".join(f"{ms:.3f}" for ms in play(sink, path, rate_hz, events=op == "event_file"))
        print(f"| `{op}`{', and a stalled client' * stalled} | {figures} |", flush=True)


def print_reports(folder: Path) -> None:
    hour = simulate(3600, 0.5, seed=0)
    print("\n| Report on an hour at 30 Hz | Seconds |\n|---|---:|")
    for op in ("csv", "jsonl", "parquet"):
        with opened(Node(op, op, parameters={"path": folder / f"hour.{op}"})) as sink:
            for frame in hour.frames:
                sink.process(*frame)
        started_s = time.perf_counter()
        report = [sys.executable, "-m", "gazepipe.app", "report", f"hour.{op}", "--areas", str(AREAS)]
        subprocess.run(report, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        print(f"| From `.{op}` | {time.perf_counter() - started_s:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=6, help="for each operator")
    parser.add_argument("--rate-hz", type=float, default=30)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        print_costs(Path(name), arguments.seconds, arguments.rate_hz)
        print_reports(Path(name))
