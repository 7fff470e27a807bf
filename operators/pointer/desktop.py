"""The real mouse, on one monitor."""

from concurrent.futures import Future, ThreadPoolExecutor

from ..desktop import open_desktop
from ..own_clicks import announce_click


class DesktopMouse:
    def __init__(self, monitor: int | None) -> None:
        chosen = open_desktop(monitor)
        from pynput.mouse import Button, Controller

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
