from collections import deque
from contextlib import ExitStack
from typing import Any

from pydantic import PositiveInt

from ...pipeline import InputError, Operator, Stamp
from ...pipeline.clock import unix_now
from ..desktop import open_desktop
from ..messages import Click
from ..own_clicks import just_clicked
from .application import application_finder


class Mouse(Operator):
    """Listens to the person's left clicks. It reads no keys and no window titles, only the program's name."""

    monitor: PositiveInt | None = None
    """Which monitor is the tracked surface, counting from 1 for the primary."""

    def open(self) -> None:
        self._screen = open_desktop(self.monitor)
        from pynput.mouse import Listener

        self._press: tuple[float, float, float, str] | None = None
        self._heard: deque[Click] = deque(maxlen=100)  # in Unix time
        self._held = ExitStack()
        self._application = self._held.enter_context(application_finder())
        listener = Listener(on_click=self._hear)
        listener.start()
        listener.wait()
        self._held.callback(listener.stop)

    def process(self, stamp: Stamp) -> list[Click]:
        heard = [self._heard.popleft() for _ in range(len(self._heard))]
        if stamp.unix_time is None:
            raise InputError("The mouse goes with a live camera. For a recording, put clicks.csv in its folder.")
        return [click._replace(t=click.t - stamp.unix_time + stamp.t) for click in heard]

    def close(self) -> None:
        self._held.close()

    def _hear(self, x_px: int, y_px: int, button: Any, pressed: bool) -> None:
        screen, now = self._screen, unix_now()
        x, y = (x_px - screen.x + 0.5) / screen.width, (y_px - screen.y + 0.5) / screen.height
        if button.name != "left" or just_clicked() or not (0 <= x <= 1 and 0 <= y <= 1):
            self._press = None
        elif pressed:
            self._press = now, x, y, self._application(x_px, y_px)
        elif self._press:
            (started, *where), self._press = self._press, None
            self._heard.append(Click(started, now - started, *where))  # type: ignore[arg-type]
