import os
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import psutil
import pytest

from gazepipe import RunError
from gazepipe.pipeline import Missing
from gazepipe.pipeline.distributed.placement import Placement
from gazepipe.pipeline.distributed.runtime import run_placed
from tests.support import SAMPLE, lines, rows, started, wait_until

IMPATIENT = Placement(timeout_s=2)


def kill_worker(parent, process):
    (worker,) = (child for child in psutil.Process(parent).children() if child.cmdline()[-1] == process)
    worker.kill()


@pytest.mark.parametrize(("how", "words"), [("die", "'fail' was killed by signal 9"), ("hang", "stuck in node 'fail'")])
def test_a_file_run_fails_clearly(load, how, words):
    graph = load(f"nodes:\n  count: {{op: toy:Count}}\n  fail: {{op: toy:Fail, in: count, how: {how}, on: [5]}}")
    with pytest.raises(RunError, match=words):
        list(run_placed(graph, IMPATIENT))
    assert not psutil.Process().children()


@pytest.mark.parametrize("victim", ["tick", "paint", "look", "log", "hang"])
def test_a_live_run_restarts_a_worker_and_marks_the_gap(load, tmp_path, victim):
    hung = tmp_path / "hung"
    hung.touch()
    graph = load(f"""
        nodes:
          tick:  {{op: toy:Ticker}}
          hang:  {{op: toy:Fail, in: tick, how: hang, once: {hung}}}
          paint: {{op: toy:Paint, in: hang}}
          look:  {{op: toy:Brightness, in: paint}}
          log:   {{op: toy:Log, in: look, path: {tmp_path / "log"}, eager: true}}
        output: look
    """)
    packets = []
    with closing(run_placed(graph, IMPATIENT, keep=["tick"])) as running:
        for packet in running:
            packets.append(packet)
            if len(packets) == 10:
                hung.unlink() if victim == "hang" else kill_worker(os.getpid(), victim)
            if len(packets) == 40:
                break
    answers = [packet.values["look"] for packet in packets]
    assert Missing("interrupted") in answers
    assert [packet.values["tick"] % 256 for packet in packets[-10:]] == answers[-10:]
    logged = [line.split() for line in lines(tmp_path / "log")[:-1]]
    assert "interrupted" in [answer for _, _, answer in logged]
    assert all(int(a[0]) < int(b[0]) and float(a[1]) <= float(b[1]) for a, b in pairwise(logged))


def test_a_worker_that_keeps_dying_ends_a_live_run(load):
    graph = load("nodes:\n  tick: {op: toy:Ticker}\n  fail: {op: toy:Fail, in: tick, how: die}")
    with pytest.raises(RunError, match="6 times in a minute"):
        list(run_placed(graph, IMPATIENT))


def test_a_restarted_csv_sink_keeps_its_rows(write, tmp_path):
    placement, table = (
        write("processes:\n  main: {nodes: [camera]}\n  sink: {nodes: [csv]}", "p.yaml"),
        tmp_path / "g.csv",
    )
    with started(
        "run", "webcam", "--input", SAMPLE / "test", "--realtime", "--output", table, "--placement", placement
    ) as run:
        before = wait_until(lambda: lines(table)[:5] if len(lines(table)) > 5 else None)
        kill_worker(run.pid, "sink")
        assert run.wait(60) == 0
    assert lines(table)[:5] == before
    frames = [int(row["frame"]) for row in rows(table)]
    assert frames == sorted(set(frames))
    assert frames[-1] == 95


def test_nothing_outlives_a_parent_that_is_killed(write, tmp_path):
    graph = write(f"""
        nodes:
          tick:  {{op: toy:Ticker}}
          paint: {{op: toy:Paint, in: tick}}
          look:  {{op: toy:Brightness, in: paint}}
          log:   {{op: toy:Log, in: look, path: {tmp_path / "log"}, eager: true}}
          stuck: {{op: toy:Fail, in: look, how: hang}}
    """)
    before = set(Path("/dev/shm").glob("*"))
    with started("run", graph, "--placement", "each") as run:
        wait_until(lambda: lines(tmp_path / "log"))
        workers = psutil.Process(run.pid).children()
        run.kill()
    assert len(workers) == 5
    wait_until(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in workers))
    assert lines(tmp_path / "log")[-1] == "closed"
    assert set(Path("/dev/shm").glob("*")) <= before
