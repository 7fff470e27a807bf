import os
import shlex
import subprocess
import time
from contextlib import closing

import pytest
from Xlib import X
from Xlib.display import Display

from gazepipe.operators.clicks.click_log import read_clicks
from gazepipe.operators.sources.recording_format import read_description
from tests.app.studio.actors import GLANCES, tab
from tests.support import desktop, gazepipe, lines, rows, wait_until

HEAT = "([x, y]) => heat.getContext('2d').getImageData(x * heat.width, y * heat.height, 1, 1).data[3]"


def test_another_graph_starts_with_a_clean_page(browser, machine, save):
    machine.plug("Desk")
    save("ann")
    machine.look_at(GLANCES[1])
    with machine.serving("studio") as studio, tab(browser, studio.link) as page:
        wait_until(lambda: page.evaluate(HEAT, GLANCES[1]) > 100)
        page.wait_for_selector("#flow text:text('eyeball')")
        page.click("#to-setup")
        page.select_option("#graph", "tricam")  # it lacks cameras, so it draws nothing of its own
        page.wait_for_selector("#hint:has-text('needs 3 cameras')")
        page.click("#to-watch")
        wait_until(lambda: (page.evaluate(HEAT, GLANCES[1]), page.locator("#flow *, #trail *").count()) == (0, 0))


def test_a_held_key_makes_one_recording_which_is_listed_with_the_command_that_replays_it(
    browser, machine, save, tmp_path
):
    machine.plug("Desk")
    save("ann")
    machine.look_at(GLANCES[1])
    folder = tmp_path / "my recordings"
    with machine.serving("studio", "--recordings", folder) as studio, tab(browser, studio.link) as page:

        def record():
            page.wait_for_selector("#status.good")
            for _ in range(12):
                page.keyboard.down("r")
                page.wait_for_timeout(80)
            page.keyboard.up("r")
            page.click("#recording")

        record()
        command = page.inner_text("#recording-list code")
        assert len(list(folder.iterdir())) == 1
        gazepipe("profiles", "delete", "ann")
        page.wait_for_selector("#profile:empty", state="attached")
        record()
        page.wait_for_selector("#recording-list li:nth-child(2)")
    assert [read_description(each).size_known for each in sorted(folder.iterdir())] == [True, False]
    gazepipe(*shlex.split(command)[1:], cwd=tmp_path)
    last = rows(next(tmp_path.glob("*.csv")))[-1]
    assert max(abs(float(last[axis]) - truth) for axis, truth in zip("xy", GLANCES[1], strict=True)) < 0.06


def test_with_clicks_the_page_tells_of_them_and_a_recording_holds_them(browser, machine, save, tmp_path):
    machine.plug("Desk")
    save("ann")
    options = "--clicks", "--recordings", tmp_path / "recordings", "--set", "clicks.applications=[unknown]"
    options += "--set", "clicks.longest_press_s=1.5"  # presses are timed as heard, which a busy machine delays
    with (
        desktop() as display,
        closing(Display(display)) as program,
        machine.serving("studio", *options, DISPLAY=display, XDG_CACHE_HOME=str(tmp_path)) as studio,
        tab(browser, studio.link) as page,
    ):
        # The server passes on what it records only when it next writes to a client.
        program.screen().root.change_attributes(event_mask=X.ButtonPressMask | X.ButtonReleaseMask)
        program.sync()
        page.wait_for_selector("#status.good")
        page.click("#record")
        wait_until(lambda: any(len(lines(path)) > 3 for path in tmp_path.glob("recordings/*/main.times.csv")))
        before_unix, actions = time.time(), "mousemove 480 270 click 1 sleep 0.3 mousedown 1 sleep 3 mouseup 1"
        subprocess.run(["xdotool", *actions.split()], env=os.environ | {"DISPLAY": display}, check=True)
        after_unix = time.time()
        page.wait_for_selector("#clicks:has-text('1 held for over 1.5 s')")
        page.click("#recording")
        assert "clicks" not in page.inner_text("#recording-list code").replace(str(tmp_path), "")
        page.click("#to-setup")
        page.select_option("#graph", "asgaze")  # the end of a run learns from what is left
        page.wait_for_selector("#profile:empty", state="attached")
        page.click("#to-watch")
        page.wait_for_selector("#clicks:has-text('Clicks used: 1.')")
    (recording,) = tmp_path.glob("recordings/*")
    click, drag = read_clicks(recording / "clicks.csv")
    assert (click.x, click.y) == pytest.approx((0.25, 0.25), abs=0.001)
    first_unix = float(rows(recording / "main.times.csv")[0]["unix_time"])
    assert before_unix < first_unix + click.t < first_unix + drag.t < after_unix
