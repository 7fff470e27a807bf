"""Each promise of docs/guarantees.md, in one process and in many."""

import re
import signal
import time
from contextlib import closing
from itertools import islice, pairwise

import pytest

from gazepipe import RunError
from gazepipe.pipeline import Missing
from gazepipe.pipeline.distributed.placement import Placement
from gazepipe.pipeline.distributed.runtime import run_placed
from gazepipe.pipeline.runtime.local import run as run_here
from tests.support import lines, started, stop, wait_until


@pytest.fixture(params=["one process", "each"])
def run(request):
    if request.param == "each":
        return lambda graph, **options: run_placed(graph, Placement(), keep=graph.nodes, **options)
    return run_here


def column(packets, name):
    return [packet.values[name] for packet in packets]


def test_every_frame_gets_one_answer_and_branches_join_by_frame(load, run):
    graph = load("""
        nodes:
          count:    {op: toy:Count, frames: 30}
          even:     {op: toy:Even, in: count}
          slow:     {op: toy:Add, in: count, amount: 100, delay_s: 0.003}
          sum:      {op: toy:Sum, in: {a: even, b: slow}}
          filled:   {op: toy:OrZero, in: sum}
          divisors: {op: toy:Divisors, in: count}
          bell:     {op: toy:Bell}
    """)
    packets = list(run(graph))
    assert [packet.stamp.frame for packet in packets] == list(range(30))
    assert column(packets, "sum") == [Missing("odd") if n % 2 else 2 * n + 100 for n in range(30)]
    assert column(packets, "filled") == [0 if n % 2 else 2 * n + 100 for n in range(30)]
    assert column(packets, "divisors")[11:13] == [[], [2, 3, 4, 6]]
    assert column(packets, "bell")[:6] == [[], [], ["a", "b"], [], ["c"], []]
    assert not any(packet.stamp.live for packet in packets)
    assert "sum" not in packets[1].spans_s
    for packet in packets[::2]:
        assert packet.entered_s <= packet.spans_s["slow"][0] < packet.spans_s["slow"][1] <= packet.spans_s["sum"][0]


def test_a_live_source_stays_fresh_and_counts_what_it_drops(load, run):
    graph = load("""
        nodes:
          tick: {op: toy:Ticker, period_s: 0.004}
          fast: {op: toy:Add, in: tick, amount: 0}
          slow: {op: toy:Add, in: tick, amount: 0, delay_s: 0.04}
    """)
    with closing(run(graph)) as running:
        packets = list(islice(running, 15))
    frames = [packet.stamp.frame for packet in packets]
    assert column(packets, "fast") == column(packets, "slow") == frames
    assert 0 < sum(packet.dropped for packet in packets) == frames[-1] + 1 - len(frames)
    # Nothing queues: each frame that the slow node takes arrived after it started on the one two before.
    for earlier, later in zip(packets, packets[3:], strict=False):
        assert later.entered_s > earlier.spans_s["slow"][1]


def test_a_file_in_real_time_is_live(load, run):
    graph = load("nodes:\n  count: {op: toy:Count, frames: 60}\n  slow: {op: toy:Add, in: count, delay_s: 0.05}")
    packets = list(run(graph, realtime=True))
    assert packets[-1].stamp.frame == 59
    assert len(packets) + sum(packet.dropped for packet in packets) == 60 > len(packets)
    assert all(packet.stamp.unix_time and packet.stamp.live for packet in packets)


def test_an_exception_costs_one_frame(load, run, caplog, capfd):
    graph = load("nodes:\n  count: {op: toy:Count, frames: 4}\n  fail: {op: toy:Fail, in: count, on: [2]}")
    assert column(run(graph), "fail") == [0, 1, Missing("error"), 3]
    assert "'fail' failed on frame 2: ValueError: no luck" in caplog.text + capfd.readouterr().err


@pytest.mark.parametrize(("how", "placement"), [("raise", ()), ("open", ()), ("raise", ("--placement", "each"))])
def test_a_users_operator_shows_its_own_traceback_once(write, how, placement):
    graph = write(f"nodes:\n  count: {{op: toy:Count}}\n  fail: {{op: toy:Fail, in: count, how: {how}}}")
    with started("bench", graph, *placement) as process:
        said = process.communicate(timeout=120)[1]
    assert (process.returncode, said.count("Traceback"), said.count('raise ValueError("no luck")')) == (1, 1, 1)
    assert re.findall(r'File ".*[/\\](\w+.py)", line \d+, in (\w+)', said) == [
        ("toys.py", how.replace("raise", "process"))
    ]


@pytest.mark.parametrize(("how", "words"), [("raise", "10 frames in a row"), ("open", "failed to start")])
def test_a_lasting_failure_ends_the_run_and_closes_the_sinks(load, run, tmp_path, how, words):
    graph = load(f"""
        nodes:
          count: {{op: toy:Count}}
          log:   {{op: toy:Log, in: count, path: {tmp_path / "log"}}}
          fail:  {{op: toy:Fail, in: count, how: {how}}}
    """)
    with pytest.raises(RunError, match=f"'fail'.*{words}"):
        list(run(graph))
    assert lines(tmp_path / "log")[-1] == "closed"


def test_time_starts_at_zero_and_survives_a_clock_that_jumps_back(load):
    graph = load("nodes:\n  count: {op: toy:Count, times_s: [50, 51, 7, 8, 10]}")
    assert [packet.stamp.t for packet in run_here(graph)] == [0, 1, 1, 2, 4]


def test_a_source_that_lags_another_does_not_make_time_run_fast(load):
    graph = load("""
        tolerance_s: 0.001
        nodes:
          first:  {op: toy:Ticker, frames: 30}
          behind: {op: toy:Ticker, frames: 30, period_s: 0.013, lag_s: 0.05}
    """)
    stamps = [packet.stamp for packet in run_here(graph)]
    assert stamps[-1].t < stamps[-1].unix_time - stamps[0].unix_time + 0.1


def test_files_that_start_at_different_times_play_together(load):
    graph = load("""
        tolerance_s: 0.07
        nodes:
          early: {op: toy:Count, times_s: [0, 0.15, 0.3, 0.45, 0.6]}
          late:  {op: toy:Count, times_s: [0.15, 0.3, 0.45, 0.6]}
    """)
    pairs = {(packet.values["early"], packet.values["late"]) for packet in run_here(graph, realtime=True)}
    assert pairs & {(2, 1), (3, 2), (4, 3)}


def test_files_are_joined_by_time(load):
    graph = load("""
        tolerance_s: 0.02
        nodes:
          lead:  {op: toy:Count, times_s: [0, 0.1, 0.2, 0.3]}
          other: {op: toy:Count, times_s: [0.01, 0.05, 0.085, 0.101, 0.115, 0.24, 0.29]}
    """)
    assert column(run_here(graph), "other") == [0, 3, Missing("no_frame"), 6]


def test_live_sources_go_on_when_one_stops(load):
    graph = load("nodes:\n  lead: {op: toy:Ticker, frames: 3}\n  other: {op: toy:Ticker, frames: 20}")
    packets = list(run_here(graph))
    assert packets[-1].values == {"lead": Missing("no_frame"), "other": 19}
    assert all(a.stamp.frame < b.stamp.frame and a.stamp.t <= b.stamp.t for a, b in pairwise(packets))


def test_a_file_is_read_only_a_little_ahead(load):
    with closing(run_here(load("nodes:\n  count: {op: toy:Count, frames: 1000}"))) as packets:
        next(packets)
        time.sleep(0.1)
        resumed_s = time.perf_counter()
        assert sum(packet.spans_s["count"][1] < resumed_s for packet in packets) <= 4


@pytest.mark.parametrize("placement", [[], ["--placement", "each"]], ids=["one process", "each"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_stopping_flushes_every_sink(write, tmp_path, placement, number):
    graph = write(f"""
        nodes:
          tick:  {{op: toy:Ticker}}
          lazy:  {{op: toy:Log, in: tick, path: {tmp_path / "lazy"}}}
          eager: {{op: toy:Log, in: tick, path: {tmp_path / "eager"}, eager: true}}
        output: tick
    """)
    with started("run", graph, *placement) as process:
        wait_until(lambda: len(lines(tmp_path / "eager")) > 10)
        stop(process, number)
        assert process.wait(30) == 0
    assert len(lines(tmp_path / "lazy")) > 8
    assert lines(tmp_path / "lazy")[-1] == lines(tmp_path / "eager")[-1] == "closed"
