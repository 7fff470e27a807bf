"""Where the eyes went for each target before calibration, which is what tells a sound calibration from a wrong one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..operators.geometry import Array
from ..operators.geometry.orientation import Orientation, find_orientation
from ..operators.messages import Gaze, Surface, Target

FEWEST_FOR_RARE_TURN = 5  # four corners that are listed one step late look just like a quarter turn


@dataclass(frozen=True)
class Looks:
    """Holds the median of each target's frames, a row for each. The points are offset, and somewhat out of scale."""

    surface: Surface
    targets_mm: Array
    points_mm: Array
    eyes_mm: Array  # (any, 2, 2) each eye's own point; NaN for one that was not seen
    heads_mm: Array
    heads_deg: Array

    def orientation(self, eye: int | None = None) -> Orientation:
        """Goes by one eye, or by both."""
        points_mm = self.points_mm if eye is None else self.eyes_mm[:, eye]
        points_mm = np.where(np.isnan(points_mm), self.points_mm, points_mm)
        rare = len(points_mm) >= FEWEST_FOR_RARE_TURN
        return find_orientation(self.targets_mm, points_mm, self.heads_deg[:, 2], rare=rare)


def looks_by_surface(uncalibrated: Sequence[object], targets: Sequence[Target | None]) -> list[Looks]:
    """Returns the looks on each surface that has several, with those beside the camera first."""
    seen: dict[Surface, dict[Target, list[Gaze]]] = defaultdict(lambda: defaultdict(list))
    for gaze, target in zip(uncalibrated, targets, strict=True):
        if target and isinstance(gaze, Gaze):
            seen[target.surface][target].append(gaze)
    found = [
        Looks(
            surface,
            np.array([(target.x, target.y) for target in looks]) * surface.size_mm,
            *map(np.array, zip(*map(_medians, looks.values()), strict=True)),
        )
        for surface, looks in seen.items()
        if len(looks) > 1
    ]
    return sorted(found, key=lambda looks: not looks.surface.beside_camera)


def _medians(gazes: list[Gaze]) -> tuple[Array, Array, Array, Array]:
    size_mm = gazes[0].surface.size_mm
    eyes = [[gaze.eye_points[eye] for gaze in gazes if gaze.eye_points[eye]] or [(np.nan, np.nan)] for eye in (0, 1)]
    return (
        np.median([gaze.raw_point for gaze in gazes], axis=0) * size_mm,
        np.array([np.median(np.array(points), axis=0) for points in eyes]) * size_mm,
        np.median([gaze.head_mm for gaze in gazes], axis=0),
        np.array(gazes[len(gazes) // 2].head_deg),
    )


def misfit(targets_mm: Array, points_mm: Array) -> float:
    """Returns the share of the targets' spread that is left when the points are turned, mirrored and scaled to fit."""
    targets_mm, points_mm = targets_mm - targets_mm.mean(0), points_mm - points_mm.mean(0)
    explained = np.linalg.norm(targets_mm.T @ points_mm, "nuc") ** 2 / (
        (targets_mm**2).sum() * (points_mm**2).sum() + 1e-9
    )
    return float(np.sqrt(max(1 - explained, 0)))
