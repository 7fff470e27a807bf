"""Draws the controls. It reads a view a line, answers each once it is on the screen, and ends with its input."""

import json
import signal
import sys
import tkinter as tk
from queue import SimpleQueue
from threading import Thread

import cv2
import numpy as np
from mss import MSS

from ..desktop import use_real_pixels
from .layout import LENS, MENU, TAB, TILES, Box, View

GREY, DARK, AMBER, WHITE = "#808080", "#26282d", "#ffbe00", "#ffffff"  # mid-grey keeps the light on the face
TARGET = Box(0.44, 0.4, 0.12, 0.2)
POLL_MS = 15


class Window:
    def __init__(self, left_px: int, top_px: int, width_px: int, height_px: int) -> None:
        self._origin_px, self._size_px = (left_px, top_px), (width_px, height_px)
        self._root = tk.Tk()
        self._root.withdraw()
        self._tab, self._sheet = self._canvas(), self._canvas()
        self._view: View | None = None
        self._lines: SimpleQueue[str] = SimpleQueue()

    def run(self) -> None:
        Thread(target=self._read, daemon=True).start()
        self._root.after(0, self._poll)
        self._root.mainloop()

    def _read(self) -> None:
        for line in sys.stdin:
            self._lines.put(line)
        self._lines.put("")

    def _poll(self) -> None:
        if not self._lines.empty():
            if not (line := self._lines.get()):
                self._root.quit()
                return
            view = View(*json.loads(line))
            try:
                self._draw(view._replace(zoomed=view.zoomed and Box(*view.zoomed)))
            except Exception as error:  # Tk would swallow it, and leave the controls dead
                sys.exit(f"The pointer's window failed: {error}")
            self._root.update()
            self._root.winfo_pointerxy()  # a round trip, so that the display has caught up
            print(flush=True)
        self._root.after(POLL_MS, self._poll)

    def _draw(self, view: View) -> None:
        if view == self._view:
            self._tab.winfo_toplevel().lift()
            return
        self._view = view
        width_px, height_px = self._place(self._tab, TAB)
        paused = view.caption == "paused"
        self._tab.configure(background=AMBER if paused else DARK)
        self._tab.create_text(
            width_px / 2, height_px / 2, text=view.caption, angle=90, fill=DARK if paused else WHITE, font=self._font()
        )
        if view.menu:
            self._draw_menu(view)
        elif view.zoomed:
            self._draw_lens(view.zoomed)
        elif view.target:
            x, y = (side_px / 2 for side_px in self._place(self._sheet, TARGET))
            for radius_px, colour in ((y / 4, WHITE), (y / 16, DARK)):
                self._sheet.create_oval(x - radius_px, y - radius_px, x + radius_px, y + radius_px, fill=colour)
        else:
            self._sheet.winfo_toplevel().withdraw()

    def _draw_menu(self, view: View) -> None:
        self._place(self._sheet, MENU)
        for index, (word, tile) in enumerate(zip(view.menu, TILES, strict=True)):
            x, y, width, height = tile._replace(left=tile.left - MENU.left, top=tile.top - MENU.top).in_pixels(
                self._size_px
            )
            self._sheet.create_rectangle(x + 4, y + 4, x + width - 4, y + height - 4, fill=DARK, width=0)
            self._sheet.create_text(x + width / 2, y + height / 2, text=word, fill=WHITE, font=self._font())
            if index == view.chosen:
                left, top = x + width * 0.2, y + height * 0.62
                self._sheet.create_rectangle(
                    left, top, left + width * 0.6 * view.progress, top + 8, fill=AMBER, width=0
                )

    def _draw_lens(self, zoomed: Box) -> None:
        left, top, width, height = zoomed.in_pixels(self._size_px)
        with MSS() as screen:
            part = {
                "left": self._origin_px[0] + left,
                "top": self._origin_px[1] + top,
                "width": width,
                "height": height,
            }
            shot = np.asarray(screen.grab(part))[..., :3]
        size_px = self._place(self._sheet, LENS)
        enlarged = cv2.imencode(".ppm", cv2.resize(shot, size_px, interpolation=cv2.INTER_CUBIC))[1]
        self._picture = tk.PhotoImage(data=enlarged.tobytes())  # Tk does not keep it alive
        self._sheet.create_image(0, 0, image=self._picture, anchor="nw")
        self._sheet.create_rectangle(0, 0, *size_px, outline=AMBER, width=8)

    def _canvas(self) -> tk.Canvas:
        window = tk.Toplevel(self._root)
        window.withdraw()
        window.overrideredirect(True)
        window.attributes("-topmost", True)
        canvas = tk.Canvas(window, background=GREY, highlightthickness=0)
        canvas.pack(fill="both", expand=True)
        return canvas

    def _place(self, canvas: tk.Canvas, box: Box) -> tuple[int, int]:
        """Shows it there, empty, and returns its size."""
        left, top, width, height = box.in_pixels(self._size_px)
        window = canvas.winfo_toplevel()
        window.geometry(f"{width}x{height}+{self._origin_px[0] + left}+{self._origin_px[1] + top}")
        window.update_idletasks()  # or raising the window would cancel the move
        window.deiconify()
        window.lift()
        canvas.delete("all")
        return width, height

    def _font(self) -> tuple[str, int]:
        return "Helvetica", -round(self._size_px[1] / 32)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the run, which then ends this
    use_real_pixels()
    Window(*map(int, sys.argv[1:])).run()
