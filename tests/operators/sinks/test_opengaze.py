import itertools
import socket
import time
from xml.etree import ElementTree

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from pygaze._eyetracker.opengaze import OpenGazeTracker

from bench.accuracy.scan_paths import gaze_at
from gazepipe.operators.markers.marker import as_text
from gazepipe.operators.sinks.opengaze.calibration import ClientCalibration
from gazepipe.operators.sinks.opengaze.connection import Connection
from gazepipe.operators.sinks.opengaze.sink import MAX_UNSENT_BYTES
from gazepipe.pipeline import Missing, Stamp
from gazepipe.pipeline.publisher import MAX_CLIENTS, MAX_REQUEST_BYTES
from tests.scripted import NASTY, live, operator
from tests.support import free_port, need_linux, wait_until


def connect(port, *switches):
    client = socket.create_connection(("127.0.0.1", port), 30)
    stream = client.makefile("rwb")
    client.close()  # the stream keeps it open
    for name in switches:
        stream.write(f'<SET ID="ENABLE_SEND_{name}" STATE="1" />\r\n'.encode())
        stream.flush()
        assert read(stream) == {"ID": f"ENABLE_SEND_{name}", "STATE": "1"}
    return stream


def read(stream):
    line = stream.readline()
    assert line.endswith(b"/>\r\n")
    return ElementTree.fromstring(line).attrib


def test_pygaze_gets_points_and_logs_markers(tmp_path):
    need_linux("PyGaze, whose sender waits under Wine for a lock that its reader keeps taking")
    port = free_port()
    with live("opengaze", port=port) as player:
        client = OpenGazeTracker(port=port, logfile=tmp_path / "log.tsv")
        try:
            client.start_recording()
            assert wait_until(lambda: client.sample()[0] and client.sample()) == (0.25, 0.1)
            assert client.pupil_size() is None
            assert client.get_screen_size() == ["0", "0", "1920", "1080"]
            ticks_per_s, sent = int(client.get_time_tick_frequency()), time.time()
            client.log(NASTY)
            done = time.time()
            assert wait_until(player.labels) == [NASTY]
            assert sent <= player.epoch + player.markers[0].t <= done
        finally:
            client.close()
    header, *lines = (line.split("\t") for line in (tmp_path / "log.tsv").read_text().splitlines())
    logged = [dict(zip(header, line, strict=True)) for line in lines]
    assert [row["USER"] for row in logged if row["USER"] != "0"] == [NASTY]
    last = logged[-1]
    assert [last[key] for key in ("FPOGX", "FPOGY", "LPOGX")] == ["0.25000", "0.10000", "0.24000"]
    captured = int(last["TIME_TICK"]) / ticks_per_s - time.perf_counter() + time.time()
    assert captured == pytest.approx(player.epoch + float(last["TIME"]), abs=0.05)


def test_only_the_fields_that_were_asked_for_are_sent_and_gaps_are_flagged():
    with (
        operator("opengaze", port=(port := free_port())) as sink,
        connect(port, "POG_BEST", "COUNTER", "DATA") as client,
    ):
        sink.process(gaze_at(0.5, 1.25), Stamp(0, 0))
        sink.process(Missing("blink"), Stamp(2, 0.1))
        assert read(client) == {"CNT": "0", "BPOGX": "0.50000", "BPOGY": "1.25000", "BPOGV": "1"}
        assert read(client) == {"CNT": "2", "BPOGX": "0.00000", "BPOGY": "0.00000", "BPOGV": "0"}


def test_a_client_that_stalls_or_vanishes_holds_up_nobody():
    port, switches = free_port(), ("COUNTER", "POG_FIX", "POG_BEST", "EYE_LEFT", "EYE_RIGHT", "PUPIL_LEFT", "DATA")
    with operator("opengaze", port=port) as sink, connect(port, *switches) as stalled, connect(port, *switches) as good:
        connect(port, *switches).close()
        wait_until(lambda: len(sink._connections) == 2)
        transports = [writer.transport for writer in sink._connections]
        for start in itertools.count(0, 500):  # until the system's buffers are full, however much they hold
            backed_up = max(each.get_write_buffer_size() for each in transports) >= MAX_UNSENT_BYTES
            for frame in range(start, start + 500):
                sink.process(Missing("no_face"), Stamp(frame, frame / 30))
            assert [good.readline() for _ in range(500)][-1].startswith(b'<REC CNT="%d"' % frame)
            if backed_up:
                break
        assert max(each.get_write_buffer_size() for each in transports) < MAX_UNSENT_BYTES + 1000  # one record more
        assert read(stalled)["CNT"] == "0"


def test_past_the_limits_a_client_is_told_and_dropped():
    with operator("opengaze", port=(port := free_port())):
        for request, reason in (
            (b"x" * (MAX_REQUEST_BYTES + 1), "bytes at most"),
            (b"POST / HTTP/1.1\r\n", "not a web"),
        ):
            with connect(port) as client:
                client.write(request)
                client.flush()
                assert reason in read(client)["REASON"]
                assert not client.read()
        crowd = [connect(port, "TIME") for _ in range(MAX_CLIENTS)]
        with connect(port) as client:
            assert "64 at most" in read(client)["REASON"]
    assert not any(client.read() for client in crowd)


def answer(line):
    marks = []
    reply = Connection(print, marks.append, ClientCalibration(None, "main", (0, 0))).answer(line)
    assert reply.endswith(b" />\r\n")
    assert all(token.count(b"=") == 1 for token in reply.split()[1:-1])  # which is how PsychoPy reads it
    return ElementTree.fromstring(reply), marks


WORDS = "<SET ", "<GET ", 'ID="', "USER_DATA", "CALIBRATE_ADDPOINT", "CALIBRATE_DELAY", "ENABLE_SEND_DATA"
PIECES = st.sampled_from([*WORDS, '" ', ' VALUE="', ' X="', ' Y="', ' STATE="', ' ID="', "nan", "1", "/>", "&#0;", "&"])
SOUP = st.lists(PIECES | st.text(max_size=3), max_size=12).map("".join)


@seed(8)
@settings(max_examples=300, deadline=None, database=None)
@given(
    st.binary()
    | SOUP.map(str.encode)
    | st.builds('<SET ID="{}" {}/>'.format, st.sampled_from(WORDS), SOUP).map(str.encode)
)
def test_any_line_gets_one_well_formed_answer(line):
    assert answer(line)[0].tag in ("ACK", "NACK")


@seed(8)
@settings(max_examples=200, deadline=None, database=None)
@given((st.text() | SOUP).filter(lambda text: "&#" not in text))
def test_any_label_comes_back_as_the_same_text(label):
    reply, marks = answer(f'<SET ID="USER_DATA" VALUE="{label}" DUR="1" />\r\n'.encode())
    assert (marks, reply.attrib) == ([label], {"ID": "USER_DATA", "VALUE": as_text(label)})


def test_fixations_are_numbered_and_timed():
    with operator("opengaze", port=(port := free_port())) as sink, connect(port, "POG_FIX", "DATA") as client:
        for frame in range(20):
            sink.process(gaze_at(0.2 if frame < 10 else 0.8, 0.5), Stamp(frame, frame / 25))
        fixing = [fields for _ in range(20) if (fields := read(client))["FPOGV"] == "1"]
    assert {(each["FPOGID"], each["FPOGX"], each["FPOGS"]) for each in fixing} == {
        ("1", "0.20000", "0.00000"),
        ("2", "0.80000", "0.40000"),
    }
    assert fixing[-1]["FPOGD"] == "0.36000"
