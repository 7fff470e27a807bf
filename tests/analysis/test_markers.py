"""Markers stay with their run, from the moment that they are sent."""

import json
import shutil
import signal
import socket
from contextlib import closing

import pytest
import zmq

from gazepipe import InputError, Outputs, SavedGaze, Tracker
from gazepipe.pipeline.sockets import connected
from tests.scripted import address, script
from tests.support import free_port, lines, need_linux, rows, started, stop, wait_until


def marked(folder, label, *names, events=None):
    """Runs with one marker, which is sent after the last frame."""
    tracker, where = Tracker(script(folder, [(0.5, 0.5, 3)])), address()
    graph = Outputs([folder / name for name in names], events=events and folder / events, markers=where).prepare(
        tracker
    )
    with closing(tracker.packets(graph)) as packets:
        for _ in range(3):
            next(packets)
        with connected(zmq.PUSH, where, linger=60_000) as sender:  # it closes once the marker has left
            sender.send_string(label)


def labels(path):
    return [marker.label for marker in SavedGaze.load(path).markers]


@pytest.mark.parametrize(
    "suffixes", [["csv", "events.csv"], ["csv", "csv.run.json", "events.csv"], ["csv", "csv.run.json"]]
)
def test_renamed_files_keep_their_markers(tmp_path, suffixes):
    marked(tmp_path, "ann", "gaze.csv")
    for suffix in suffixes:
        (tmp_path / f"gaze.{suffix}").rename(tmp_path / f"p01.{suffix}")
    assert labels(tmp_path / "p01.csv") == ["ann"]
    marked(tmp_path, "bob", "gaze.csv")
    assert (labels(tmp_path / "p01.csv"), labels(tmp_path / "gaze.csv")) == (["ann"], ["bob"])


@pytest.mark.parametrize("events", [None, "log.jsonl"])
def test_every_table_of_an_earlier_run_keeps_its_markers(tmp_path, events):
    marked(tmp_path, "ann", "g.csv", "g.parquet", events=events)
    marked(tmp_path, "bob", "g.csv", events=events)
    assert [labels(tmp_path / name) for name in ("g.old1.csv", "g.parquet", "g.csv")] == [["ann"], ["ann"], ["bob"]]


def test_another_runs_markers_are_not_taken(tmp_path, caplog):
    for name in ("ann", "bob"):
        (tmp_path / name).mkdir()
        marked(tmp_path / name, name, "g.csv")
    for name in ("g.csv", "g.csv.run.json"):
        shutil.copy(tmp_path / "ann" / name, tmp_path / "bob")
    assert labels(tmp_path / "bob/g.csv") == []
    assert "from another run" in caplog.text


def test_typed_markers_are_read_and_a_mistyped_kind_is_refused(tmp_path, write):
    Outputs([tmp_path / "g.csv"]).run(Tracker(script(tmp_path, [(0.5, 0.5, 3)])))
    write("Kind;T;Label\nMarker;0,05;go\n", "g.events.csv")
    assert labels(tmp_path / "g.csv") == ["go"]
    write("kind,t,label\nmarker,0,go\nmakrer,0.05,stop\n", "g.events.csv")
    with pytest.raises(InputError, match=r"g.events.csv:3: .*Did you mean 'marker'"):
        labels(tmp_path / "g.csv")
    Outputs([tmp_path / "g.csv"], overwrite=True).run(Tracker(tmp_path / "script.yaml"))
    assert (labels(tmp_path / "g.csv"), len(lines(tmp_path / "g.old1.events.csv"))) == ([], 3)


@pytest.mark.parametrize(("ending", "placement"), [("SIGINT", ()), ("SIGHUP", ()), ("SIGHUP", ("--placement", "each"))])
def test_markers_sent_just_before_the_stop_are_kept(tmp_path, ending, placement):
    if ending == "SIGHUP":
        need_linux(ending)
    port, where = free_port(), address()
    graph = script(tmp_path, [(0.5, 0.5, 2)], rate_hz=0.001)  # the second frame never comes
    serve = "--serve", "opengaze", "--set", f"opengaze.port={port}", "--markers", where
    with started("run", graph, "--realtime", *serve, *placement, "--output", tmp_path / "g.parquet") as process:
        assert "Serving" in process.stderr.readline()
        with socket.create_connection(("127.0.0.1", port)) as client, connected(zmq.PUSH, where) as sender:
            sender.send_string("first")
            client.sendall(b'<SET ID="USER_DATA" VALUE="last"/>\r\n')
            assert b"ACK" in client.recv(99)
            stop(process, getattr(signal, ending))
            assert process.wait(60) == 0
    assert (tmp_path / "g.parquet").is_file()
    assert sorted(labels(tmp_path / "g.parquet")) == ["first", "last"]


@pytest.mark.parametrize("stored", [{}, {"markers_to": "tcp://127.0.0.1:5579"}], ids=["now", "0.2.0"])
def test_the_markers_of_a_graphs_own_server_reach_its_own_file(tmp_path, stored):
    nodes = json.loads(script(tmp_path, [(0.5, 0.5, 1)], endless=True).read_text())["nodes"] | {
        "fixations": {"op": "fixations", "in": "script"},
        "log": {"op": "event_file", "in": "fixations", "path": str(tmp_path / "log.csv")},
        "page": {"op": "websocket", "in": {"gaze": "script", "events": "fixations"}, "port": free_port()},
        "server": {"op": "opengaze", "in": "script", "port": (port := free_port()), **stored},
    }
    (tmp_path / "own.yaml").write_text(json.dumps({"nodes": nodes}))
    tracker = Tracker(tmp_path / "own.yaml")
    with closing(tracker.packets(Outputs().prepare(tracker))) as packets:
        next(packets)
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(b'<SET ID="USER_DATA" VALUE="go"/>\r\n')
            wait_until(lambda: next(packets) and rows(tmp_path / "log.csv"))
    assert [row["label"] for row in rows(tmp_path / "log.csv") if row["kind"] == "marker"] == ["go"]
