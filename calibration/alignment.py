"""Finds from the eyes what a browser's log cannot say: its delay to the video, and the size of the screen."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..operators.geometry import Array
from ..operators.messages import Gaze, Target
from ..operators.sources.log_delay import MIN_FRAMES, delay_of, find_lag_s
from ..operators.sources.recording_format import has_timed_targets, read_description, read_showings
from ..operators.sources.recording_logs import targets_by_frame

MARGIN_S = 0.1  # of each look, in which the eyes may be on their way
log = logging.getLogger("gazepipe")


class Alignment(NamedTuple):
    targets: dict[int, Target]
    delay_s: float = 0  # to add to the log's times, to have them on the video's clock


def needs_eyes(folder: Path) -> bool:
    return has_timed_targets(folder) or not read_description(folder).size_known


def align(folder: Path, targets: dict[int, Target], times_s: Sequence[float], answers: Sequence[object]) -> Alignment:
    """Corrects a recording's `targets` by the gaze in each of its frames, which need not be calibrated."""
    description, delay_s = read_description(folder), 0.0
    points_mm = points_mm_of(answers)
    if has_timed_targets(folder):
        targets, lag_s = timed_targets(folder, np.array(times_s), points_mm)
        if description.delay_s is not None:
            delay_s = description.delay_s
        elif delay_s := delay_of(lag_s):
            log.warning(
                "In %s the eyes follow the log by %.2f s, so its `delay_s` is about %.2f.", folder, lag_s, delay_s
            )
    if not description.size_known and (mm_per_px := _mm_per_px(targets, points_mm)):
        width_mm, height_mm = (round(mm_per_px * side_px, 1) for side_px in description.surface.size_px)
        surface = replace(description.surface, size_mm=(width_mm, height_mm))
        targets = {
            n: replace(to, surface=surface) if to.surface.name == surface.name else to for n, to in targets.items()
        }
    return Alignment(targets, delay_s)


def points_mm_of(answers: Sequence[object]) -> Array:
    """Returns each frame's point before smoothing, or NaN."""
    return np.array(
        [
            np.multiply(each.raw_point, each.surface.size_mm) if isinstance(each, Gaze) else (np.nan,) * 2
            for each in answers
        ]
    )


def timed_targets(folder: Path, times_s: Array, points: Array) -> tuple[dict[int, Target], float]:
    """Gives the targets by row, as the eyes followed them, and the eyes' lag. `points` has NaN where there is none."""
    showings = read_showings(folder)
    lag_s = find_lag_s(showings, times_s, points, read_description(folder).delay_s or 0)
    return targets_by_frame(showings, times_s, lag_s, MARGIN_S), lag_s


def _mm_per_px(targets: Mapping[int, Target], points_mm: Array) -> float:
    """Gives how far the uncalibrated gaze moves for each pixel that the target does, or 0 if that is unknown."""
    frames = [
        frame for frame, to in targets.items() if to.surface.name == "main" and np.isfinite(points_mm[frame]).all()
    ]
    if len(frames) < MIN_FRAMES:
        return 0
    targets_px = np.array([np.multiply((targets[n].x, targets[n].y), targets[n].surface.size_px) for n in frames])
    targets_px, seen_mm = targets_px - targets_px.mean(0), points_mm[frames] - points_mm[frames].mean(0)
    products = abs(targets_px.T @ seen_mm)  # a camera on its side exchanges x and y
    return float(max(products.trace(), products[::-1].trace()) / ((targets_px**2).sum() or np.inf))
