"""Spreads the search for a face over frames, so that a frame without one stays cheap."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry import Array
from .eyes_only import first_squares
from .square import Square

SMALLEST_TILE_PX, MAX_LEVELS = 320, 3  # a smaller tile would find only faces whose eyes cannot be read
TILE_STEP = 0.75  # of a tile, so that a face too small for the next larger tiles is whole in one of these
# How often a view is due in a picture that does not change.
NEAR_HZ, LEVELS_HZ, EYES_ONLY_HZ, TURNED_SHARE = 6, (4, 1, 0.5, 0.5), 0.2, 0.12
CHANGE_S, CHANGE_LEVELS = 2, 10  # a change of so many grey levels counts as so long a wait
CELLS, SAMPLES_A_CELL = 48, 4  # along each side of the picture, and of a cell
# The runs of a network that each frame earns, or each second of a slow camera; and how many can be saved up.
RUNS_A_FRAME, RUNS_HZ, BURST_RUNS = 0.8, 20, 32


class View(NamedTuple):
    square: Square
    rate_hz: float
    is_guess: bool = False  # of the face's own square, for the mesh to try without the detector


class Search:
    """A search gives the views that are most overdue, as far as a token bucket allows runs of a network.

    The views are the places where a face was, the whole picture, ever smaller tiles, and all that at each quarter turn.
    """

    def __init__(self, size_px: tuple[int, int], known: Square | None, effort: int = 1) -> None:
        """Takes the face's square in calibration, if there was one. `effort` multiplies the burst."""
        quarters = known.quarter_turns if known else 0
        tiles = [View(tile.turned(quarters), rate_hz) for tile, rate_hz in _tiles(size_px)]
        guesses = [View(square, EYES_ONLY_HZ, is_guess=True) for square in first_squares(size_px)]
        turned = [View(tile.turned(more), TURNED_SHARE * rate_hz) for tile, rate_hz, _ in tiles for more in (2, 1, 3)]
        self._fixed = [tiles[0], *(_near(known) if known else ()), *tiles[1:], *guesses, *turned]
        self._size_px, self._burst = size_px, BURST_RUNS * effort
        self._tokens, self._t = float(self._burst), math.inf
        self._cells = np.zeros((CELLS, CELLS), "i2")
        self.restart(None)

    def restart(self, last: Square | None) -> None:
        """Makes every view due, with those around the face's last square first."""
        self._views = [*(_near(last) if last else ()), *self._fixed]
        self._overdue = np.linspace(1.5, 1, len(self._views))
        self._rates_hz = np.array([view.rate_hz for view in self._views])
        self._covers = np.array([self._cover(view.square) for view in self._views])

    def rest(self) -> None:
        self._overdue[:] = 0

    def spend(self, runs: int) -> None:
        self._tokens -= runs

    def due(self, image: Array, t: float, pace: float) -> Iterator[View]:
        """Gives the views to try in this frame. `pace` scales how soon one is due where nothing has changed."""
        first, waited_s, self._t = self._t == math.inf, max(t - self._t, 0), t
        self._tokens = min(self._tokens + max(RUNS_HZ * waited_s, RUNS_A_FRAME), self._burst)
        changed = self._covers[:, self._changed_cells(image).ravel()].any(1)
        if not first:
            self._overdue += self._rates_hz * (pace * waited_s + CHANGE_S * changed)
        for index in np.argsort(-self._overdue, kind="stable").tolist():
            if self._tokens < 1 or self._overdue[index] < 1:
                return
            self._overdue[index] = 0
            yield self._views[index]

    def _changed_cells(self, image: Array) -> Array:
        samples = cv2.resize(image, (CELLS * SAMPLES_A_CELL,) * 2, interpolation=cv2.INTER_NEAREST)
        cells = cv2.resize(cv2.cvtColor(samples, cv2.COLOR_BGR2GRAY), (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        changed = abs(self._cells - cells) > CHANGE_LEVELS
        self._cells[changed] = cells[changed]  # the others keep their level, so that a slow change adds up
        return changed

    def _cover(self, square: Square) -> Array:
        """Returns whether each cell lies in the square."""
        middles, reach_px = (np.arange(CELLS) + 0.5) / CELLS, abs(square.side_px) / 2
        columns = abs(middles * self._size_px[0] - square.centre_px.real) < reach_px
        rows = abs(middles * self._size_px[1] - square.centre_px.imag) < reach_px
        return np.outer(rows, columns).ravel()


def _near(face: Square) -> list[View]:
    return [View(face.surroundings, NEAR_HZ), View(face, NEAR_HZ / 2, is_guess=True)]


def _tiles(size_px: tuple[int, int]) -> Iterator[tuple[Square, float]]:
    """Gives the whole picture, and then each level's tiles from the middle outward, with their rates."""
    middle_px = complex(*size_px) / 2
    yield Square(middle_px, max(size_px)), LEVELS_HZ[0]
    for level in range(MAX_LEVELS):
        side_px = min(size_px) / 2**level
        if side_px == max(size_px) or (level and side_px < SMALLEST_TILE_PX):
            continue
        xs_px, ys_px = (_offsets_px(length_px, side_px) for length_px in size_px)
        for offset_px in sorted((complex(x, y) for x in xs_px for y in ys_px), key=abs):
            yield Square(middle_px + offset_px, side_px), LEVELS_HZ[level + 1]


def _offsets_px(length_px: int, side_px: float) -> list[float]:
    """Returns where tiles lie along one side, from its middle. One is always in the middle."""
    reach_px = (length_px - side_px) / 2
    return np.linspace(-reach_px, reach_px, 2 * math.ceil(reach_px / (TILE_STEP * side_px)) + 1).tolist()  # type: ignore[no-any-return]
