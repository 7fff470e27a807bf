"""The pointer on a real display: what reaches a window, what it hears, and what it draws."""

import os
import re
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest
from mss import MSS

from bench.accuracy.scan_paths import gaze_at
from gazepipe import InputError
from gazepipe.operators.pointer.layout import Box, Tile, View
from gazepipe.operators.pointer.panel import Panel
from gazepipe.pipeline import Missing, Stamp
from tests.operators.pointer.user import User
from tests.scripted import operator
from tests.support import desktop, need, need_linux, wait_until

AMBER = 0, 190, 255


@pytest.fixture
def display(monkeypatch, tmp_path):
    pytest.importorskip("tkinter")
    with desktop() as name:
        for variable, value in {"DISPLAY": name, "XDG_CACHE_HOME": str(tmp_path), "XDG_SESSION_TYPE": "x11"}.items():
            monkeypatch.setenv(variable, value)
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        yield


@contextmanager
def pointing(**parameters):
    """Gives a user with a perfect tracker, and a function that plays what they do."""
    user = User(0, 0)

    def play(*scripts):
        for seen in (frame for script in scripts for frame in script):
            gaze = Missing(seen) if isinstance(seen, str) else gaze_at(seen.real / 1920, seen.imag / 1080, 2)
            pointer.process(gaze, Stamp(0, user.t, live=True))
            user.view = pointer._panel._wanted

    with operator("pointer", **parameters) as pointer:
        play(user.stay(0.5))
        yield user, play


@contextmanager
def events_in_a_window(path):
    need("xev")
    with path.open("w") as log, subprocess.Popen(["xev", "-geometry", "1920x1080+0+0"], stdout=log) as xev:
        try:
            xdotool("search", "--sync", "--onlyvisible", "--name", "Event Tester", "windowfocus")
            yield path.read_text
        finally:
            xev.terminate()


def xdotool(*arguments):
    return subprocess.check_output(["xdotool", *map(str, arguments)], text=True)


def presses(events):
    found = re.findall(r"ButtonPress.*?root:\((\d+),(\d+)\).*?button (\d)", events, re.S)
    return [(int(button), int(x), int(y)) for x, y, button in found]


def test_each_action_and_key_reaches_a_real_window(display, tmp_path):
    with events_in_a_window(tmp_path / "events") as events, pointing() as (user, play):
        play(user.click(100 + 60j), user.click(200 + 60j, "Right-click"), user.click(300 + 60j, "Double-click"))
        play(user.click(400 + 60j, "Drag"), user.aim(600 + 540j), user.click(500 + 500j, "Scroll"))
        play(user.turn_to(500 + 900j), user.turn_to(500 + 100j), user.choose("stop"))
        play(user.choose("menu", "Keyboard", "More", "?", "Shift", "a-m", "b", "c", "More", "Enter"))
        wait_until(lambda: "Return" in events())
    assert presses(events())[:5] == [(1, 100, 60), (3, 200, 60), (1, 300, 60), (1, 300, 60), (1, 400, 60)]
    assert re.findall(r"ButtonRelease.*?root:\((.*?)\)", events(), re.S)[4] == "600,540"
    assert list(dict.fromkeys(presses(events())[5:])) == [(5, 500, 500), (4, 500, 500)]  # the wheel, down and then up
    keys = re.findall(r"KeyPress event, serial \d+, synthetic NO.*?keysym \w+, (\w+)", events(), re.S)
    assert [key for key in keys if key != "Shift_L"] == ["question", "B", "c", "Return"]
    assert time.time() - (tmp_path / "gazepipe/last-click").stat().st_mtime < 120


def test_a_key_clicks_once_however_long_it_is_held(display, tmp_path):
    with events_in_a_window(tmp_path / "events") as events, pointing(switch="F8") as (user, play):
        play(user.turn_to(100 + 60j), user.stay(3))
        xdotool("key", "F7", "keydown", "F8")
        wait_until(lambda: play(user.stay(0.1)) or events().count("F8") > 12)  # it repeats
        xdotool("keyup", "F8")
        play(user.turn_to(200 + 60j), user.stay(3))
        time.sleep(0.3)
        xdotool("key", "F8")
        wait_until(lambda: play(user.stay(0.1)) or (1, 200, 60) in presses(events()))
    xdotool("key", "F7")  # pynput's listener ends only at the next key
    assert presses(events()) == [(1, 100, 60), (1, 200, 60)]
    with pytest.raises(InputError, match="Did you mean 'space'"), operator("pointer", switch="spacebar"):
        pass


def test_a_carer_takes_the_mouse(display):
    with pointing() as (user, play):
        play(user.choose("click"), user.turn_to(100 + 60j), user.stay(0.3))
        xdotool("mousemove", 700, 700)
        play(user.stay(0.1), user.turn_to(200 + 60j), user.stay(2))
        assert xdotool("getmouselocation").startswith("x:700 y:700 ")
        play(user.stay(1.5))
        assert xdotool("getmouselocation").startswith("x:200 y:60 ")
        assert user.view.tabs[0].text == "click"


def test_the_ring_and_the_lens_are_drawn_and_a_killed_window_comes_back(display):
    def count_px(*box):
        with MSS() as screen:
            return (abs(np.asarray(screen.grab(box))[..., :3] - np.array(AMBER)) < 9).all(2).sum()

    panel, tabs = Panel(), (Tile("paused", Box(1850, 400, 70, 200), lit=True),)
    try:
        panel.show(View(tabs, ring=(500, 500, 3)))
        panel._window._process.kill()
        wait_until(lambda: panel._shown.tabs)
        tab_px = count_px(1800, 0, 1920, 1080)
        assert tab_px > 10_000 and count_px(400, 400, 600, 600) == 3 * 8 * 8
        panel.show(View(tabs, Box(200, 0, 1200, 1000), zoomed=Box(1700, 375, 300, 250)))
        wait_until(lambda: count_px(210, 10, 1390, 990) > 12 * tab_px)
    finally:
        panel.close()


@pytest.mark.parametrize(("variables", "words"), [({"WAYLAND_DISPLAY": "wayland-0"}, "Wayland"), ({}, "DISPLAY")])
def test_another_desktop_is_refused_at_the_start(monkeypatch, variables, words):
    need_linux("X11 and Wayland")
    monkeypatch.setattr(os, "environ", variables)
    with pytest.raises(InputError, match=words), operator("pointer"):
        pass
