"""A person who works the pointer by gaze. They live on the frames' clock, so a busy machine changes nothing."""

import cmath
import math

import numpy as np

from bench.accuracy.scan_paths import MM_PER_DEG, SCREEN, TRACES
from gazepipe.operators.pointer.layout import View
from tests.support import rows

FPS, PX_PER_DEG = 30, MM_PER_DEG * SCREEN.size_px[0] / SCREEN.size_mm[0]  # at 60 cm from a 24-inch 1080p screen
REACTION_S, SEARCH_S = 0.3, 0.2  # of the eyes and the camera together; and more to find a target in the lens
BLINK_S, BLINK_PERIOD_S = 0.15, 4


class User:
    """Each method is a generator of frames: where the tracker puts the gaze, in pixels, or a status.

    The noise is along each axis. The bias takes a new direction at each look, so nothing can learn it, except at the
    dots: an offset that they showed would be calibrated away. `view` is kept up to date by whoever runs the frames.
    """

    def __init__(self, noise_deg=1, bias_deg=2, seed=0):
        self.view, self.t, self.slip_px, self.random = View(), 0, 0j, np.random.default_rng(seed)
        self._noise_px, self._bias_px, self._gaze_px = noise_deg * PX_PER_DEG, bias_deg * PX_PER_DEG, 900 + 500j
        self._blink_s, self.size_px = BLINK_PERIOD_S, SCREEN.size_px
        [self._each_frame] = self.random.spawn(1)  # so that a frame more or less leaves the later looks as they were

    def resize(self, *size_px):
        """The same screen now has this many pixels."""
        scale, self.size_px = size_px[0] / self.size_px[0], size_px
        self._noise_px, self._bias_px, self.slip_px = (
            scale * each for each in (self._noise_px, self._bias_px, self.slip_px)
        )

    def stay(self, duration_s, until=lambda: False, status=None):
        for _ in range(round(duration_s * FPS)):
            if until():
                return True
            self.t += 1 / FPS
            if self.t > self._blink_s + BLINK_S:
                self._blink_s = self.t + self._each_frame.uniform(0.5, 1.5) * BLINK_PERIOD_S
            noise_px = complex(*self._each_frame.normal(0, self._noise_px, 2))
            yield status or ("blink" if self.t > self._blink_s else self._gaze_px + self.slip_px + noise_px)
        return until()

    def turn_to(self, point_px, *, biased=True, delay_s=REACTION_S):
        yield from self.stay(delay_s)
        self._gaze_px = point_px + cmath.rect(self._bias_px * biased, self.random.uniform(0, math.tau))

    def dwell(self, point_px, delay_s=REACTION_S, *, biased=True):
        """Looks there until the screen answers."""
        yield from self.turn_to(point_px, biased=biased, delay_s=delay_s)
        yield from self.stay(0.4)  # by when the last key has gone dark
        before = self.scene()
        return (yield from self.stay(5, lambda: self.scene() != before))

    def choose(self, *words):
        """Each word starts a tile or a tab."""
        for word in words:
            tiles = [tile for tile in (*self.view.tiles, *self.view.tabs) if tile.text.split("\n")[0] == word]
            assert tiles, f"no '{word}' in {self.scene()}"
            # A double letter needs a look away, and a tab needs a jump.
            if tiles[0].box.distance(self._gaze_px) < (11 if tiles[0] in self.view.tabs else 1) * PX_PER_DEG:
                yield from self.turn_to(900 + 500j)
            assert (yield from self.dwell(tiles[0].box.middle)), f"'{word}' did not answer"

    def aim(self, target_px, find=None):
        """Dwells on the target, and on its picture in each lens. `find` searches the real screen for that."""
        if not (yield from self.dwell(target_px)):
            yield from self.stay(9, lambda: self.view.tabs[0].text == "click")
        while zoomed := self.view.zoomed:
            lens = self.view.sheet
            picture_px = find() if find else lens.middle + (target_px - zoomed.middle) * lens.width / zoomed.width
            if picture_px is None or lens.distance(picture_px) > 1:
                yield from self.choose(self.view.tabs[0].text)
            else:
                yield from self.dwell(picture_px, REACTION_S + SEARCH_S)

    def click(self, target_px, action=None, find=None):
        yield from self.choose(*(("menu", action) if action else ["click"]))
        yield from self.aim(target_px, find)

    def type(self, text):
        for key in text:
            words = [tile.text for tile in self.view.tiles]
            yield from self.choose(*([] if key in words else ["a-m" if key < "n" else "n-z"]), key)

    def follow_dots(self):
        """Waits for a dot, follows it until the tabs are back, and returns the notes that were shown."""
        notes = []
        assert (yield from self.stay(5, lambda: self.view.dot_px)), "no dot came"
        while not self.view.tabs:
            notes += [self.view.note] if self.view.note not in ("", *notes) else []
            if dot_px := self.view.dot_px:
                yield from self.turn_to(complex(*dot_px), biased=False)
                yield from self.stay(30, lambda dot_px=dot_px: self.view.dot_px != dot_px)
            else:
                yield from self.stay(1 / FPS)
        return notes

    def read(self, duration_s, left_px, right_px):
        """Fixations of about 250 ms, steps of about 2°, one in eight backward, and a pause for thought now and then."""
        end_s, x, y = self.t + duration_s, left_px, 60
        while self.t < end_s:
            self._gaze_px = complex(x, y) + cmath.rect(self._bias_px, (x + y) / 700 + self.t / 50)
            thinking = self.random.random() < 0.01
            yield from self.stay(self.random.uniform(1, 3) if thinking else self.random.lognormal(math.log(0.24), 0.35))
            x += self.random.gamma(6, 2 / 6) * PX_PER_DEG * (-0.6 if self.random.random() < 1 / 8 else 1)
            if x > right_px:
                x, y = left_px, 60 + (y - 30) % 960

    def look_as_people_did(self):
        """Plays the gaze of real people, who looked at pictures and videos."""
        files = sorted(TRACES.glob("*.csv"))
        assert len(files) == 11
        for row in (row for file in files for row in rows(file)):
            self.t += 1 / FPS
            lost = row["label"] == "blink" or not row["x"]
            yield "blink" if lost else complex(float(row["x"]) * self.size_px[0], float(row["y"]) * self.size_px[1])

    def scene(self):
        view = self.view
        return (
            [(tile.text, tile.lit) for tile in (*view.tabs, *view.tiles)],
            view.sheet,
            view.zoomed,
            view.dot_px,
            view.note,
        )
