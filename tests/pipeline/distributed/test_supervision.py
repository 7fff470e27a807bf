import os
import socket
import time
from contextlib import closing
from itertools import islice, pairwise
from pathlib import Path

import psutil
import pytest

from gazepipe import RunError
from gazepipe.pipeline import Missing
from gazepipe.pipeline.distributed import runtime, worker_pool
from gazepipe.pipeline.distributed.placement import Placement
from gazepipe.pipeline.distributed.runtime import run_placed
from gazepipe.pipeline.distributed.transport import local_addresses
from tests.scripted import script
from tests.support import RESTARTS, WINDOWS, lines, rows, started, stop, wait_until, workers_of

IMPATIENT = Placement(timeout_s=2)
KILLED = "ended with status 15" if WINDOWS else "was killed by signal 9"


def kill_worker(parent, process):
    workers_of(parent)[process].kill()


@pytest.mark.parametrize(
    ("how", "words"),
    [("die", f"'fail' {KILLED}"), ("hang", "stuck in node 'fail'")],
)
def test_a_file_run_fails_clearly(load, how, words):
    graph = load(f"nodes:\n  count: {{op: toy:Count}}\n  fail: {{op: toy:Fail, in: count, how: {how}, on: [5]}}")
    with pytest.raises(RunError, match=words):
        list(run_placed(graph, IMPATIENT))
    assert not workers_of(os.getpid())


@pytest.mark.parametrize("victim", ["tick", "paint", "look", "log", "hang"])
@RESTARTS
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


@RESTARTS
def test_sources_in_two_processes_meet_again_after_either_is_killed(load):
    graph = load("nodes:\n  a: {op: toy:Watch}\n  b: {op: toy:Watch}\n  apart: {op: toy:Apart, in: {a: a, b: b}}")
    placement = Placement(processes={"near": {"nodes": ["a"]}, "far": {"nodes": ["b"]}})
    with closing(run_placed(graph, placement)) as running:
        answers = (packet.values["apart"] for packet in running)
        assert any(isinstance(answer, int) for answer in islice(answers, 1000))
        for victim in placement.processes:
            kill_worker(os.getpid(), victim)
            assert Missing("interrupted") in islice(answers, 3000)
            assert any(isinstance(answer, int) for answer in islice(answers, 1000))


@pytest.mark.parametrize("how", ["die", "hang"])
@RESTARTS
def test_a_worker_that_keeps_failing_ends_a_live_run(load, monkeypatch, how):
    if how == "hang":
        monkeypatch.setattr(worker_pool, "RECOVERED_S", 0.9 * IMPATIENT.timeout_s)  # time spent stuck is not work
    graph = load(f"nodes:\n  tick: {{op: toy:Ticker}}\n  fail: {{op: toy:Fail, in: tick, how: {how}}}")
    with pytest.raises(RunError, match="6 times in a row"):
        list(run_placed(graph, IMPATIENT))


@RESTARTS
def test_a_worker_that_works_between_its_faults_is_restarted_each_time(load, monkeypatch):
    monkeypatch.setattr(worker_pool, "MAX_RESTARTS", 1)
    monkeypatch.setattr(worker_pool, "RECOVERED_S", 0.1)
    graph = load("nodes:\n  tick: {op: toy:Ticker}\n  add: {op: toy:Add, in: tick}")
    with closing(run_placed(graph, Placement())) as running:
        answers = (packet.values["add"] for packet in running)
        for _ in range(3):
            assert any(isinstance(answer, int) for answer in islice(answers, 1000))
            until_s = time.monotonic() + 1.5
            while time.monotonic() < until_s:
                next(answers)
            kill_worker(os.getpid(), "add")
            assert Missing("interrupted") in islice(answers, 3000)


def test_a_stage_that_cannot_listen_says_so_at_once(load, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        clash = {"add/1": f"tcp://127.0.0.1:{taken.getsockname()[1]}"}
        monkeypatch.setattr(runtime, "local_addresses", lambda names: local_addresses(names) | clash)
        graph = load("nodes:\n  count: {op: toy:Count}\n  add: {op: toy:Add, in: count}")
        with pytest.raises(RunError, match=r"Stage 'add/1' failed.*127\.0\.0\.1"):
            list(run_placed(graph, IMPATIENT))


@RESTARTS
def test_a_restarted_csv_sink_keeps_its_rows(tmp_path):
    graph, table = script(tmp_path, [(0.5, 0.5, 1)], endless=True), tmp_path / "g.csv"
    with started("run", graph, "--realtime", "--output", table, "--placement", "each") as run:
        before = wait_until(lambda: lines(table)[:5] if len(lines(table)) > 5 else None)
        kill_worker(run.pid, "csv")
        wait_until(lambda: "interrupted" in table.read_text())
        stop(run)
        assert run.wait(60) == 0
    assert lines(table)[:5] == before
    frames = [int(row["frame"]) for row in rows(table)]
    assert frames == list(range(len(frames)))


def test_nothing_outlives_a_parent_that_is_killed(write, tmp_path):
    graph = write(f"""
        nodes:
          tick:  {{op: toy:Ticker}}
          paint: {{op: toy:Paint, in: tick}}
          look:  {{op: toy:Brightness, in: paint}}
          log:   {{op: toy:Log, in: look, path: {tmp_path / "log"}, eager: true}}
          stuck: {{op: toy:Fail, in: look, how: hang}}
    """)
    with started("run", graph, "--placement", "each") as run:
        wait_until(lambda: lines(tmp_path / "log"))
        workers = list(workers_of(run.pid).values())
        named = {
            mapping.path
            for each in workers
            if not WINDOWS
            for mapping in each.memory_maps()
            if "/dev/shm" in mapping.path
        }
        run.kill()
    assert len(workers) == 5
    wait_until(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in workers))
    assert lines(tmp_path / "log")[-1] == "closed"
    assert not any(Path(name).exists() for name in named)
