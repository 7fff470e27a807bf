"""Keeps the controls' window up to date."""

from threading import Condition, Thread

from ...pipeline import InputError
from ..windows import WindowProcess
from .layout import View

WINDOW = f"{__package__}.window"
PATIENCE_S = 2


class Panel:
    def __init__(self) -> None:
        self._wanted = self._shown = View()
        self._changed, self._closing = Condition(), False
        self._window = WindowProcess(WINDOW)
        if not self._window.draw(View()):
            self._window.close()
            raise InputError("The pointer's menu cannot be shown. It needs tkinter (python3-tk on Debian) and mss.")
        self._thread = Thread(target=self._keep_up, daemon=True)
        self._thread.start()

    def show(self, view: View) -> None:
        if view != self._wanted:
            with self._changed:
                self._wanted = view
                self._changed.notify_all()

    def show_now(self, view: View) -> None:
        """Returns once the screen shows it."""
        self.show(view)
        with self._changed:
            self._changed.wait_for(lambda: self._shown == self._wanted, PATIENCE_S)

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join(PATIENCE_S)
        self._window.close()

    def _keep_up(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closing or self._shown != self._wanted, 1)
                if self._closing:
                    return
                view = self._wanted
            if self._window.draw(view):
                with self._changed:
                    self._shown = view
                    self._changed.notify_all()
            elif not self._closing:  # its user could not start it again
                self._window.close()
                self._window = WindowProcess(WINDOW)
