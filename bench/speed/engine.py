"""Measures the engine: its cost an operator, its stopwatch and freshness, and for `bench.speed` a hop beside peers."""

import json
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from bench.tables import print_header, print_row
from gazepipe.pipeline.distributed.placement import Placement, Process
from gazepipe.pipeline.distributed.runtime import run_placed
from gazepipe.pipeline.graph import Graph, Node
from gazepipe.pipeline.graph.node import ONLY_INPUT
from gazepipe.pipeline.runtime.local import run
from gazepipe.pipeline.runtime.measure import summarise

from .processes import OFFLINE

PEERS, PROGRAMS = Path(__file__).parents[1] / "peers", Path(__file__).parents[2] / ".venv-transports" / "bin"
FRAME_BYTES = 1920 * 1080 * 3
HOPS, WARM_UP, PERIOD_MS, ROUNDS = 150, 50, 10, 7
# dora-rs locks its shared memory, which only the real root may do past a few megabytes.
AS_ROOT = [each for each in OFFLINE if each != "--map-root-user"]
DORA_POOL = "DORA_NODE_SHM_POOL_SIZE=67108864"  # its default holds only one frame, which makes it twenty times slower


def chain(*steps: tuple[str, dict[str, Any]]) -> Graph:
    """Nodes are named by their place, from "0"."""
    nodes = [
        Node(str(place), f"bench.speed.probes:{op}", {ONLY_INPUT: str(place - 1)} if place else {}, parameters)
        for place, (op, parameters) in enumerate(steps)
    ]
    return Graph(nodes, nodes[-1].name)


def our_hops_s(size_bytes: int, *, decoding: bool = False) -> list[float]:
    source = {"size_bytes": size_bytes, "frames": HOPS, "period_s": PERIOD_MS / 1000, "decoding": decoding}
    placement = Placement(processes={"sender": Process(nodes=["0", "1"]), "receiver": Process(nodes=["2"])})
    return [
        packet.values["2"]
        for packet in run_placed(chain(("Bytes", source), ("Stamped", {}), ("Elapsed", {})), placement)
    ]


def dora_hops_s(size_bytes: int) -> list[float]:
    def node(role: str, **wiring: object) -> dict[str, object]:
        return {
            "id": role,
            "path": str(PROGRAMS / "python"),
            "args": f"{PEERS}/dora_hop.py {role} {size_bytes} {HOPS}",
            **wiring,
        }

    sender = node("send", inputs={"tick": f"dora/timer/millis/{PERIOD_MS}"}, outputs=["data"])
    return _peer(
        [PROGRAMS / "dora", "run", "flow.yml"], {"nodes": [sender, node("receive", inputs={"data": "send/data"})]}
    )


def ezmsg_hops_s(size_bytes: int) -> list[float]:
    return _peer([PROGRAMS / "python", PEERS / "ezmsg_hop.py", size_bytes, HOPS, PERIOD_MS / 1000])


def _peer(command: list[object], flow: object = None) -> list[float]:
    with TemporaryDirectory() as folder:
        Path(folder, "flow.yml").write_text(json.dumps(flow))
        command = [*AS_ROOT, "env", DORA_POOL, *command]
        subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True, timeout=120)
        return list(np.load(Path(folder, "hops.npy")))


def hops() -> dict[str, float]:
    """Returns the figures that have a target."""
    print_header("Hop", "gazepipe, ms", "dora-rs, ms", "ezmsg, ms", "Against the faster")

    def medians_ms(*kinds: Callable[[int], list[float]], size_bytes: int) -> list[float]:
        rounds = [[np.median(each(size_bytes)[WARM_UP:]) for each in kinds] for _ in range(ROUNDS)]
        return list(np.median(rounds, axis=0) * 1000)

    def report(name: str, ours_ms: float, *peers_ms: float) -> float:
        print_row(name, *(f"{each:.2f}" for each in (ours_ms, *peers_ms, ours_ms / min(peers_ms))))
        return ours_ms / min(peers_ms)

    small = report("100 bytes", *medians_ms(our_hops_s, dora_hops_s, ezmsg_hops_s, size_bytes=100))
    decoded_ms, copied_ms, *peers_ms = medians_ms(
        partial(our_hops_s, decoding=True), our_hops_s, dora_hops_s, ezmsg_hops_s, size_bytes=FRAME_BYTES
    )
    frame = report("A 1080p frame from a source", decoded_ms, *peers_ms)
    report("A 1080p frame from an operator", copied_ms, *peers_ms)
    return {"small hop": small, "frame hop": frame}


def overhead() -> None:
    def frame_s(operators: int) -> float:
        graph, started_s = chain(("Bytes", {"frames": 5000}), *[("Pass", {})] * operators), time.perf_counter()
        return 1 / sum(1 for _ in run(graph)) * (time.perf_counter() - started_s)

    print(
        f"In one process: {(frame_s(51) - frame_s(1)) / 50 * 1e6:.1f} µs an operator, {frame_s(1) * 1e6:.0f} µs a frame"
    )


def stopwatch() -> None:
    for seconds in (0.0005, 0.005):
        graph = chain(("Bytes", {"frames": 100}), ("Burn", {"seconds": seconds}))
        measured_ms = [
            summarise(graph, list(packets))["operators"]["1"]["p50_ms"]
            for packets in (run(graph), run_placed(graph, Placement()))
        ]
        print(
            f"A burn of {seconds * 1000} ms measures {measured_ms[0]:.4f} in one process, "
            f"{measured_ms[1]:.4f} with `each`"
        )


def freshness() -> None:
    source, step_s = {"size_bytes": FRAME_BYTES, "frames": 3000, "period_s": 0.005, "live": True}, 0.05
    graph, us = chain(("Bytes", source), ("Pass", {}), ("Burn", {"seconds": step_s})), psutil.Process()
    for name, packets in (("one process", run(graph)), ("`each`", run_placed(graph, Placement()))):
        ages, sizes_mb = [], []
        for packet in packets:
            ages.append((packet.spans_s["2"][0] - packet.entered_s) / step_s)
            sizes_mb.append(sum(process.memory_info().rss for process in (us, *us.children())) / 1e6)
        growth_mb = sizes_mb[-5] - sizes_mb[len(sizes_mb) // 10]
        print(f"Slow consumer, {name}: the oldest frame is {max(ages):.2f} steps old; memory grows {growth_mb:.1f} MB")


if __name__ == "__main__":
    for measure in (overhead, stopwatch, freshness):
        measure()
