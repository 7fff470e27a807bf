import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from ...pipeline import InputError, Missing, Operator
from ..geometry import Array, length, parallel, surface
from ..geometry.fitting import Looks, fit_looks
from ..messages import MONITOR, Gaze, Rays, Surface, Target
from .looks import choose_frames, surfaces_of, survey

UNCALIBRATED_NOISE = 1.5
# From simulated people: the radius that holds nine errors in ten, and the head turn that adds as much again.
# That turn grows with the sway that calibration saw.
ERROR_PER_NOISE, DOUBTFUL_TURN_DEG, TURN_PER_SWAY = 3.3, 3, 2.6
log = logging.getLogger("gazepipe")


@dataclass(frozen=True)
class Mapping:
    surface: Surface
    pose: Array  # as geometry/surface.py lays it out
    mirrored: bool
    noise: float  # how the calibration's errors compared with the spreads that came with the rays
    usual_head_deg: tuple[float, float, float] = (0, 0, 0)  # during calibration
    head_sway_deg: float = 10


class Mapper(Operator):
    """Meets the eyes' visual axes with flat surfaces. It learns each surface's pose, and each eye's kappa."""

    surface: Surface = MONITOR
    """`{size_mm, size_px}` to assume without a profile, with the camera above its middle."""
    method: Literal["pose", "parallel"] = "pose"
    """`parallel` is ASGaze's own: four corners, no kappa, and a camera within 15 degrees of parallel to the surface."""
    corner_tolerance_mm: PositiveFloat = 10
    """With `parallel`, a corner has been looked at long enough once its mean is this sure."""
    state: list[Mapping] | None = None

    def reset(self) -> None:
        self._planes = [_Plane(mapping) for mapping in self.state or [_assumed(self.surface)]]

    def fit(self, inputs: Sequence[Rays], targets: Sequence[Target]) -> None:
        self.state = []
        for screen in surfaces_of(targets) or [self.surface]:
            chosen = choose_frames(targets, screen)
            self.state.append(self._fit_one([inputs[index] for index in chosen], [targets[index] for index in chosen]))
        self.reset()

    def process(self, rays: Rays) -> Gaze | Missing:
        """The nearest surface that the gaze lands on, or else the one that it misses by least."""
        gazes = [gaze for plane in self._planes if (gaze := plane.meet(rays))]
        return min(gazes, key=_miss_then_distance) if gazes else Missing("looking_away")

    def shift(self, surface_name: str, by: tuple[float, float]) -> None:
        """Moves every later point on that surface by these fractions of it, to correct drift."""
        for mapping in self.state or ():
            if mapping.surface.name == surface_name:
                step_mm = np.multiply(by, mapping.surface.size_mm) * (-1 if mapping.mirrored else 1, 1)
                mapping.pose[[surface.SHIFT_X, surface.SHIFT_Y]] += step_mm

    def _fit_one(self, inputs: Sequence[Rays], targets: Sequence[Target]) -> Mapping:
        origins_mm, axes, camera_from_head, spreads_rad, open_eyes = (
            np.array([getattr(rays, name) for rays in inputs])
            for name in ("origins_mm", "axes", "camera_from_head", "spreads_rad", "open")
        )
        geometry = origins_mm, axes, camera_from_head
        looks, pose, pose_spreads, mirrored = survey(targets, *geometry, spreads_rad, open_eyes)
        if self.method == "parallel":
            pose = np.zeros_like(pose)
            points_mm = np.vecmat(looks.shares, surface.points_on_surface_mm(pose, *geometry))
            pose[[surface.SHIFT_X, surface.SHIFT_Y]] = self._parallel_offset_mm(points_mm, looks)
            return Mapping(targets[0].surface, pose, mirrored, UNCALIBRATED_NOISE)
        fit = fit_looks(lambda tries: surface.points_on_surface_mm(tries, *geometry), pose, pose_spreads, looks)
        turns = surface.surface_from_camera(fit.parameters) @ camera_from_head
        heads_deg = np.array([surface.head_angles_deg(turn) for turn in turns])
        usual_deg, sway_deg = tuple(heads_deg.mean(0).tolist()), float(length(heads_deg.std(0)))
        return Mapping(
            targets[0].surface, fit.parameters, mirrored, float(np.sqrt(np.mean(fit.noise**2))), usual_deg, sway_deg
        )

    def _parallel_offset_mm(self, points_mm: Array, looks: Looks) -> Array:
        corners_mm, owners = np.unique(looks.targets_mm, axis=0, return_inverse=True)
        if len(corners_mm) != 4 or any(len(set(column)) != 2 for column in corners_mm.T):
            raise InputError(
                "The parallel mapper takes just the four corners of a rectangle. Use method=pose for others."
            )
        seen_mm = []
        for index, corner_mm in enumerate(corners_mm):
            if (count := parallel.frames_needed(points_mm[owners == index], self.corner_tolerance_mm)) is None:
                log.warning("The corner at (%.0f, %.0f) mm was not looked at long enough to be sure of it.", *corner_mm)
            seen_mm.append(points_mm[owners == index][:count].mean(0))
        return parallel.rectangle_offset_mm(np.array(seen_mm), corners_mm)


class _Plane:
    """A mapping, with what can be worked out once."""

    def __init__(self, mapping: Mapping) -> None:
        self._mapping = mapping
        self._turn, self._kappa = surface.surface_from_camera(mapping.pose), surface.kappa_in_head(mapping.pose)

    def meet(self, rays: Rays) -> Gaze | None:
        mapping, turn = self._mapping, self._turn
        origins_mm = rays.origins_mm @ turn.T + mapping.pose[surface.SHIFT]
        directions = surface.visual_axes(rays.axes, rays.camera_from_head, self._kappa) @ turn.T
        shares = surface.eye_shares(rays.spreads_rad, np.array(rays.open))
        points = surface.hit_surface(origins_mm, directions) / mapping.surface.size_mm
        head_mm = (origins_mm[0] + origins_mm[1]) / 2
        head_deg = surface.head_angles_deg(turn @ rays.camera_from_head)
        doubt = math.hypot(
            1, math.dist(head_deg, mapping.usual_head_deg) / (DOUBTFUL_TURN_DEG + TURN_PER_SWAY * mapping.head_sway_deg)
        )
        error_mm = float(ERROR_PER_NOISE * doubt * mapping.noise * length(shares * rays.spreads_rad) * -head_mm[2])
        if mapping.mirrored:
            points[:, 0] = 1 - points[:, 0]
            head_mm[0] = mapping.surface.size_mm[0] - head_mm[0]
            head_deg = -head_deg[0], head_deg[1], -head_deg[2]
        x, y = (shares @ points).tolist()
        if not (shares @ directions[:, 2] > surface.GRAZING and error_mm > 0 and math.isfinite(x + y + error_mm)):
            return None
        eyes = [(point[0], point[1]) if seen else None for point, seen in zip(points.tolist(), rays.open, strict=True)]
        left, right = reversed(eyes) if mapping.mirrored else eyes
        return Gaze(mapping.surface, (x, y), (x, y), error_mm, (left, right), tuple(head_mm.tolist()), head_deg)


def _assumed(screen: Surface) -> Mapping:
    pose = surface.USUAL.copy()
    pose[surface.SHIFT] = screen.size_mm[0] / 2, -surface.CAMERA_ABOVE_MM, 0
    return Mapping(screen, pose, mirrored=False, noise=UNCALIBRATED_NOISE)


def _miss_then_distance(gaze: Gaze) -> tuple[float, float]:
    (x, y), (width_mm, height_mm), distance_mm = gaze.point, gaze.surface.size_mm, -gaze.head_mm[2]
    return math.hypot(max(-x, x - 1, 0) * width_mm, max(-y, y - 1, 0) * height_mm) / distance_mm, distance_mm
