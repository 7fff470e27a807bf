import math
import signal
import sys
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import psutil
import pytest

from gazepipe import CalibrationError, InputError, Outputs, RunError, SavedGaze, Session, Tracker
from gazepipe.operators.sources.media import PICTURE_SUFFIXES
from gazepipe.operators.sources.recording_format import read_description, read_targets
from tests.app.studio import actors
from tests.calibration.live_person import DOTS, SIZES, miss_mm
from tests.support import RESTARTS, SAMPLE, free_port, mean_error_mm, rows, sample_frames, started, stop, wait_until


def calibrate(session, person, dots=DOTS):
    for dot in dots:
        person.look_at(dot)
        session.collect(*dot)
    return session.fit()


def error_mm(session, person, point=(0.3, 0.7)):
    """By the points themselves, and not by `validate`."""
    person.look_at(point)
    since, points = time.time() + 0.6, []

    def enough():
        points.extend((p.x_raw, p.y_raw) for p in session.take_points() if p.valid and p.unix_time > since)
        return len(points) >= 12

    wait_until(enough)
    return miss_mm(np.median(points, axis=0), point)


@pytest.mark.parametrize("placement", [None, "each"])
def test_a_whole_experiment(live_person, tmp_path, placement):
    person, outputs = live_person, Outputs(files=[tmp_path / "p01.csv"])
    with Session(person.graph, outputs=outputs, placement=placement, **SIZES) as session:
        assert error_mm(session, person) > 30
        accuracy = calibrate(session, person)
        assert miss_mm(session.latest()[2:4], DOTS[-1]) < 15  # at once
        assert (accuracy.mean_mm < 10, set(accuracy.by_target_mm)) == (True, set(DOTS))
        assert error_mm(session, person) < 5

        person.slip = (0.06, -0.08)  # 40 mm
        person.look_at((0.7, 0.3))
        assert session.validate(0.7, 0.3).mean_mm == pytest.approx(40, abs=5)
        assert error_mm(session, person) > 35
        person.look_at((0.5, 0.5))
        assert session.drift(0.5, 0.5).mean_mm == pytest.approx(40, abs=5)
        assert error_mm(session, person) < 5
        session.save(tmp_path / "p01.json")

        session.mark("earlier", earlier := time.time() - 2)
        events = []
        wait_until(lambda: events.extend(session.take_events()) or "earlier" in [each.label for each in events])
        assert {"fixation", "calibration", "validation", "drift"} <= {event.kind for event in events}
        session.mark("last")
        last = time.time()

    stored = rows(tmp_path / "p01.events.csv")
    zero = (row := rows(tmp_path / "p01.csv")[-1]) and float(row["unix_time"]) - float(row["t"])
    marked = {row["label"]: zero + float(row["t"]) for row in stored if row["kind"] == "marker"}
    assert marked == {"earlier": pytest.approx(earlier, abs=0.05), "last": pytest.approx(last, abs=0.05)}
    steps = [row for row in stored if row["kind"] in ("calibration", "calibration_target", "validation", "drift")]
    assert [row["kind"] for row in steps] == ["calibration", *["calibration_target"] * 5, "validation", "drift"]
    assert (steps[0]["label"], float(steps[0]["amplitude_deg"])) == (
        f"{accuracy.mean_mm:.1f} mm",
        pytest.approx(accuracy.mean_deg, abs=1e-3),
    )
    assert [marker.label for marker in SavedGaze.load(tmp_path / "p01.csv").markers] == ["earlier", "last"]
    assert (tmp_path / "p01.csv.profile.json").read_text() == (tmp_path / "p01.json").read_text()

    with Session(person.graph, profile=tmp_path / "p01.json", outputs=outputs) as session:
        assert error_mm(session, person) < 5
    assert [path.name for path in tmp_path.glob("*.profile.json")] == ["p01.old1.csv.profile.json"]


def test_a_look_can_be_taken_again_and_too_few_leave_the_fit_in_use(live_person):
    with Session(live_person.graph, **SIZES) as session:
        with pytest.raises(CalibrationError, match="no profile to correct"):
            session.drift(0.5, 0.5)
        live_person.look_at((0.2, 0.5))
        session.collect(*DOTS[0])
        assert calibrate(session, live_person).mean_mm < 10
        session.collect(*DOTS[-1])  # the eyes are there already

        session.clear()
        with pytest.raises(CalibrationError, match="Too few calibration points"):
            calibrate(session, live_person, DOTS[:2])
        live_person.look_at((0.95, 0.9))
        with pytest.raises(CalibrationError, match="too far for drift"):
            session.drift(0.5, 0.5)
        assert error_mm(session, live_person) < 5


def test_a_refused_fit_leaves_the_earlier_one_and_a_profile_keeps_to_its_screen(live_person, tmp_path):
    profile, output = tmp_path / "me.json", tmp_path / "g.csv"
    with Session(live_person.graph, outputs=Outputs([output]), **SIZES) as session:
        calibrate(session, live_person)
        session.save(profile)
        for x, y in DOTS:
            live_person.look_at((x, 1 - y))
            session.collect(x, y)
        with pytest.raises(CalibrationError, match="moved up when the targets moved down"):
            session.fit()
        assert error_mm(session, live_person) < 5
        fit = session.start_fit()
    assert "has ended" in str(fit.exception(60))
    assert (tmp_path / "g.csv.profile.json").read_text() == profile.read_text()

    with pytest.raises(InputError, match="531 by 299 mm, and this session has one of 344 by 194"):
        Session(live_person.graph, profile=profile, size_mm=(344, 194), size_px=(1920, 1080))
    with Session(live_person.graph, profile=profile, size_mm=(530, 300), size_px=(3840, 2160)) as session:
        point = wait_until(lambda: (point := session.latest()).valid and point)
        assert point.x_px == pytest.approx(3840 * point.x, abs=1)


def test_a_look_that_cannot_be_measured_says_why(live_person):
    with Session(live_person.graph, **SIZES) as session:
        for doing, status, words in (("no_face", "no_face", "No face was seen"), ("silent", "no_frame", "No frames")):
            live_person.do(doing)
            wait_until(lambda status=status: session.latest().status == status)
            with pytest.raises(CalibrationError, match=words):
                session.collect(0.5, 0.5, timeout_s=1.5)
        assert session.start_collect(0.5, 0.5).cancel()
        assert not session._handler.live._collections
        first, second = session.start_collect(0.1, 0.1), session.start_validate(0.9, 0.9)
        assert "Another look began" in str(first.exception(0))
        assert not second.done()
    assert "has ended" in str(second.exception(0))
    with pytest.raises(CalibrationError, match="has ended"):
        session.fit()


def test_bad_arguments_are_named(live_person):
    with pytest.raises(InputError, match="both size_mm and size_px"):
        Session(live_person.graph, size_mm=(531, 299))
    with pytest.raises(InputError, match=r"absent\.mp4"):
        Session("webcam", "absent.mp4")
    with Session(live_person.graph, **SIZES) as session:
        for call, words in (
            (lambda: session.collect(960, 540), "fractions"),
            (lambda: session.collect(math.nan, 0.5), "finite"),
            (lambda: session.mark(""), "1 to 1000"),
            (lambda: session.mark("on another clock", 12.5), r"time\.time"),
            (lambda: session.save("never.json"), "Calibrate first"),
            (session.head, "eye_crop"),
        ):
            with pytest.raises(InputError, match=words):
                call()


@RESTARTS
def test_a_fit_outlives_its_process_and_a_failed_run_is_raised(live_person):
    def kill():
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if child.cmdline()[-1:] == ["tracker"]:
                    child.kill()

    with Session(live_person.graph, **SIZES) as session:
        calibrate(session, live_person)
        session.take_points()
        kill()
        points = []
        wait_until(lambda: points.extend(session.take_points()) or "interrupted" in [p.status for p in points[:-10]])
        assert max(miss_mm(point[2:4], DOTS[-1]) for point in points if point.valid) < 20
        live_person.graph.with_name("plan.jsonl").write_text("no plan\n")
        with pytest.raises(RunError, match="failed to read"):
            wait_until(lambda: not session.latest())


def test_a_session_calibrates_nodes_on_another_host(live_person, tmp_path, write):
    placement = write(
        f"""
        hosts: {{near: "127.0.0.1:{free_port()}", far: "127.0.0.1:{free_port()}"}}
        processes:
          a: {{host: far, nodes: [rays, mapper]}}
          b: {{host: near, nodes: [smooth]}}
        """,
        "hosts.yaml",
    )
    with pytest.raises(InputError, match="host that has the graph's output"):
        Session(live_person.graph, placement=placement, host="far")
    with (
        started("run", live_person.graph, "--placement", placement, "--host", "far"),
        Session(live_person.graph, placement=placement, host="near", **SIZES) as session,
    ):
        calibrate(session, live_person)
        assert error_mm(session, live_person) < 5


SCRIPT = """
import sys, time
from gazepipe import Outputs, Session

session = Session(sys.argv[1], outputs=Outputs([sys.argv[2]]))
session.mark("kept")
print(flush=True)
{}
"""


@pytest.mark.parametrize("ending", ["with session: 1 / 0", "with session: time.sleep(99)", "pass"])
def test_every_file_is_whole_however_the_script_ends(live_person, tmp_path, ending):
    output = tmp_path / "g.parquet"
    with started("-c", SCRIPT.format(ending), live_person.graph, output, command=sys.executable) as process:
        process.stdout.readline()
        if "sleep" in ending:
            stop(process, signal.SIGINT)
        assert bool(process.wait(60)) == (ending != "pass")
    assert output.is_file()
    assert [marker.label for marker in SavedGaze.load(output).markers] == ["kept"]


def test_a_new_person_calibrates_as_well_as_from_a_file_and_is_shown_their_head(tmp_path):
    frames, tracker = actors.frames_by_target(actors.GRID), Tracker()
    tracker.calibrate(actors.GRID)
    sizes = {"size_mm": actors.SCREEN.size_mm, "size_px": actors.SCREEN.size_px}
    ((face, settings),) = tracker.profile.settings.items()
    stranger = {face: {"signature": [-each for each in settings["signature"]]}}
    replace(tracker.profile, settings=stranger).save(profile := tmp_path / "last.json")
    with actors.Person(frames=frames) as person, Session("webcam", person.source, profile, **sizes) as session:
        wait_until(lambda: session.latest().status == "other_person")
        calibrate(session, person, actors.GRID_POINTS)
        session.validate(*actors.GRID_POINTS[-1])
        head = wait_until(session.head)
        session.save(profile)
    live = Tracker(profile=profile)
    assert np.dot(live.profile.settings[face]["signature"], settings["signature"]) > 0.8
    assert (abs(head.x - 0.5) < 0.2, 400 < head.distance_mm < 800, head.open) == (True, True, (True, True))
    red, _, blue = np.mean(head.pictures, axis=(0, 1, 2))
    assert red > blue  # as skin is
    live_mm, file_mm = (mean_error_mm(each.track(actors.PERSON), actors.PERSON) for each in (live, tracker))
    assert live_mm < 1.2 * file_mm


def test_the_tablets_frames_fed_live_are_as_good_as_from_files(shared, tmp_path):
    import cv2

    tablet, tracker = shared / "data/gaze/tablet", Tracker()
    tracker.calibrate(tablet / "calibration")
    description, frames = read_description(tablet / "calibration"), {}
    paths = sorted(path for path in (tablet / "calibration/main").iterdir() if path.suffix in PICTURE_SUFFIXES)
    for number, target in read_targets(tablet / "calibration").items():
        frames.setdefault((target.x, target.y), []).append(cv2.imread(str(paths[number])))
    sizes = {"size_mm": description.surface.size_mm, "size_px": description.surface.size_px}
    settings = {"camera.intrinsics": description.camera(None).intrinsics.model_dump()}
    with actors.Person(10, frames) as person, Session("webcam", person.source, settings=settings, **sizes) as session:
        calibrate(session, person, frames)
        session.save(tmp_path / "live.json")
    live = Tracker(profile=tmp_path / "live.json")
    live_mm, file_mm = (mean_error_mm(each.track(tablet / "test"), tablet / "test") for each in (live, tracker))
    print(f"live {live_mm:.1f} mm, from files {file_mm:.1f} mm")
    assert live_mm < 1.2 * file_mm


def test_arrays_are_tracked_in_this_process_until_they_end(profile):
    with Session("webcam", sample_frames(count=12), profile) as session:
        wait_until(lambda: not session.running)
        points = session.take_points()
    assert (points[-1].frame, points[-1].valid) == (11, 1)
    assert mean_error_mm(points, SAMPLE / "test") < 40
