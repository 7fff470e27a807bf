"""Finds how a camera is turned against a surface, from the way that the eyes move between targets."""

from typing import NamedTuple

import numpy as np

from . import Array

CLEAR_CORRELATION = 0.6


class Orientation(NamedTuple):
    quarters: int  # clockwise turns that bring points, as an upright camera would place them, onto the surface's axes
    mirrored: bool


def turned(points: Array, quarters: int) -> Array:
    """Returns the points turned clockwise about the origin."""
    for _ in range(quarters % 4):
        points = points[..., ::-1] * (-1, 1)
    return points


def correlations(targets: Array, points: Array) -> Array:
    """Returns the correlation of the targets' x and y, by row, with the points' x and y."""
    with np.errstate(invalid="ignore", divide="ignore"):  # eyes that never moved correlate with nothing
        return np.asarray(np.nan_to_num(np.corrcoef(targets.T, points.T)[:2, 2:]))


def find_orientation(targets: Array, points: Array, head_rolls_deg: Array, *, rare: bool = True) -> Orientation:
    """Takes the points and the head's roll as an upright camera would place them.

    Either the head is upright before the surface, or it lies on its side before an upright camera. With `rare`, it may
    also lie before a turned camera, if that is clear and needs no mirror: with one, it looks like x and y exchanged.
    """
    head = -round(float(np.angle(np.exp(1j * np.radians(head_rolls_deg)).sum(), deg=True)) / 90) % 4
    fits = [correlations(targets, turned(points, quarters)).diagonal().tolist() for quarters in range(4)]
    likely = [0, head] if head % 2 else [head]
    lying = [each for each in ((head + 1) % 4, (head + 3) % 4) if rare and min(fits[each]) > CLEAR_CORRELATION]
    quarters = max(likely + lying, key=lambda each: abs(fits[each][0]) + fits[each][1])
    ranks = turned(points, quarters)[:, 0].argsort().argsort()
    return Orientation(quarters, bool(np.cov(ranks, targets[:, 0])[0, 1] < 0))
