"""The clients of `gazepipe run` calibrate it, through each protocol. The person is made of geometry alone."""

import json
import socket
from contextlib import contextmanager

import msgpack
import pytest
import zmq
from pupil_labs.pupil_core_network_client import Device
from pygaze._eyetracker.opengaze import OpenGazeTracker

from gazepipe.formats.profile import Profile
from gazepipe.pipeline.sockets import connected
from tests.calibration.live_person import DOTS, miss_mm, watching
from tests.operators.sinks.test_opengaze import read
from tests.scripted import address, three_free_ports
from tests.support import WINDOWS, desktop, free_port, gazepipe, lines, rows, started, stop, wait_until


@contextmanager
def running(person, *options, display=""):
    """Gives a function that says how far off the gaze in the run's table is."""
    table = person.graph.with_name("g.csv")
    prefix = [] if WINDOWS else ["env", f"DISPLAY={display}"]
    with started("run", person.graph, "--output", table, *options, prefix=prefix) as process:
        wait_until(lambda: lines(table) or process.poll())

        def error_mm(point=(0.3, 0.7)):
            person.look_at(point)
            count = len(lines(table))
            wait_until(lambda: len(lines(table)) > count + 25)
            return miss_mm([float(rows(table)[-2][axis]) for axis in "xy"], point)

        yield error_mm
        stop(process)
        assert process.wait(60) == 0
        assert "Traceback" not in (errors := process.stderr.read()), errors


@contextmanager
def requester(where):
    with connected(zmq.REQ, where, rcvtimeo=120_000) as client:

        def ask(**fields):
            client.send(msgpack.packb(fields))
            return msgpack.unpackb(client.recv())

        ask.socket = client
        yield ask


def calibrate(ask, person):
    for x, y in DOTS:
        person.look_at((x, y))
        assert ask(do="collect", x=x, y=y) == {}
    return ask(do="fit")


def test_zeromq_calibrates_for_the_run_and_changes_the_profile_only_if_asked(live_person, tmp_path):
    options = "--requests", (where := address()), "--profile", (profile := tmp_path / "me.json")
    assert "--profile" in gazepipe("run", live_person.graph, "--update-profile", status=2).stderr
    with running(live_person, *options, "--update-profile") as error_mm, requester(where) as ask:
        assert "fractions" in ask(do="collect", x=960, y=540)["error"]
        assert "'collect'" in ask(do="explode")["error"]
        ask.socket.send(b"\xc1")
        assert "error" in msgpack.unpackb(ask.socket.recv())
        assert "Too few" in ask(do="fit")["error"]
        fit = calibrate(ask, live_person)
        assert (fit["mean_mm"] < 10, [tuple(each["target"]) for each in fit["residuals"]]) == (True, DOTS)
        assert error_mm() < 10
    saved = profile.read_text()

    live_person.slip = (0.06, -0.08)
    with running(live_person, *options, "--placement", "each") as error_mm, requester(where) as ask:
        assert "Did you mean 'main'" in ask(do="drift", x=0.5, y=0.5, surface="mian")["error"]
        live_person.look_at((0.5, 0.5))
        assert ask(do="drift", x=0.5, y=0.5)["mean_mm"] == pytest.approx(40, abs=5)
        assert error_mm() < 10
    assert profile.read_text() == saved != (tmp_path / "g.csv.profile.json").read_text()
    assert [row["kind"] for row in rows(tmp_path / "g.events.csv")] == ["drift"]


def test_a_clients_calibration_is_where_clicks_start_from_and_stays_off_their_file(live_person, tmp_path, write):
    graph = json.loads(live_person.graph.read_text())
    graph["nodes"]["log"] = {"op": "click_log", "path": str(write("t,duration_s,x,y\n", "clicks.csv"))}
    live_person.graph.write_text(json.dumps(graph | {"output": "smooth"}))
    options = "--requests", (where := address()), "--clicks", "--profile", (profile := tmp_path / "me.json")
    for more in ((), ("--update-profile",)):
        with running(live_person, *options, *more) as error_mm, requester(where) as ask:
            calibrate(ask, live_person)
            assert error_mm() < 10
        assert profile.exists() == bool(more)
    assert Profile.load(profile).measurements.keys() == {"rays"}


def test_open_gaze_keeps_to_a_clients_times_and_reports_true_results(live_person):
    def calibrated(points):
        send(*(f'"CALIBRATE_ADDPOINT" X="{x}" Y="{y}"' for x, y in points), '"CALIBRATE_START" STATE="1"')
        begun = []
        while (fields := read(stream))["ID"] != "CALIB_RESULT":
            if fields["ID"] == "CALIB_START_PT":
                begun.append(int(fields["PT"]))
                live_person.look_at((float(fields["CALX"]), float(fields["CALY"])))
        return begun, fields, send('"CALIBRATE_RESULT_SUMMARY"'), send('"CALIBRATE_CLEAR"')

    def send(*settings):
        for setting in settings:
            stream.write(f"<SET ID={setting} />\r\n".encode())
            stream.flush()
            reply = read(stream)
        return reply

    with (
        running(live_person, "--serve", "opengaze", "--set", f"opengaze.port={(port := free_port())}") as error_mm,
        socket.create_connection(("127.0.0.1", port), 120) as client,
        client.makefile("rwb") as stream,
    ):
        send('"CALIBRATE_CLEAR"', '"CALIBRATE_DELAY" VALUE="1.5"', '"CALIBRATE_TIMEOUT" VALUE="1.2"')
        begun, result, summary, _ = calibrated(DOTS)
        assert begun == [1, 2, 3, 4, 5]
        for number, dot in enumerate(DOTS, 1):
            assert all(miss_mm([float(result[f"{eye}{axis}{number}"]) for axis in "XY"], dot) < 8 for eye in "LR")
        assert (summary["VALID_POINTS"], 5 < float(summary["AVE_ERROR"]) < 36) == ("5", True)
        begun, result, summary, _ = calibrated(DOTS[:2])
        assert (begun, result["LV1"], summary["VALID_POINTS"]) == ([1, 2, 1], "0", "0")
        assert error_mm() < 10


def test_open_gaze_has_gazepipe_show_the_dots(live_person, tmp_path):
    pytest.importorskip("tkinter")
    serve = "--serve", "opengaze", "--set", f"opengaze.port={(port := free_port())}"
    with (
        desktop((1280, 720)) as display,
        watching(display, live_person.look_at),
        running(live_person, *serve, display=display) as error_mm,
    ):
        client = OpenGazeTracker(port=port, logfile=tmp_path / "log.tsv")
        try:
            assert [point["LV"] and point["RV"] for point in client.calibrate()] == [True] * 5
        finally:
            client.close()
        assert error_mm() < 10


@pytest.mark.parametrize("has_desktop", [True, False])
def test_pupil_starts_stops_and_reports_a_calibration(live_person, has_desktop):
    def outcomes():
        subjects = []
        while "stopped" not in subjects:
            subjects.append(subscription.recv_new_message(120_000).topic.rpartition(".")[2])
        return [subject for subject in subjects if not subject.startswith("should")]

    pytest.importorskip("tkinter")
    serve = "--serve", "pupil", "--set", f"pupil.port={(port := three_free_ports())}"
    with (
        desktop((1280, 720)) as display,
        watching(display, live_person.look_at),
        running(live_person, *serve, display=display * has_desktop) as error_mm,
    ):
        device = Device(port=port)
        with device.subscribe("notify.calibration") as subscription:
            wait_until(lambda: device.request_calibration_stop() and subscription.has_new_message)
            error_mm()
            while subscription.has_new_message:
                subscription.recv_new_message()
            device.send_notification({"subject": "calibration.should_start"})
            if has_desktop:
                wait_until(lambda: subscription.recv_new_message(120_000).topic.endswith("started"))
                device.send_notification({"subject": "calibration.should_stop"})
                assert outcomes() == ["stopped"]
                device.request_calibration_start()
            assert outcomes() == ["started", "successful" if has_desktop else "failed", "stopped"]
        device.disconnect()
        assert (error_mm() < 10) == has_desktop
