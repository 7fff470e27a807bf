"""Draws the controls. Its windows take no focus, and no window manager moves them."""

import cmath
import math
import time
import tkinter as tk
from itertools import zip_longest
from typing import Any

import cv2
import numpy as np
from mss import MSS

from ..desktop import use_real_pixels
from ..geometry import Array
from ..windows import draw_views
from .layout import PIPS, Box, Tile, View

GREY, DARK, AMBER, WHITE = "#808080", "#26282d", "#ffbe00", "#ffffff"  # mid-grey keeps the light on the face
RING_PX, PIP_PX = 40, 12
REPAINT_S = 0.05  # for the programs under a window that has gone


class Pane(tk.Canvas):
    """A pane is a window of its own."""

    def __init__(self, root: tk.Tk) -> None:
        self._window = tk.Toplevel(root)
        self._window.withdraw()
        self._window.overrideredirect(True)
        self._window.attributes("-topmost", True)
        super().__init__(self._window, background=GREY, highlightthickness=0)
        self.pack(fill="both", expand=True)
        self.box: Box | None = None

    def put(self, box: Box | None) -> None:
        """Shows it there, above all others, or hides it."""
        if box and box != self.box:
            left, top, width, height = map(round, box)
            self._window.geometry(f"{width}x{height}+{left}+{top}")
            self._window.update_idletasks()  # or raising the window would cancel the move
            self._window.deiconify()
        if box:
            self._window.lift()
        elif self.box:
            self._window.withdraw()
        self.box = box

    def draw_tile(self, tile: Tile, *, upright: bool) -> None:
        assert self.box
        left, top, width, height = tile.box.left - self.box.left, tile.box.top - self.box.top, *tile.box[2:]
        ground, ink, gap = (AMBER if tile.lit else DARK), (DARK if tile.lit else WHITE), 0 if upright else 3
        self.create_rectangle(left + gap, top + gap, left + width - gap, top + height - gap, fill=ground, width=0)
        size_px = width / 2.2 if upright else min(width, height) / (3 if len(tile.text) == 1 else 7.5)
        x, y, bar = left + width / 2, top + height / 2, DARK if tile.lit else AMBER
        self.create_text(x, y, text=tile.text, fill=ink, font=_font(size_px), angle=90 * upright, justify="center")
        if upright and tile.progress:
            for edge in (left, left + width - 8):
                self.create_rectangle(
                    edge, top + height * (1 - tile.progress), edge + 8, top + height, fill=bar, width=0
                )
        elif tile.progress:
            start, below = x - 0.3 * width, y + 0.22 * height
            self.create_rectangle(start, below, start + 0.6 * width, below + 10, fill=GREY, width=0)
            self.create_rectangle(start, below, start + 0.6 * width * tile.progress, below + 10, fill=bar, width=0)


class Window:
    def __init__(self) -> None:
        self._root = tk.Tk(className="gazepipe")
        self._root.withdraw()
        self._sheet, self._tabs = Pane(self._root), [Pane(self._root) for _ in range(2)]
        # Tk has no see-through windows on X11, so the ring is made of small ones, and its middle stays free.
        self._pips = [Pane(self._root) for _ in range(PIPS)]
        self._view = View()
        self._desktop: tuple[complex, Array] | None = None  # its corner, and how it looked before the lens came

    def run(self) -> None:
        draw_views(self._root, self._draw)

    def _draw(self, fields: Any) -> None:
        tabs, sheet, tiles, zoomed, *rest = fields
        tabs, tiles = (tuple(Tile(text, Box(*box), *more) for text, box, *more in each) for each in (tabs, tiles))
        before, view = self._view, View(tabs, sheet and Box(*sheet), tiles, zoomed and Box(*zoomed), *rest)
        self._view = view
        if view.zoomed and not before.zoomed:
            self._photograph()
        if view == before or view._replace(ring=None) != before._replace(ring=None):
            if view._replace(tabs=(), ring=None) != before._replace(tabs=(), ring=None):
                self._draw_sheet(view)
            self._sheet.put(view.sheet)
            for pane, tab in zip_longest(self._tabs, view.tabs):
                pane.put(tab and tab.box)
                if tab:
                    pane.delete("all")
                    pane.draw_tile(tab, upright=True)
        self._draw_ring(view.ring)

    def _draw_sheet(self, view: View) -> None:
        (sheet := self._sheet).delete("all")
        sheet.put(box := view.sheet)
        if not view.zoomed:
            self._desktop = None
        if not box:
            return
        for tile in view.tiles:
            sheet.draw_tile(tile, upright=False)
        if view.zoomed:
            self._draw_lens(view.zoomed, box)
        size_px, x, y = box.width / 50, box.width / 2, box.height / 2
        if view.dot_px:
            x, y = view.dot_px[0] - box.left, view.dot_px[1] - box.top
            for radius_px, colour in ((18, WHITE), (4, DARK)):
                sheet.create_oval(x - radius_px, y - radius_px, x + radius_px, y + radius_px, fill=colour, width=0)
            size_px, y = box.height / 26, y - 18 - box.height / 20
        sheet.create_text(
            x, y, text=view.note, fill=WHITE, font=_font(size_px), width=0.95 * box.width, justify="center"
        )

    def _photograph(self) -> None:
        for pane in (self._sheet, *self._pips):
            pane.put(None)
        self._root.winfo_pointerxy()  # a round trip, so that they have gone
        time.sleep(REPAINT_S)
        with MSS() as screen:
            whole = screen.monitors[0]
            self._desktop = complex(whole["left"], whole["top"]), np.asarray(screen.grab(whole))

    def _draw_lens(self, zoomed: Box, lens: Box) -> None:
        assert self._desktop
        (corner_px, desktop), zoom = self._desktop, lens.width / zoomed.width
        # OpenCV counts from the middle of a pixel, and so does the mouse.
        shift_px = zoom * (corner_px - zoomed.at(0, 0))
        lens_from_desktop = np.array([[zoom, 0, shift_px.real], [0, zoom, shift_px.imag]])
        size_px = round(lens.width), round(lens.height)
        enlarged = cv2.warpAffine(desktop, lens_from_desktop, size_px, borderValue=(128,) * 4)
        # Tk does not keep the picture alive.
        self._picture = tk.PhotoImage(data=cv2.imencode(".ppm", enlarged[..., :3])[1].tobytes())
        self._sheet.create_image(0, 0, image=self._picture, anchor="nw")
        self._sheet.create_rectangle(0, 0, *size_px, outline=AMBER, width=8)

    def _draw_ring(self, ring: tuple[int, int, int] | None) -> None:
        x, y, lit = ring or (0, 0, 0)
        for number, pip in enumerate(self._pips):
            place_px = complex(x, y) + cmath.rect(RING_PX, math.tau * (number / PIPS - 1 / 4))
            pip.configure(background=AMBER if number < lit else GREY, highlightthickness=2, highlightbackground=DARK)
            pip.put(ring and Box.around(place_px, PIP_PX, PIP_PX))


def _font(size_px: float) -> tuple[str, int]:
    return "Helvetica", -round(size_px)


if __name__ == "__main__":
    use_real_pixels()
    Window().run()
