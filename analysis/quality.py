"""Accuracy, precision and data loss, as methods sections give them. docs/analysis.md defines each."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Self

import numpy as np

from ..calibration.alignment import timed_targets
from ..operators.geometry import Array
from ..operators.messages import Target
from ..operators.sources.recording_format import (
    TARGETS_FILE,
    has_timed_targets,
    is_recording,
    read_description,
    read_targets,
)
from ..pipeline import InputError
from .origin import check_origin
from .saved import SavedGaze

BCEA_SHARE = 0.68
PAUSE_S = 1  # a target that returns after longer is shown anew. A log may leave out less, as for a blink.


@dataclass(frozen=True)
class Measures:
    """Each measure is None where there are too few points."""

    accuracy: float | None = None
    rms_s2s: float | None = None
    std: float | None = None
    bcea: float | None = None  # in the unit squared

    @classmethod
    def mean_of(cls, many: list[Self]) -> Self:
        columns = (
            [value for each in many if (value := getattr(each, field.name)) is not None] for field in fields(cls)
        )
        return cls(*(fmean(column) if column else None for column in columns))


@dataclass(frozen=True)
class Look:
    """A look is one showing of a target."""

    x: float
    y: float
    frames: int
    lost: int
    duration_s: float
    lost_s: float
    mm: Measures
    deg: Measures


@dataclass(frozen=True)
class Quality:
    """Quality is measured look by look. `mm` and `deg` are the means over the looks."""

    mm: Measures
    deg: Measures
    data_loss_percent: float
    rate_hz: float
    distance_mm: float
    smoothed: bool
    looks: list[Look]

    @classmethod
    def of(
        cls,
        gaze: SavedGaze,
        recording: str | os.PathLike[str],
        *,
        smoothed: bool = False,
        distance_mm: float | None = None,
    ) -> Self:
        """Angles are seen from where the eyes were or, given `distance_mm`, from in front of the surface's centre."""
        targets = targets_seen_in(gaze, folder := Path(recording))
        check_origin(gaze, folder, targets)
        return cls.at(gaze, targets, smoothed=smoothed, distance_mm=distance_mm)

    @classmethod
    def at(
        cls, gaze: SavedGaze, targets: dict[int, Target], *, smoothed: bool = False, distance_mm: float | None = None
    ) -> Self:
        """Measures gaze against targets that are known to be its own, by frame."""
        if max(targets) > gaze["frame"][-1] + 1 / max(gaze.period_s, 0.001):  # a live run may drop its last frames
            raise InputError(
                f"{TARGETS_FILE} names frame {max(targets)}, but the gaze ends at {gaze['frame'][-1]:.0f}. "
                "Give the gaze of this recording, whole."
            )
        on = {name: gaze.on(name) for name in {target.surface.name for target in targets.values()}}
        looks, distances_mm = [], []
        for target, frames in _looks(targets, gaze.rate_hz):
            rows = np.searchsorted(gaze["frame"], frames).clip(max=len(gaze) - 1)
            rows = rows[(gaze["frame"][rows] == frames) & on[target.surface.name][rows]]
            mm, deg = _measure(gaze, rows, target, smoothed, distance_mm) if len(rows) else (Measures(), Measures())
            duration_s = float(_durations_s(gaze, frames, targets).sum())
            lost_s = round(duration_s - float(gaze.durations_s[rows].sum()), 9)
            looks.append(Look(target.x, target.y, len(frames), len(frames) - len(rows), duration_s, lost_s, mm, deg))
            distances_mm += gaze["distance_mm"][rows].tolist()
        if not distances_mm:
            raise InputError("No frame with a target has a gaze point, so there is nothing to measure.")
        return cls(
            Measures.mean_of([look.mm for look in looks]),
            Measures.mean_of([look.deg for look in looks]),
            round(100 * sum(look.lost_s for look in looks) / (sum(look.duration_s for look in looks) or 1), 6),
            gaze.rate_hz,
            distance_mm or fmean(distances_mm),
            smoothed,
            looks,
        )


def targets_of(recording: Path) -> dict[int, Target]:
    if not is_recording(recording):
        raise InputError(f"{recording} is not a recording. Give a folder with recording.yaml and {TARGETS_FILE}.")
    if not (targets := read_targets(recording)):
        raise InputError(f"{recording / TARGETS_FILE} has no rows. Add one for each frame with a known point.")
    return targets


def targets_seen_in(gaze: SavedGaze, folder: Path) -> dict[int, Target]:
    """Takes from the gaze what the recording leaves open: the lag of its log, and the size of its surface."""
    targets = targets_of(folder)
    if has_timed_targets(folder):
        by_row = timed_targets(folder, gaze["t"], np.c_[gaze["x_raw"], gaze["y_raw"]])[0]
        targets = {int(gaze["frame"][row]): target for row, target in by_row.items()} or targets
    if not read_description(folder).size_known:
        targets = {n: replace(to, surface=gaze.surfaces.get(to.surface.name, to.surface)) for n, to in targets.items()}
    return targets


def _looks(targets: dict[int, Target], rate_hz: float) -> Iterator[tuple[Target, Array]]:
    """Gives each showing of a target, with its frames."""
    for target, group in groupby(sorted(targets), targets.__getitem__):
        frames = np.array(list(group))
        for part in np.split(frames, np.flatnonzero(np.diff(frames) > max(1, PAUSE_S * rate_hz)) + 1):
            yield target, part


def _durations_s(gaze: SavedGaze, frames: Array, targets: dict[int, Target]) -> Array:
    """Gives each frame's time, also where it has no row. A gap counts if there is a target on both sides of it."""
    numbers = np.append(gaze["frame"], max(frames[-1], gaze["frame"][-1]) + 1)
    times_s = np.append(gaze["t"], gaze["t"][-1] + (numbers[-1] - numbers[-2]) * gaze.durations_s[-1])
    steps_s = np.interp(frames + 1, numbers, times_s) - np.interp(frames, numbers, times_s)
    covered_s = gaze.durations_s[(np.searchsorted(gaze["frame"], frames, "right") - 1).clip(min=0)]
    followed: Array = np.array([frame + 1 in targets for frame in frames]) & (frames >= numbers[0])
    return np.asarray(np.where(followed, steps_s, covered_s))


def _measure(
    gaze: SavedGaze, rows: Array, target: Target, smoothed: bool, distance_mm: float | None
) -> tuple[Measures, Measures]:
    size_mm = np.array(target.surface.size_mm)
    points_mm = np.column_stack([gaze[name if smoothed else f"{name}_raw"][rows] for name in "xy"]) * size_mm
    target_mm = size_mm * (target.x, target.y)
    adjacent = (np.diff(rows) == 1) & gaze.adjoining[rows[:-1]]
    # From one place for the whole look, or a moving head would count as imprecision.
    *eyes_mm, away_mm = (gaze[name][rows].mean(dtype=float) for name in ("head_x_mm", "head_y_mm", "distance_mm"))
    rays = np.insert(
        np.vstack([target_mm, points_mm]) - (size_mm / 2 if distance_mm else eyes_mm), 2, distance_mm or away_mm, 1
    )
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    mean_ray = rays[1:].mean(0)
    offset_deg = math.degrees(math.atan2(np.linalg.norm(np.cross(mean_ray, rays[0])), mean_ray @ rays[0]))
    fick_deg = np.degrees(np.column_stack([np.arctan2(rays[1:, 0], rays[1:, 2]), np.arcsin(rays[1:, 1])]))
    return (
        Measures(math.dist(points_mm.mean(0), target_mm), *_precision(points_mm, adjacent)),
        Measures(offset_deg, *_precision(fick_deg, adjacent)),
    )


def _precision(points: Array, adjacent: Array) -> tuple[float | None, float | None, float | None]:
    steps = np.diff(points, axis=0)[adjacent]
    rms_s2s = math.sqrt((steps**2).sum(1).mean()) if len(steps) else None
    std = math.sqrt(points.var(0).sum()) if len(points) > 1 else None
    if len(points) < 3:
        return rms_s2s, std, None
    return rms_s2s, std, -2 * math.pi * math.log(1 - BCEA_SHARE) * math.sqrt(max(0, np.linalg.det(np.cov(points.T))))
