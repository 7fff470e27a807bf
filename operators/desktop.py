"""Reaches the desktop, for the operators that move the mouse or listen to it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from ..pipeline import InputError
from .extras import needing

if TYPE_CHECKING:
    from screeninfo import Monitor


def open_desktop(monitor: int | None) -> "Monitor":
    """The monitor of that number, counting from 1 for the primary. Afterwards pynput can be imported."""
    try:
        with needing("desktop"):
            _check_desktop()
            import pynput.mouse  # noqa: F401 - it connects as it is imported
            import screeninfo  # noqa: F401
    except ImportError as error:
        raise _unreachable() from error
    use_real_pixels()
    with monitor_finder() as find:
        monitors = find()
    if (monitor or 1) > len(monitors):
        raise InputError(f"There is no monitor {monitor}. Set the node's monitor from 1 to {len(monitors)}.")
    return monitors[(monitor or 1) - 1]


@contextmanager
def monitor_finder() -> Iterator[Callable[[], list["Monitor"]]]:
    """Gives a function that lists the monitors as they are now, with the primary first."""
    from screeninfo import Monitor, get_monitors

    if sys.platform in ("win32", "darwin"):
        yield lambda: sorted(get_monitors(), key=lambda each: not each.is_primary)
        return
    # On X11, screeninfo leaks 30 kB a call, and misses the monitors that `xrandr --setmonitor` defines.
    from Xlib.display import Display
    from Xlib.error import DisplayError

    def find() -> list[Monitor]:
        return [
            Monitor(
                *(each.x, each.y, each.width_in_pixels, each.height_in_pixels),
                *(each.width_in_millimeters, each.height_in_millimeters),
                name=display.get_atom_name(each.name),
            )
            for each in sorted(display.screen().root.xrandr_get_monitors().monitors, key=lambda each: not each.primary)
        ]

    try:
        display = Display()
    except DisplayError as error:
        raise _unreachable() from error
    with closing(display):
        yield find


def use_real_pixels() -> None:
    """Or Windows scales the coordinates of a scaled display."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.shcore.SetProcessDpiAwareness(2)


def _unreachable() -> InputError:
    return InputError(f"Cannot reach the desktop {os.environ.get('DISPLAY', '')}. Check DISPLAY.")


def _check_desktop() -> None:
    if sys.platform == "darwin":
        from ApplicationServices import AXIsProcessTrusted

        if not AXIsProcessTrusted():
            raise InputError(
                "macOS does not let this program use the mouse. "
                "Allow your terminal in System Settings, under Privacy & Security, Accessibility."
            )
    elif sys.platform != "win32":
        if os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland":
            raise InputError("Wayland lets no program move the mouse or hear it. Log in to an X11 (Xorg) session.")
        if not os.environ.get("DISPLAY"):
            raise InputError("The mouse needs a desktop, and DISPLAY is not set. Run it in an X11 session.")
