import ast
import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import replace

import numpy as np
import pytest

from bench.accuracy.multiview import mean_mm
from bench.accuracy.subjects import Subject
from gazepipe import InputError, Tracker
from gazepipe.calibration.clicks import ClickLearner, Example, examples_at
from gazepipe.calibration.procedure import Calibration
from gazepipe.formats.profile import Profile
from gazepipe.operators.clicks.click_log import read_clicks
from gazepipe.operators.clicks.filters import ClickFilter
from gazepipe.operators.messages import MONITOR, Click
from gazepipe.operators.sources.recording_format import read_targets
from gazepipe.pipeline import Stamp
from gazepipe.pipeline.packet import Packet
from tests.support import SAMPLE, desktop, gazepipe, mean_error_mm, need, wait_until

ASIDE = 0.15


@pytest.fixture(scope="module")
def subject():
    return Subject.measure(Tracker(), SAMPLE)


@pytest.fixture(scope="module")
def calibration():
    return Calibration(Tracker().graph)


@pytest.fixture
def clicked(tmp_path):
    """The sample's test recording, with two clicks at each look and no targets. Its screen is further right."""
    folder, rng = shutil.copytree(SAMPLE / "test", tmp_path / "visit"), np.random.default_rng(0)
    rows = [
        "{:.2f},0.05,{:.3f},{:.3f},Firefox\n".format(frame / 10 - 0.01, *rng.normal((target.x - ASIDE, target.y), 0.02))
        for frame, target in read_targets(folder).items()
        if frame % 4 < 2 and frame
    ]
    (folder / "clicks.csv").write_text("t,duration_s,x,y,application\n" + "".join(rows))
    (folder / "targets.csv").unlink()
    return folder


def error_mm(points, recording=SAMPLE / "test"):
    return mean_error_mm([point._replace(x=point.x + ASIDE) for point in points if point.valid], recording)


def looks(take, count, miss, seed=1):
    """Clicks on the take's frames. `miss` gives each one's error, as fractions of the surface."""
    rng = np.random.default_rng(seed)
    for frame in rng.choice(list(take.targets), count):
        target, (x, y) = take.targets[frame], miss(rng, take.targets[frame])
        yield Example(replace(target, x=target.x + x, y=target.y + y, sigma_mm=26.2), [take.packets[frame]])


def scattered(rng, target):
    return anywhere(rng, target) if rng.random() < 0.2 else rng.normal(0, 26.2, 2) / target.surface.size_mm


def anywhere(rng, target):
    return rng.random(2) - (target.x, target.y)


@pytest.mark.parametrize(
    ("change", "passes"),
    [
        ({}, True),
        ({"application": "Google-chrome"}, True),
        ({"application": ""}, True),
        ({"application": "vlc"}, False),
        ({"application": "unknown"}, False),
        ({"duration_s": 0.11}, False),
        ({"x": 0.99, "y": 0.02}, False),
        ({"x": 0.01, "y": 0.98}, False),
        ({"x": 0.99, "y": 0.2}, True),
    ],
)
def test_the_three_filters(change, passes):
    click = Click(1, 0.08, 0.5, 0.5, "firefox")._replace(**change)
    (sieve := ClickFilter()).reset()
    assert sieve.process([click]) == [click] * passes


def test_frames_come_from_the_press_until_a_fifth_of_a_second_after_the_release():
    frames = [Packet(Stamp(frame, frame / 30), {}) for frame in range(60)]
    (example,) = examples_at([Click(0.99, 0.08, 0.5, 0.5), Click(5, 0.08, 0.5, 0.5)], frames, MONITOR)
    assert [frame.stamp.frame for frame in example.frames] == [30, 34, 38]


def test_a_log_keeps_left_clicks_and_refuses_pixels(write):
    log = write("T;Duration_s;X;Y;Button\n2;0,05;0,5;0,25;Left\n1;0,05;0,1;0,1;right\n", "clicks.csv")
    assert read_clicks(log) == [Click(2, 0.05, 0.5, 0.25)]
    with pytest.raises(InputError, match="Write left"):
        read_clicks(write("t,duration_s,x,y,button\n1,0.05,0.5,0.5,primary\n", "clicks.csv"))
    with pytest.raises(InputError, match="divide pixels"):
        read_clicks(write("t,duration_s,x,y\n1,0.05,960,540\n", "clicks.csv"))


def test_scattered_clicks_alone_come_near_an_explicit_calibration(subject, calibration):
    shown, draws_mm = subject.calibration, []
    for seed in range(1, 5):  # one draw of the clicks can move the error by half
        learner = ClickLearner(calibration, None)
        assert learner.update(list(looks(shown, 200, scattered, seed)))
        draws_mm.append(mean_mm(calibration, learner.profile.nodes, subject.test))
    explicit_mm = mean_mm(calibration, calibration.fit(shown.packets, shown.each_target), subject.test)
    assert np.mean(draws_mm) < 1.4 * explicit_mm


@pytest.mark.parametrize("calibrated", [False, True])
def test_clicks_that_say_nothing_of_the_gaze_change_nothing(subject, calibration, profile, calibrated):
    before = Profile.load(profile) if calibrated else None
    learner = ClickLearner(calibration, before)
    assert not learner.update(list(looks(subject.test, 60, anywhere)))
    assert learner.profile is before


def test_clicks_follow_a_moved_screen_and_can_be_forgotten(subject, calibration, profile, tmp_path):
    learner = ClickLearner(calibration, Profile.load(profile))
    assert learner.update(list(looks(subject.test, 60, lambda rng, _: rng.normal((0.1, 0), 0.02))))
    gazes = calibration.replay(learner.profile.nodes, subject.test.packets)
    shift = np.median([gazes[frame].raw_point[0] - target.x for frame, target in subject.test.targets.items()])
    assert shift > 0.07
    learner.profile.save(tmp_path / "p.json")
    gazepipe("forget-clicks", tmp_path / "p.json")
    assert json.loads((tmp_path / "p.json").read_text()) == json.loads(profile.read_text())


def test_a_run_learns_from_a_log_as_it_goes_wherever_its_nodes_are(clicked, tmp_path):
    tracker = Tracker(profile=tmp_path / "new.json", clicks=True)
    late = list(tracker.track(clicked))[48:]
    assert error_mm(late) < 0.5 * error_mm(list(Tracker().track(clicked))[48:])
    assert error_mm(Tracker(profile=tmp_path / "new.json").track(clicked)) < 25
    assert "firefox" not in (tmp_path / "new.json").read_text().lower()
    (tmp_path / "two.yaml").write_text(
        "processes: {a: {nodes: [camera]}, b: {nodes: [calibrator]}, c: {nodes: [eyeball]}}"
    )
    assert [point.x for point in Tracker(clicks=True, placement=tmp_path / "two.yaml").track(clicked)][48:] == [
        point.x for point in late
    ]
    assert "clicks alone" in gazepipe("forget-clicks", tmp_path / "new.json", status=2).stderr


def test_a_run_says_what_it_used_and_dropped_and_when_the_profile_changed(clicked, tmp_path):
    with (clicked / "clicks.csv").open("a") as log:
        log.write("1,0.05,0.5,0.5,Doom\n2,0.05,0.5,0.5,Doom\n3,0.4,0.5,0.5,Firefox\n4,0.05,0,0,Firefox\n")
    said = gazepipe("run", "webcam", "--input", clicked, "--clicks", "--profile", tmp_path / "new.json").stderr
    assert "dropped: 4 (2 in 'doom', which is not in `applications`; 1 held for over 0.1 s; 1 in a corner)" in said
    assert "Clicks used: 20. They have improved the profile." in said
    assert f"Clicks used: {len(read_clicks(clicked / 'clicks.csv')) - 4}." in said


def test_a_recording_with_clicks_and_no_targets_calibrates(clicked):
    tracker = Tracker()
    tracker.calibrate(clicked)
    assert error_mm(tracker.track(SAMPLE / "calibration"), SAMPLE / "calibration") < 30


def test_calibration_takes_the_click_filters_settings(clicked, tmp_path):
    calibrate = "calibrate", "webcam", "--input", clicked, "--profile", tmp_path / "p.json", "--set"
    assert "Too few of the clicks" in gazepipe(*calibrate, "clicks.applications=[emacs]", status=2).stderr
    (clicked / "clicks.csv").write_text((clicked / "clicks.csv").read_text().replace("Firefox", "emacs"))
    assert "Saved" in gazepipe(*calibrate, "clicks.applications=[emacs]").stdout


def test_a_graph_may_use_any_name_for_its_own_nodes(clicked, write):
    graph = write("""
        nodes:
          camera:     {op: camera}
          mouse:      {op: eyes, in: camera}
          tutor:      {op: segment, in: mouse}
          clicks:     {op: limbus, in: tutor}
          calibrator: {op: eyeball, in: clicks}
          mapper:     {op: mapper, in: calibrator}
          smooth:     {op: smooth, in: mapper}
    """)
    for learning in (False, True):
        assert list(Tracker(graph, clicks=learning).track(clicked)) == list(Tracker(clicks=learning).track(clicked))


def test_a_graphs_own_mouse_and_filter_are_used_with_their_parameters(write):
    graph = write("""
        nodes:
          mouse:  {op: mouse, monitor: 2}
          clicks: {op: click_filter, in: mouse, corner_px: 7}
          webcam: {op: webcam}
    """)
    prepared = Tracker(graph, clicks=True).prepare(0)
    assert [node.parameters for node in prepared.using("mouse", "click_filter")] == [{"monitor": 2}, {"corner_px": 7}]
    assert prepared.nodes["calibrator"].inputs["clicks"] == "clicks"


def test_nothing_listens_to_the_mouse_unless_asked():
    assert "mouse" not in {node.op for node in Tracker().prepare(0).nodes.values()}
    assert "mouse" in {node.op for node in Tracker(clicks=True).prepare(0).nodes.values()}


LISTENER = """
    import sys, time
    from Xlib import X, display
    from gazepipe.operators.clicks.mouse import Mouse
    from gazepipe.operators.own_clicks import announce_click
    from gazepipe.pipeline import Stamp

    screen = display.Display()
    window = screen.screen().root.create_window(0, 0, 960, 1080, 0, X.CopyFromParent)
    # The server passes on what it records only when it next writes to a client, as it does to any real program.
    screen.screen().root.change_attributes(event_mask=X.ButtonPressMask | X.ButtonReleaseMask)
    window.set_wm_class("Navigator", "firefox")
    window.set_wm_name("A private title")
    window.map()
    screen.sync()
    mouse = Mouse()
    mouse.open()
    print(flush=True)
    for line in sys.stdin:
        if line == "ours\\n":
            announce_click()
        print([tuple(click) for click in mouse.process(Stamp(0, 50, time.time()))], flush=True)
"""


def test_real_clicks_are_heard_with_their_program_and_ours_are_not(tmp_path):
    need("Xvfb", "xdotool")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with desktop() as display:
        environment = os.environ | {"DISPLAY": display, "XDG_CACHE_HOME": str(tmp_path)}

        def xdotool(command):
            subprocess.run(["xdotool", *command.split()], env=environment, check=True)

        def heard(say=""):
            print(say, file=listener.stdin, flush=True)
            return [Click(*each) for each in ast.literal_eval(listener.stdout.readline())]

        with subprocess.Popen([sys.executable, "-c", textwrap.dedent(LISTENER)], env=environment, **pipes) as listener:
            listener.stdout.readline()
            click = wait_until(lambda: xdotool("mousemove 480 270 click 1 sleep 0.1") or heard())[-1]
            assert (click.x, click.y) == pytest.approx((0.25, 0.25), abs=0.001)
            assert (click.application, 45 < click.t < 50) == ("firefox", True)

            xdotool("mousemove 100 540")
            heard("ours")
            xdotool("click 1 sleep 1.2 click 3 mousemove 1440 540 mousedown 1 sleep 0.3 mouseup 1")
            (drag,) = wait_until(lambda: [each for each in heard() if each.y > 0.4])
            assert (drag.application, drag.duration_s > 0.15) == ("unknown", True)
            assert drag.x == pytest.approx(0.75, abs=0.001)
