"""The real mouse and keyboard, and the key that a switch sends."""

import sys
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import Any

from ...pipeline import InputError
from ...pipeline.errors import suggest
from ..own_clicks import announce_click

NUDGE_PX = 3  # a desk that is knocked moves a mouse this far
# On macOS pynput scrolls by 10 pixels, and not by a notch, which moves three lines or about 60.
STEPS_A_NOTCH = 6 if sys.platform == "darwin" else 1
ECHO_S = 0.3  # a key that is heard this soon after we typed is our own


class DesktopHands:
    """Call `open_desktop` first."""

    def __init__(self, switch: str | None) -> None:
        from pynput import keyboard, mouse

        self._switch = switch and _key_named(switch)
        self._mouse, self._buttons, self._keyboard = mouse.Controller(), mouse.Button, keyboard.Controller()
        # A move waits for the display's answer, which the graph need not.
        self._mover = ThreadPoolExecutor(1)
        self._job: Future[None] = self._mover.submit(lambda: None)
        self._sent_px = self._place_px = self._position_px(0)
        self._moved, self._pressed, self._down, self._typed_s = Event(), Event(), False, 0.0
        self._listener = keyboard.Listener(self._hear_press, self._hear_release) if switch else None
        if self._listener:
            self._listener.start()
            self._listener.wait()

    def mouse_moved(self) -> bool:
        """Tells whether anything else has moved the mouse since the last call."""
        self._job.result()
        moved = _taken(self._moved)
        self._job = self._mover.submit(self._check_place)
        return moved

    def switch_pressed(self) -> bool:
        return _taken(self._pressed)

    def move(self, point_px: complex) -> None:
        self._job = self._mover.submit(self._move_to, round(point_px.real), round(point_px.imag))

    def click(self, button: str, count: int) -> None:
        self._job.result()
        if self._moved.is_set():
            return
        with self._mouse:  # macOS counts the clicks within this, and needs the count for a double click
            for _ in range(count):
                announce_click()
                self._mouse.press(self._buttons[button])
                announce_click()
                self._mouse.release(self._buttons[button])

    def hold(self, *, down: bool) -> None:
        self._job.result()
        if down and self._moved.is_set():  # the mouse is where a hand has put it
            return
        announce_click()
        (self._mouse.press if down else self._mouse.release)(self._buttons.left)

    def scroll(self, notches_up: int) -> None:
        self._job.result()
        announce_click()  # on X11 the wheel is two more buttons
        self._mouse.scroll(0, notches_up * STEPS_A_NOTCH)

    def press(self, key: str, modifiers: Sequence[str]) -> None:
        from pynput.keyboard import Key, KeyCode

        code, held = _key_named(key), {Key[each] for each in modifiers}
        # For a character, but not for a key, pynput sends X11 an event that terminals and window managers ignore.
        if sys.platform == "linux" and len(key) == 1:
            _, level = self._keyboard.keyboard_mapping.get(ord(key), (0, None))  # type: ignore[attr-defined]
            if level in (0, 1):
                code, held = KeyCode.from_vk(ord(key)), held | {Key.shift} if level else held
        self._typed_s = time.monotonic()
        with self._keyboard.pressed(*held):
            self._keyboard.tap(code)

    def close(self) -> None:
        if self._listener:
            self._listener.stop()
        self._mover.shutdown()
        del self._mouse, self._keyboard  # which is how pynput lets go of the display

    def _position_px(self, last_px: complex) -> complex:
        """Windows does not tell it while the screen is locked, or asks for an administrator."""
        return complex(*position) if (position := self._mouse.position) else last_px

    def _check_place(self) -> None:
        place_px = self._position_px(self._place_px)
        if min(abs(place_px - self._sent_px), abs(place_px - self._place_px)) > NUDGE_PX:
            self._sent_px = self._place_px = place_px
            self._moved.set()

    def _move_to(self, x_px: int, y_px: int) -> None:
        if not self._moved.is_set() and complex(x_px, y_px) != self._sent_px:
            self._mouse.position = x_px, y_px
            # A desktop may keep the mouse from going there, or move it a moment later.
            self._sent_px, self._place_px = complex(x_px, y_px), self._position_px(self._place_px)

    def _hear_press(self, key: Any) -> None:
        if key == self._switch and not self._down and time.monotonic() - self._typed_s > ECHO_S:
            self._down = True
            self._pressed.set()

    def _hear_release(self, key: Any) -> None:
        self._down &= key != self._switch


def _key_named(name: str) -> Any:
    from pynput.keyboard import Key, KeyCode

    if len(name) == 1:
        return KeyCode.from_char(name)
    if name.lower() not in Key.__members__:
        raise InputError(f"There is no key '{name}' for the pointer's switch. {suggest(name, Key.__members__)}")
    return Key[name.lower()]


def _taken(event: Event) -> bool:
    if was_set := event.is_set():
        event.clear()
    return was_set
