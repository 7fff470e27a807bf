"""Pupil's API, LSL, OptiKey and ZeroMQ's markers, and what all the servers share."""

import json
import re
import socket
import sys
import time
from contextlib import ExitStack
from datetime import datetime, timedelta

import msgpack
import pytest
import zmq
from pupil_labs.pupil_core_network_client import Device

from bench.accuracy.scan_paths import gaze_at
from gazepipe import InputError
from gazepipe.pipeline import Missing, Stamp
from gazepipe.pipeline.publisher import MAX_CLIENTS, MAX_REQUEST_BYTES
from gazepipe.pipeline.sockets import connected
from tests.scripted import NASTY, address, live, only_loopback, operator, script, three_free_ports
from tests.support import RESTARTS, WINDOWS, free_port, lines, rows, started, stop, wait_until, workers_of


def test_pupils_client_gets_gaze_from_the_bottom_left_on_pupils_clock():
    with live("pupil", port=(port := three_free_ports())) as player:
        device = Device(port=port)
        assert device._send_recv_command("T 1000") == "Timesync successful."
        zero = time.time() - device.request_current_pupil_time()
        assert time.time() - zero == pytest.approx(1000, abs=3)
        with device.subscribe(["surfaces.main", "gaze.3d."]) as subscription:
            asked = time.time()
            messages = (subscription.recv_new_message(30_000) for _ in range(9))
            datum = next(each for each in messages if each.topic == "gaze.3d.01.").payload
            (point,) = next(messages).payload["gaze_on_surfaces"]
            assert (point["norm_pos"], point["on_surf"]) == ([0.25, 0.9], True)
            assert point["base_data"] == [datum["topic"], datum["timestamp"]]  # by which PsychoPy joins the two
            assert asked - 1 < zero + point["timestamp"] + player.AGE_S < time.time() + 1
            player.gaze = Missing("blink")
            wait_until(lambda: subscription.recv_new_message(30_000).payload.get("gaze_on_surfaces") == [])

        device.send_annotation(NASTY, timestamp=998)
        device.request_recording_start("s1")
        assert device.request_version()
        assert device._send_recv_command("T nan") != "Timesync successful."
        with device.high_frequency_message_sending():
            wait_until(lambda: device.send_annotation("by PUB_PORT") and "by PUB_PORT" in player.labels())
        assert player.labels()[:2] == [NASTY, "recording.started s1"]
        assert player.epoch + player.markers[0].t == pytest.approx(zero + 998, abs=0.5)
        device.disconnect()


def test_lsl_carries_gaze_out_and_markers_in_and_stays_on_this_machine():
    outside = "ip link add outside up type bridge", "ip address add 10.77.0.1/24 dev outside"
    module = "tests.operators.sinks.lsl_peer"
    with started("-m", module, command=sys.executable, prefix=only_loopback(*outside)) as peer:
        printed, errors = peer.communicate(timeout=100)
    assert peer.returncode == 0, errors
    seen = json.loads(printed)
    assert seen["sample"]["x normalized"] == 0.25
    assert seen["sample"]["y_px pixels"] == 108
    assert seen["stamp_error_s"] == pytest.approx(0, abs=0.05)
    assert seen["marker"] == [NASTY, pytest.approx(0, abs=0.05)]
    assert seen["gap"] == ["nan", 0]
    assert seen["reachable"] == ["127.0.0.1"]


def test_optikey_gets_whole_pixels_and_dot_net_time():
    with socket.socket(type=socket.SOCK_DGRAM) as optikey:
        optikey.bind(("127.0.0.1", 0))
        optikey.settimeout(30)
        with operator("optikey", port=optikey.getsockname()[1], origin_px=(-1920, 0)) as sink:
            sink.process(Missing("blink"), Stamp(0, 0, time.time()))
            sink.process(gaze_at(0.25, 0.1), Stamp(1, 0, captured := time.time() - 5))
        time_ms, *point_px = map(int, re.fullmatch(rb"STREAM_DATA (\d+) (-?\d+) (-?\d+)", optikey.recv(99)).groups())
    assert point_px == [-1440, 108]
    assert (datetime(1, 1, 1) + timedelta(milliseconds=time_ms)).timestamp() == pytest.approx(captured, abs=0.05)


@pytest.mark.parametrize("op", ["opengaze", "websocket", "pupil"])
def test_servers_listen_on_loopback_and_name_a_port_that_is_taken(op):
    port = three_free_ports()
    with operator(op, port=port):
        socket.create_connection(("127.0.0.1", port)).close()
        for each in range(port, port + 3):
            with pytest.raises(ConnectionRefusedError):  # which a server on every address would answer
                socket.create_connection(("127.0.0.2", each))
        cause = "" if WINDOWS else "Address already in use"
        with pytest.raises(InputError, match=f"{port}: {cause}"), operator(op, port=port):
            pass


def test_markers_are_put_on_the_gaze_clock_and_bad_ones_cost_nothing(caplog):
    got, now = [], time.time()
    with operator("markers", address=(where := address())) as feed, connected(zmq.PUSH, where) as sender:
        for message in (b"\xff", b"\x81", b"", msgpack.packb({"label": [1]}), b"x" * 1001):
            sender.send(message)
        sender.send(msgpack.packb({"label": 7, "unix_time": now - 2}))
        sender.send(msgpack.packb({"label": "in milliseconds", "unix_time": now * 1000}))
        sender.send_string("two\nlines é")
        wait_until(lambda: got.extend(feed.process(Stamp(0, 10, now))) or len(got) == 3)
    assert [event.label for event in got] == ["7", "in milliseconds", "two lines é"]
    assert got[0].t == pytest.approx(8)
    assert 10 <= got[1].t <= got[2].t <= 10 + time.time() - now
    assert caplog.text.count("Skipped a marker") == 5


def test_zeromq_drops_senders_of_long_messages_and_turns_a_crowd_away(caplog):
    def handshake(client):
        with client.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_HANDSHAKE_FAILED_AUTH) as monitor:
            client.connect(where)
            event = zmq.utils.monitor.recv_monitor_message(monitor)["event"]
            client.disable_monitor()
        return event == zmq.EVENT_HANDSHAKE_SUCCEEDED

    with operator("markers", address=(where := address())) as feed, zmq.Context() as context, ExitStack() as stack:
        crowd = [stack.enter_context(context.socket(zmq.PUSH)) for _ in range(MAX_CLIENTS + 1)]
        assert [handshake(client) for client in crowd] == [True] * MAX_CLIENTS + [False]
        assert "64 at most" in caplog.text
        with crowd[0].get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
            crowd[0].send(b"x" * (MAX_REQUEST_BYTES + 1))
            assert monitor.poll(30_000)
            crowd[0].disable_monitor()
        crowd[1].send(b"still served")
        assert wait_until(lambda: feed.process(Stamp(0, 0)))[0].label == "still served"


@RESTARTS
def test_markers_reach_the_files_across_processes_and_a_killed_sink_carries_on(tmp_path):
    port, table = free_port(), tmp_path / "g.csv"
    graph = script(tmp_path, [(0.25, 0.1, 1)], endless=True)
    run = "run", graph, "--realtime", "--placement", "each", "--serve", "OpenGaze", "--set", f"opengaze.port={port}"
    with started(*run, "--output", table) as process:
        assert f"127.0.0.1:{port}" in process.stderr.readline()
        workers_of(process.pid)["csv"].kill()
        written = len(lines(table))
        wait_until(lambda: len(lines(table)) > written + 5)
        with socket.create_connection(("127.0.0.1", port)) as client:
            before = float(rows(table)[-1]["t"])
            client.sendall(f'<SET ID="USER_DATA" VALUE="{NASTY}"/>\r\n'.encode())
            (marker,) = wait_until(lambda: rows(tmp_path / "g.events.csv"))
        stop(process)
        assert process.wait(30) == 0
    assert marker["label"] == f"'{NASTY}"
    assert before <= float(marker["t"]) <= float(rows(table)[-1]["t"]) + 1
    assert rows(table)[0]["frame"] == "0"
