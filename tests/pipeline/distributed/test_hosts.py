import json
import time
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from statistics import median

import cv2
import msgpack
import pytest
import zmq

from gazepipe.pipeline.distributed.peer_clock import PeerClock, Ping
from gazepipe.pipeline.sockets import connected
from tests.network import ADDRESSES, Network
from tests.support import (
    SAMPLE,
    free_port,
    gazepipe,
    lines,
    need,
    rows,
    sample_frames,
    started,
    wait_until,
    without_network,
    write_video,
)  # fmt: skip


@pytest.fixture
def network(tmp_path):
    need("ip", "nft", "vde_switch", "wirefilter")
    without_network()
    gazepipe("keys", *ADDRESSES, "--folder", tmp_path / "keys")
    with Network(tmp_path) as network:
        yield network.build()


@pytest.fixture
def place(write):
    def place(desk, lab, more="", loopback=False):
        hosts = {host: f"127.0.0.1:{free_port()}" if loopback else f"{ip}:5600" for host, ip in ADDRESSES.items()}
        processes = {"near": {"host": "desk", "nodes": desk}, "far": {"host": "lab", "nodes": lab}}
        return write(f"hosts: {json.dumps(hosts)}\nprocesses: {json.dumps(processes)}\n{more}", "placement.yaml")

    return place


@pytest.fixture
def counting(write, tmp_path):
    def counting(source):
        log = f"{{op: toy:Log, in: add, path: {tmp_path / 'log'}, eager: true}}"
        return write(f"nodes:\n  source: {source}\n  add: {{op: toy:Add, in: source, delay_s: 0.01}}\n  log: {log}")

    return counting


@contextmanager
def both(network, *arguments, order=("desk", "lab"), pause_s=0):
    with ExitStack() as stack:
        hosts = {}
        for host in order:
            hosts[host] = stack.enter_context(
                started(*arguments, "--host", host, prefix=network.on(host) if network else ())
            )
            time.sleep(pause_s)
        yield hosts


def finish(hosts, status=0):
    errors = {name: process.communicate(timeout=120)[1] for name, process in hosts.items()}
    assert [process.returncode for process in hosts.values()] == [status] * 2, errors
    return errors


def test_webcam_writes_the_same_csv_wherever_it_runs(network, place, profile, tmp_path):
    run = "run", "webcam", "--input", SAMPLE / "test", "--profile", profile, "--output"
    gazepipe(*run, tmp_path / "one.csv")
    gazepipe(*run, tmp_path / "each.csv", "--placement", "each")
    with both(
        network, *run, tmp_path / "two.csv", "--placement", place(["camera", "csv"], ["face"]), pause_s=1
    ) as hosts:
        finish(hosts)
    assert len(rows(tmp_path / "one.csv")) == 96
    assert lines(tmp_path / "one.csv") == lines(tmp_path / "each.csv") == lines(tmp_path / "two.csv")


def test_delay_and_loss_change_nothing(network, place, profile, tmp_path):
    small = [cv2.resize(image, (480, 270), interpolation=cv2.INTER_AREA) for image in sample_frames(count=12)]
    run = "run", "webcam", "--input", write_video(tmp_path / "small.mp4", small), "--profile", profile, "--output"
    gazepipe(*run, tmp_path / "one.csv")
    network.spoil(delay_ms=5, loss_percent=1)
    with both(
        network, *run, tmp_path / "two.csv", "--placement", place(["camera"], ["face"]), order=("lab", "desk")
    ) as hosts:
        finish(hosts)
    assert [row["valid"] for row in rows(tmp_path / "one.csv")] == ["1"] * 12
    assert lines(tmp_path / "one.csv") == lines(tmp_path / "two.csv")


def test_a_partition_ends_a_file_run_and_names_the_host(network, place, counting, tmp_path):
    graph, placement = counting("{op: toy:Count, frames: 100000}"), place(["source"], ["add"], "timeout_s: 2")
    with both(network, "run", graph, "--placement", placement) as hosts:
        wait_until(lambda: lines(tmp_path / "log"))
        network.cut()
        errors = finish(hosts, status=1)
    assert "Lost contact with host 'lab'" in errors["desk"]
    assert "Lost contact with host 'desk'" in errors["lab"]


def test_a_live_run_resumes_when_a_partition_heals(network, place, counting, tmp_path):
    graph, placement, log = counting("{op: toy:Ticker}"), place(["source"], ["add"], "timeout_s: 2"), tmp_path / "log"
    with both(network, "run", graph, "--placement", placement) as hosts:
        wait_until(lambda: lines(log))
        network.cut()
        for name, other in (("desk", "lab"), ("lab", "desk")):
            next(line for line in hosts[name].stderr if f"Waiting for host '{other}'" in line)
        before = len(lines(log))
        network.heal()
        wait_until(lambda: len(lines(log)) > before + 20)
        hosts["desk"].terminate()
        finish(hosts)
    logged = [line.split() for line in lines(log)[:-1]]
    assert "interrupted" in [answer for _, _, answer in logged]
    assert all(int(a[0]) < int(b[0]) for a, b in pairwise(logged))
    assert int(logged[-1][2]) == int(logged[-1][0]) + 1


def test_a_far_camera_is_joined_by_time_and_its_host_may_be_cut_off_or_restarted(network, place, write, tmp_path):
    log = tmp_path / "log"
    graph = write(f"""
        nodes:
          near:  {{op: toy:Watch}}
          far:   {{op: toy:Watch, lag_s: 0.1}}
          apart: {{op: toy:Apart, in: {{a: near, b: far}}}}
          log:   {{op: toy:Log, in: apart, path: {log}, eager: true}}
    """)
    run = "run", graph, "--placement", place(["near"], ["far"], "timeout_s: 2"), "--host"
    ahead = [*network.on("lab"), "unshare", "--time", "--monotonic=86400"]

    def await_frames(*, joined):
        before = len(lines(log))
        wait_until(lambda: [line.split()[-1].isdigit() for line in lines(log)[before:][-8:]] == [joined] * 8)

    with started(*run, "desk", prefix=network.on("desk")) as desk:
        with started(*run, "lab", prefix=network.on("lab")):
            await_frames(joined=True)
            network.cut()
            next(line for line in desk.stderr if "Waiting for host 'lab'" in line)
            await_frames(joined=False)
            network.heal()
            await_frames(joined=True)
        await_frames(joined=False)
        with started(*run, "lab", prefix=ahead) as lab:
            await_frames(joined=True)
            desk.terminate()
            finish({"desk": desk, "lab": lab})
    _, times, answers = zip(*(line.split() for line in lines(log)[:-1]), strict=True)
    assert {answer for answer in answers if not answer.isdigit()} == {"no_frame"}
    assert median(int(answer) for answer in answers if answer.isdigit()) <= 20
    assert float(times[-1]) < 300  # not a day out


def test_a_file_on_another_host_gives_what_it_gives_here(place, write, tmp_path):
    graph = write(f"""
        nodes:
          near: {{op: toy:Count, times_s: [0, 0.1, 0.2, 0.3]}}
          far:  {{op: toy:Count, times_s: [0.01, 0.05, 0.11, 0.29, 0.4]}}
          sum:  {{op: toy:Sum, in: {{a: near, b: far}}}}
          log:  {{op: toy:Log, in: sum, path: {tmp_path / "log"}}}
    """)
    with both(None, "run", graph, "--placement", place(["near"], ["far"], loopback=True)) as hosts:
        finish(hosts)
    assert lines(tmp_path / "log") == ["0 0.0 0", "1 0.1 3", "2 0.2 no_frame", "3 0.3 6", "4 0.4 no_frame", "closed"]


def test_times_stay_true_when_the_clocks_differ(network, place, counting, tmp_path):
    bench = "bench", counting("{op: toy:Count, frames: 30}"), "--placement", place(["source"], ["add"])
    ahead = [*network.on("desk"), "unshare", "--time", "--monotonic=86400"]
    with started(*bench, "--host", "desk", prefix=ahead):
        gazepipe(*bench, "--host", "lab", "--json", tmp_path / "b.json", prefix=network.on("lab"))
    assert 0 < json.loads((tmp_path / "b.json").read_text())["end_to_end"]["p50_ms"] < 3_600_000  # not a day out


def test_a_clock_offset_comes_from_the_quickest_exchange(monkeypatch):
    clock = PeerClock()
    # Their counter is 500 s ahead and their calendar 3 s behind. The first reply is slow to come back.
    for asked_s, out_s, back_s in ((10, 0.002, 0.3), (11, 0.002, 0.002), (12, 0.2, 0.002)):
        replied_s = asked_s + out_s + 0.05
        monkeypatch.setattr(time, "perf_counter", lambda now_s=replied_s + back_s: now_s)
        monkeypatch.setattr("gazepipe.pipeline.distributed.peer_clock.unix_now", lambda: 9000 + time.perf_counter())
        clock.receive(Ping(replied_s + 500, replied_s + 8997, asked_s, 0.05))
    assert (clock.offset_s, clock.unix_offset_s) == pytest.approx((-500, 3))


def test_missing_keys_say_how_to_make_them(place, counting):
    done = gazepipe(
        "run", counting("{op: toy:Count}"), "--placement", place(["source"], ["add"]), "--host", "desk", status=2
    )
    assert "gazepipe keys" in done.stderr


def test_frames_travel_as_jpeg_when_asked(place, write, tmp_path):
    graph = write(
        "nodes:\n  n: {op: toy:Count}\n  paint: {op: toy:Paint, in: n}\n  look: {op: toy:Brightness, in: paint}"
    )
    placement = place(["n", "paint"], ["look"], "jpeg_quality: 90", loopback=True)
    with both(None, "bench", graph, "--placement", placement, "--json", tmp_path / "b.json") as hosts:
        finish(hosts)
    operators = json.loads((tmp_path / "b.json").read_text())["operators"]
    assert operators["look"]["frames"] == 20
    assert 0 < operators["paint"]["bytes_sent"] < 20 * 240 * 320 * 3 / 20


def test_malformed_messages_cost_only_themselves(place, counting, tmp_path):
    graph, placement = counting("{op: toy:Count, frames: 200}"), place(["source"], ["add"], loopback=True)
    address = json.loads(lines(placement)[0].removeprefix("hosts: "))["lab"]
    junk = [
        b"",
        b"\xc1",
        b"\x91" * 5000,
        *map(msgpack.packb, [7, {}, ["desk", "", 1, "data", [1]], ["x", "", 1, "", 0]]),
    ]
    with both(None, "run", graph, "--placement", placement) as hosts, connected(zmq.PUSH, f"tcp://{address}") as noise:
        wait_until(lambda: lines(tmp_path / "log"))
        for message in junk:
            noise.send(message)
        assert finish(hosts)["lab"].count("malformed") == len(junk)
    assert [line.split()[2] for line in lines(tmp_path / "log")[:-1]] == [str(n + 1) for n in range(200)]


def test_an_output_that_only_the_wrong_host_was_told_of_is_not_lost_silently(place, tmp_path):
    run = (
        "run",
        "webcam",
        "--input",
        SAMPLE / "test",
        "--placement",
        place(["camera"], ["face"], loopback=True),
        "--host",
    )
    with started(*run, "desk", "--output", tmp_path / "g.csv") as desk, started(*run, "lab") as lab:
        assert "expects host 'lab' to run csv" in finish({"desk": desk, "lab": lab}, status=2)["desk"]
