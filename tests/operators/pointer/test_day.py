"""A user with 1° of noise and 2° of bias runs `gazepipe pointer`, under Openbox and with real programs."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from mss import MSS

from gazepipe.formats.profile import Profile
from gazepipe.operators.pointer.layout import TABS, Box
from gazepipe.tracking.autostart import start_at_login
from tests.operators.pointer.lockstep import graph_for, result_in
from tests.operators.pointer.user import PX_PER_DEG
from tests.support import COMMAND, ENVIRONMENT, desktop, need, rows, wait_until

MONITOR = Box(0, 0, 1920, 1080)
TRIALS = int(os.environ.get("POINTER_TRIALS", "20"))  # each takes over a second
READING_S = int(os.environ.get("POINTER_READING_S", "60"))
MENU = """<openbox_menu xmlns="http://openbox.org/3.4/menu"><menu id="root-menu" label="Programs">
<item label="Editor"><action name="Execute"><execute>mousepad --disable-server</execute></action></item>
</menu></openbox_menu>"""


class Computer:
    """It has a display and an empty home of its own."""

    def __init__(self, display, home):
        self.home, own = home, ("XDG_", "WAYLAND_", "GAZEPIPE_", "DBUS_")
        self.environment = {name: value for name, value in ENVIRONMENT.items() if not name.startswith(own)}
        self.environment |= {"DISPLAY": display, "HOME": str(home), "XDG_CONFIG_DIRS": str(home / "none")}
        self.environment |= {
            "GSETTINGS_BACKEND": "memory",
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "NO_AT_BRIDGE": "1",
        }
        (folder := home / ".config/openbox").mkdir(parents=True)
        shutil.copy("/etc/xdg/openbox/rc.xml", folder)
        (folder / "menu.xml").write_text(MENU)

    def call(self, *command, status=0):
        done = subprocess.run(
            list(map(str, command)), env=self.environment, cwd=self.home, capture_output=True, text=True, check=False
        )
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
        return done

    @contextmanager
    def login(self):
        with subprocess.Popen(["openbox-session"], env=self.environment, cwd=self.home, process_group=0) as session:
            try:
                wait_until(lambda: "window id" in self.call("xprop", "-root", "_NET_SUPPORTING_WM_CHECK").stdout)
                yield
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(session.pid, signal.SIGKILL)

    def run(self, script, *options):
        self.call(COMMAND, "pointer", graph_for(script, self.home), *options)
        return result_in(self.home)


@pytest.fixture
def computer(request, tmp_path):
    need("openbox-session", "mousepad", "xrandr", "xprop", "xwininfo")
    pytest.importorskip("tkinter")
    with desktop(getattr(request, "param", (1920, 1080))) as display:
        yield Computer(display, tmp_path / "home")


def call(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False).stdout


def photograph(name):
    """With POINTER_PICTURES set to a folder, the tests leave pictures there to look at."""
    if folder := os.environ.get("POINTER_PICTURES"):
        time.sleep(0.3)
        with MSS() as screen:
            screen.shot(mon=-1, output=f"{folder}/{name}.png")


def let_openbox_catch_up():
    """It takes events in order, so once it has answered this one, it has passed on or acted on each click before."""
    count = int(call("xdotool", "get_num_desktops")) % 2 + 1
    call("xdotool", "set_num_desktops", count)
    wait_until(lambda: int(call("xdotool", "get_num_desktops")) == count)


def window(title):
    """Returns the place of the window with that title, less its frame, if it has the focus."""
    about = (active := call("xdotool", "getactivewindow").strip()) and call("xwininfo", "-id", active)
    place = re.search(rf"(?s){title}.*?X: +(-?\d+).*?Y: +(-?\d+).*Width: (\d+).*Height: (\d+)", about)
    return place and Box(*map(int, place.groups()))


def green_px():
    with MSS() as screen:
        pixels = np.asarray(screen.grab(screen.monitors[0])).view(np.uint32)[::2, ::2, 0]
    rows, columns = np.nonzero(pixels & 0xFFFFFF == 0x00FF00)
    return complex(2 * columns.mean(), 2 * rows.mean()) if len(rows) else None


@contextmanager
def target_program():
    """Gives a function that moves the program's button, and returns what the program has said since."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, Path(__file__).with_name("targets.py")], **pipes) as program:

        def place(point_px):
            let_openbox_catch_up()
            print(int(point_px.real), int(point_px.imag), file=program.stdin, flush=True)
            return [line.strip() for line in iter(program.stdout.readline, "placed\n")]

        place(0j)  # by when its window is up
        yield place


def only_look(user, _):
    yield from user.follow_dots()
    with target_program() as place:
        place(900 + 500j)
        yield from user.read(READING_S, 20, 1900)
        yield from user.look_as_people_did()
        by_looking = place(900 + 500j)
        yield from user.click(900 + 500j, find=green_px)
        return by_looking, place(900 + 500j)


def test_a_real_program_gets_no_click_from_reading_or_from_real_gaze(shared, computer):
    with computer.login():
        by_looking, by_intent = computer.run(only_look)
    assert (by_looking, len(by_intent)) == ([], 1)


def hit_targets(user, _):
    notes, trials = (yield from user.follow_dots()), []
    with target_program() as place:
        while len(trials) < TRIALS:
            target_px = complex(*user.random.integers(12, (1908, 1068)))
            if all(MONITOR.part(tab).distance(target_px) > 12 for tab in TABS):  # or it could not be seen
                place(target_px)
                started_s = user.t
                yield from user.click(target_px, find=green_px)
                duration_s = user.t - started_s
                yield from user.stay(0.5)
                trials.append((place(target_px), duration_s, target_px.real, target_px.imag))
    return notes, trials


@pytest.mark.timeout(300 + 5 * TRIALS)
def test_24_pixel_targets_are_hit_95_times_in_100_in_under_6_s_each(computer):
    with computer.login():
        notes, trials = computer.run(hit_targets)
    print(notes, [each for each in trials if each[0] != ["hit"] or each[1] >= 6])
    print("seconds, at the median and at most:", np.percentile([each[1] for each in trials], [50, 100]))
    assert sum(said == ["hit"] and duration_s < 6 for said, duration_s, *_ in trials) >= 0.95 * TRIALS


def opens_menu(user):
    """Looks at the tab with no bias, which could make up for a nudge or add to it."""
    yield from user.turn_to(MONITOR.middle)
    yield from user.turn_to(MONITOR.part(TABS[1]).middle, biased=False, delay_s=1)
    return (yield from user.stay(5, lambda: bool(user.view.tiles)))


def first_day(user, home):
    yield from user.stay(5, status="no_camera")
    photograph("no-camera")
    yield from user.stay(1)
    photograph("greeting")
    notes = yield from user.follow_dots()

    yield from user.click(500 + 300j, "Right-click")
    let_openbox_catch_up()
    time.sleep(0.5)  # its menu ignores a click in its first 0.2 s
    yield from user.click(complex(*mouse_px()) + 40 + 12j)  # the first entry of the menu that opened there
    wait_until(lambda: window("Mousepad"))
    yield from user.choose("menu")
    photograph("menu")
    yield from user.choose("Keyboard", "More", "Shift", "a-m")
    yield from user.type("hello")
    photograph("keyboard")
    yield from user.choose("More", "Ctrl")
    photograph("more")
    yield from user.choose("a-m", "n-z", "s")
    wait_until(lambda: window("Save As"))
    yield from user.type("note")
    yield from user.choose("More", "Enter", "Close")
    wait_until((home / "note").exists)
    editor = wait_until(lambda: window("note"))

    user.slip_px = (-5 + 4j) * PX_PER_DEG
    assert not (yield from opens_menu(user)), "the nudge did no harm"
    yield from user.stay(3, status="blink")
    yield from user.stay(0.2)
    photograph("drift")
    yield from user.follow_dots()
    assert (yield from opens_menu(user)), "the correction did not help"
    yield from user.choose("Settings", "Slower")
    photograph("settings")
    yield from user.choose("Close")
    yield from user.click(editor.at(1, 0) - (10 + 11j))  # its close button
    wait_until(lambda: not window("note"))
    return notes


def second_day(user, _):
    user.slip_px = (-5 + 4j) * PX_PER_DEG
    assert (yield from user.stay(1, lambda: user.view.dot_px))
    yield from user.stay(6)  # they let the offer pass
    yield from user.choose("menu", "Settings")
    words = [tile.text for tile in user.view.tiles]
    yield from user.choose("Close", "click")
    yield from user.turn_to(700 + 400j)
    yield from user.stay(0.8)
    photograph("ring")
    yield from user.aim(700 + 400j)
    return words, mouse_px()


def mouse_px():
    return [int(word[2:]) for word in call("xdotool", "getmouselocation").split()[:2]]


def test_from_a_fresh_login_the_user_calibrates_writes_a_note_and_recovers_from_a_nudge(computer):
    home = computer.home
    assert "will start" in computer.call(COMMAND, "pointer", graph_for(first_day, home), "--at-login").stdout
    with computer.login():
        wait_until((home / "result.json").exists, 240)
    assert result_in(home)[-1].startswith("Good")
    assert (home / "note").read_text() == "Hello"

    graph_for(second_day, home)
    with computer.login():
        wait_until((home / "result.json").exists, 120)
    words, place_px = result_in(home)
    assert "Slower\nthan 1.2 s" in words and place_px == pytest.approx([700, 400], abs=12)

    computer.call(COMMAND, "pointer", "--not-at-login")
    assert not list((home / ".config/autostart").iterdir())


def two_monitors(user, _):
    def click(target_px):
        yield from user.click(target_px)
        return np.subtract(mouse_px(), (target_px.real, target_px.imag)).tolist()

    notes = yield from user.follow_dots()
    misses_px = [(yield from click(700 + 300j)), (yield from click(2500 + 800j)), (yield from click(1930 + 100j))]
    assert user.view.tabs[0].box.left > 3700
    user.slip_px = (4 + 4j) * PX_PER_DEG
    yield from user.stay(3, status="blink")
    yield from user.follow_dots()
    misses_px += [(yield from click(700 + 300j)), (yield from click(2500 + 800j))]

    for name in ("left", "right"):
        call("xrandr", "--delmonitor", name)
    call("xrandr", "--newmode", "small", 74, 1280, 1300, 1320, 1400, 720, 725, 730, 750)
    call("xrandr", "--addmode", "screen", "small")
    call("xrandr", "--output", "screen", "--mode", "small")
    user.resize(1280, 720)
    yield from user.turn_to(640 + 360j)
    yield from user.stay(5)
    photograph("small")
    # The profile still has the right monitor, which takes any look beyond this one's edge.
    assert (yield from user.dwell(user.view.tabs[0].box.at(0, 0.5), biased=False))
    yield from user.aim(1000 + 100j)
    return notes, [*misses_px, np.subtract(mouse_px(), (1000, 100)).tolist()]


@pytest.mark.parametrize("computer", [(3840, 1080)], indirect=True)
def test_two_monitors_are_surfaces_of_one_profile_and_a_new_resolution_is_followed(computer):
    computer.call("xrandr", "--setmonitor", "*left", "1920/531x1080/299+0+0", "screen")
    computer.call("xrandr", "--setmonitor", "right", "1920/531x1080/299+1920+0", "none")
    with computer.login():
        notes, misses_px = computer.run(two_monitors, "--profile", "ann")
    print(notes, misses_px)
    assert np.abs(misses_px).max() <= 12
    profile = Profile.load(computer.home / ".config/gazepipe/profiles/ann.json")
    assert [each["surface"]["name"] for each in profile.nodes["mapper"].state] == ["main", "right"]


CLICKS = [(x, y) for _ in range(3) for x in (0.15, 0.85, 0.35, 0.65) for y in (0.15, 0.85, 0.5)]


def calibrate(user, _):
    return (yield from user.follow_dots())


def drift_then_click(user, home):
    before, user.slip_px = (home / "me.json").read_text(), (3 - 3j) * PX_PER_DEG
    yield from user.stay(1)
    yield from user.stay(3, status="blink")
    yield from user.follow_dots()
    drift_was_saved, user.slip_px = (home / "me.json").read_text() != before, 0j
    yield from user.stay(30 - user.t)
    for x, y in CLICKS:
        yield from user.turn_to(MONITOR.at(x, y), biased=False, delay_s=0)
        yield from user.stay(0.5)
    return drift_was_saved


def test_a_run_with_the_pointer_saves_a_correction_and_then_goes_on_saving_clicks(computer, write):
    computer.run(calibrate, "--profile", "me.json")
    log = "".join(f"{30.15 + number / 2},0.05,{x},{y}\n" for number, (x, y) in enumerate(CLICKS))
    graph = json.loads((path := graph_for(drift_then_click, computer.home)).read_text()) | {"output": "smooth"}
    graph["nodes"]["log"] = {"op": "click_log", "path": str(write("t,duration_s,x,y\n" + log, "clicks.csv"))}
    path.write_text(json.dumps(graph))
    computer.call(COMMAND, "run", path, "--pointer", "--clicks", "--profile", "me.json", "--output", "g.csv")
    assert result_in(computer.home)
    assert [row["kind"] for row in rows(computer.home / "g.events.csv")] == ["drift"]
    assert any(target["sigma_mm"] for target in Profile.load(computer.home / "me.json").targets)


def fail_once(user, home):
    yield from user.stay(0.5)
    if not (home / "failed").exists():
        (home / "failed").touch()
        yield "crash"
    return subprocess.run([COMMAND, "pointer"], capture_output=True, text=True, check=False).stderr


def test_the_pointer_starts_again_after_a_failure_and_runs_only_once(computer):
    assert "running already" in computer.run(fail_once)


def test_a_desktop_reads_awkward_arguments_back_from_the_entry(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    need("gio")
    awkward, out = ['Ann\'s "me" $HOME `id` 5% \\ é', "a\nExec=b", "{size_mm: [1, 2]}", ""], tmp_path / "out"
    code = "import json, sys; json.dump(sys.argv[1:], open('out', 'w'))"
    subprocess.run(["gio", "launch", start_at_login([sys.executable, "-c", code, *awkward])], check=True)
    assert json.loads(wait_until(lambda: out.exists() and out.read_text())) == awkward


def test_a_command_that_could_not_run_is_not_set_to_start_at_login(computer):
    assert "Did you mean" in computer.call(COMMAND, "pointer", "--at-login", "--set", "pointer.dwel=1", status=2).stderr
    assert not (computer.home / ".config/autostart").exists()
