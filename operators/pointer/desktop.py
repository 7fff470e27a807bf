"""The real mouse, on one monitor."""

import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor

from ...pipeline import InputError
from ..extras import needing
from ..own_clicks import announce_click


def use_real_pixels() -> None:
    """Or Windows scales the coordinates of a scaled display."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.shcore.SetProcessDpiAwareness(2)


def _check_desktop() -> None:
    if sys.platform == "darwin":
        from ApplicationServices import AXIsProcessTrusted

        if not AXIsProcessTrusted():
            raise InputError(
                "macOS does not let this program move the pointer. "
                "Allow your terminal in System Settings, under Privacy & Security, Accessibility."
            )
    elif sys.platform != "win32":
        if os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland":
            raise InputError("Pointer control does not work on Wayland. Log in to an X11 (Xorg) session.")
        if not os.environ.get("DISPLAY"):
            raise InputError("Pointer control needs a desktop, and DISPLAY is not set. Run it in an X11 session.")


class DesktopMouse:
    def __init__(self, monitor: int | None) -> None:
        try:
            with needing("desktop"):
                _check_desktop()
                from pynput.mouse import Button, Controller
                from screeninfo import get_monitors
        except ImportError as error:  # pynput connects as it is imported
            raise InputError(f"Cannot reach the desktop {os.environ.get('DISPLAY', '')}. Check DISPLAY.") from error
        use_real_pixels()
        monitors = sorted(get_monitors(), key=lambda each: not each.is_primary)
        if (monitor or 1) > len(monitors):
            raise InputError(f"There is no monitor {monitor}. Set pointer.monitor from 1 to {len(monitors)}.")
        chosen = monitors[(monitor or 1) - 1]
        self.origin_px, self.size_px = (chosen.x, chosen.y), (chosen.width, chosen.height)
        self._mouse, self._buttons = Controller(), Button
        # A move waits for the display's answer, which the graph need not.
        self._mover = ThreadPoolExecutor(1)
        self._moving: Future[None] | None = None

    def move(self, point_px: complex) -> None:
        x, y = (
            start + min(max(round(value), 0), side - 1)
            for value, start, side in zip((point_px.real, point_px.imag), self.origin_px, self.size_px, strict=True)
        )
        self._arrive()
        self._moving = self._mover.submit(setattr, self._mouse, "position", (x, y))

    def click(self, button: str, count: int) -> None:
        self._arrive()
        with self._mouse:  # macOS counts the clicks within this, and needs the count for a double click
            for _ in range(count):
                announce_click()
                self._mouse.press(self._buttons[button])
                announce_click()
                self._mouse.release(self._buttons[button])

    def hold(self, *, down: bool) -> None:
        self._arrive()
        announce_click()
        (self._mouse.press if down else self._mouse.release)(self._buttons.left)

    def scroll(self, notches_up: int) -> None:
        self._arrive()
        announce_click()  # on X11 the wheel is two more buttons
        self._mouse.scroll(0, notches_up)

    def close(self) -> None:
        self._mover.shutdown()
        del self._mouse  # which is how pynput lets go of the display

    def _arrive(self) -> None:
        if self._moving:
            self._moving.result()
