"""What only Windows does: its desktop, its cameras, its clock and its login. Other systems do not collect these."""

import ctypes
import json
import subprocess
import sys
import time
import winreg
from contextlib import ExitStack, closing, contextmanager
from ctypes import byref, wintypes
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from mss import MSS
from pynput import mouse

from gazepipe import InputError
from gazepipe.app.cli.pointer import pointer
from gazepipe.operators import own_clicks
from gazepipe.operators.pointer.desktop import DesktopHands
from gazepipe.operators.pointer.layout import Box, Tile, View
from gazepipe.operators.pointer.panel import Panel
from gazepipe.operators.sources.camera import Camera
from gazepipe.pipeline import Stamp
from gazepipe.pipeline.clock import unix_now
from gazepipe.pipeline.files import replacing
from gazepipe.tracking import autostart
from tests.operators.pointer.test_desktop import AMBER, pointing
from tests.scripted import operator
from tests.support import lines, started, wait_until

WINDOW = """
import sys, tkinter
def note(*words):
    with open(sys.argv[1], "a") as log:
        print(*words, file=log)
root = tkinter.Tk()
root.overrideredirect(True)
root.geometry(sys.argv[2])
root.bind("<ButtonPress>", lambda event: note("down", event.num, event.x_root, event.y_root))
root.bind("<ButtonRelease>", lambda event: note("up", event.num, event.x_root, event.y_root))
root.bind("<MouseWheel>", lambda event: note("wheel", event.delta))
root.bind("<Motion>", lambda event: note("move", event.x_root, event.y_root))
root.update()
root.focus_force()
root.after_idle(note, "ready")
root.mainloop()
"""


@contextmanager
def window(log, geometry="1920x1080+0+0", python=sys.executable):
    """Gives a function that lists the events of one kind."""
    with started("-c", WINDOW, log, geometry, command=python):
        wait_until(lambda: "ready" in lines(log))
        yield lambda kind: [line.partition(" ")[2] for line in lines(log) if line.startswith(kind)]


def test_each_action_of_the_pointer_reaches_a_window(tmp_path):
    def move(x_px, y_px):
        """It waits, since under Wine a window that hears of a move late puts the mouse back there."""
        hands.move(complex(x_px, y_px))
        wait_until(lambda: events("move")[-1:] == [f"{x_px} {y_px}"])

    with window(tmp_path / "log") as events, closing(DesktopHands(None)) as hands:
        for x_px, button, count in ((100, "left", 1), (200, "right", 1), (300, "left", 2)):
            move(x_px, 60)
            hands.click(button, count)
        move(400, 60)
        hands.hold(down=True)
        move(600, 540)
        hands.hold(down=False)
        for notches_up in (-2, 1):
            hands.scroll(notches_up)
        wait_until(lambda: len(events("wheel")) == 2)
    assert events("down") == ["1 100 60", "3 200 60", "1 300 60", "1 300 60", "1 400 60"]
    assert (events("up")[-1], events("wheel")) == ("1 600 540", ["-240", "120"])


def test_keys_are_typed_into_a_text_box_of_windows_own():
    def text_so_far():
        while user.PeekMessageW(byref(message), None, 0, 0, 1):
            user.TranslateMessage(byref(message))
            user.DispatchMessageW(byref(message))
        user.GetWindowTextW(box, text, len(text))
        return text.value

    user, message, text = ctypes.WinDLL("user32"), wintypes.MSG(), ctypes.create_unicode_buffer(99)
    popup_visible_multiline = 0x90000004
    box = user.CreateWindowExW(0, "EDIT", None, wintypes.DWORD(popup_visible_multiline), 0, 0, 400, 400, *[None] * 4)
    with ExitStack() as stack:
        stack.callback(user.DestroyWindow, box)
        user.SetForegroundWindow(box)
        hands = stack.enter_context(closing(DesktopHands(None)))
        for key, modifiers in (("?", ()), ("b", ["shift"]), ("c", ()), ("enter", ())):
            hands.press(key, modifiers)
        wait_until(lambda: text_so_far().endswith("\n"))
    assert text.value == "?Bc\r\n"


def test_the_pointer_runs_while_the_screen_is_locked(monkeypatch):
    monkeypatch.setattr(mouse.Controller, "_position_get", lambda _: None)
    with pointing() as (user, play):
        play(user.choose("menu"))
        assert user.view.sheet


def test_the_lens_enlarges_what_is_on_the_screen():
    def count_px(*box):
        with MSS() as screen:
            return (abs(np.asarray(screen.grab(box))[..., :3] - np.array(AMBER)) < 9).all(2).sum()

    panel, tabs = Panel(), (Tile("paused", Box(1850, 400, 70, 200), lit=True),)
    try:
        panel.show_now(View(tabs))
        wait_until(lambda: count_px(1800, 0, 1920, 1080) > 10_000)
        panel.show_now(View(tabs, Box(200, 0, 1200, 1000), zoomed=Box(1700, 375, 300, 250)))
        wait_until(lambda: count_px(210, 10, 1390, 990) > 12 * 10_000)
    finally:
        panel.close()


def test_a_click_is_credited_to_the_program_under_it_and_not_to_the_one_in_front(tmp_path, monkeypatch):
    def clicked():
        """It is done until it is heard, since pynput says that it listens before its hook is in place."""
        (hand := mouse.Controller()).position = 192, 108
        hand.click(mouse.Button.left)
        return listener.process(Stamp(0, 0, unix_time=unix_now()))

    monkeypatch.setattr(own_clicks, "DOUBT_S", 0)
    with (
        window(tmp_path / "behind", "400x400+0+0", Path(sys.executable).with_name("pythonw.exe")),
        window(tmp_path / "front", "400x400+800+0"),
        operator("mouse") as listener,
    ):
        click = wait_until(clicked)[-1]
    assert click[2:] == (pytest.approx(0.1, abs=1e-3), pytest.approx(0.1, abs=1e-3), "pythonw")


def test_a_camera_that_is_not_there_is_refused():
    with pytest.raises(InputError, match=r"Camera 9 cannot be opened: it is unplugged.*Privacy"):
        Camera(number=9).open()


def test_the_clock_agrees_with_pythons_and_has_fine_steps():
    before, readings, after = time.time(), sorted({unix_now() for _ in range(10_000)}), time.time()
    assert before - 0.02 < readings[0] < readings[-1] < after + 0.02
    assert min(later - earlier for earlier, later in pairwise(readings)) < 1e-4


def test_a_file_is_replaced_once_its_reader_lets_go(tmp_path, monkeypatch):
    (path := tmp_path / "me.json").write_text("old")
    with path.open(), pytest.raises(PermissionError, match="Close any program"), replacing(path) as draft:
        draft.write_text("lost")
    with ExitStack() as reader:
        assert reader.enter_context(path.open()).read() == "old"
        monkeypatch.setattr(time, "sleep", lambda _: reader.close())
        with replacing(path) as draft:
            draft.write_text("new")
    assert [each.read_text() for each in tmp_path.glob("*.json*")] == ["new"]


def test_the_pointer_is_set_to_start_at_login_and_unset(tmp_path, monkeypatch, config):
    def entry():
        with winreg.OpenKey(winreg.HKEY_CURRENT_USER, autostart.RUN_KEY) as key:
            return winreg.QueryValueEx(key, autostart.NAME)[0]

    monkeypatch.setattr(autostart, "RUN_KEY", r"Software\gazepipe-test")
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    words = ['--input=rtsp://ann:%PATH%&"^@cam/', "Zoë 眼 \\"]
    witness = "import json, sys; json.dump(sys.argv[1:], open('seen', 'w'))"
    autostart.start_at_login([sys.executable, "-c", witness, *words])
    subprocess.run(entry(), check=True)
    assert json.loads((tmp_path / "seen").read_text()) == words

    pointer(at_login=True)
    assert "'gazepipe.app', 'pointer', 'webcam'" in (config / "gazepipe-pointer.pyw").read_text("utf-8")
    for _ in range(2):
        pointer(at_login=False)
    assert not list(config.glob("*.pyw"))
    with pytest.raises(FileNotFoundError):
        entry()
    winreg.DeleteKey(winreg.HKEY_CURRENT_USER, autostart.RUN_KEY)
