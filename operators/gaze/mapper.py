import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...pipeline import Missing, Operator
from ..geometry import Array, length, surface
from ..geometry.fitting import fit_looks
from ..messages import Gaze, Rays, Surface, Target
from .looks import choose_frames, survey

MONITOR = Surface((531, 299), (1920, 1080))
CAMERA_ABOVE_MM = 12
UNCALIBRATED_NOISE = 4.0
ERROR_PER_NOISE = 3.0


@dataclass(frozen=True)
class Mapping:
    surface: Surface
    pose: Array  # as geometry/surface.py lays it out
    mirrored: bool
    noise: float  # how the calibration's errors compared with the spreads that the network gave


class Mapper(Operator):
    """Meets the eyes' visual axes with a flat surface. It learns the surface's pose, and each eye's kappa."""

    surface: Surface = MONITOR
    """`{size_mm, size_px}` to assume without a profile, with the camera above its middle."""
    state: Mapping | None = None

    def reset(self) -> None:
        self._mapping = self.state or _assumed(self.surface)
        self._turn = surface.surface_from_camera(self._mapping.pose)
        self._kappa = surface.kappa_in_head(self._mapping.pose)

    def fit(self, inputs: Sequence[Rays], targets: Sequence[Target]) -> None:
        chosen = choose_frames(targets)
        origins_mm, axes, camera_from_head, spreads_rad, open_eyes = (
            np.array([getattr(inputs[index], name) for index in chosen])
            for name in ("origins_mm", "axes", "camera_from_head", "spreads_rad", "open")
        )
        geometry = origins_mm, axes, camera_from_head
        looks, pose, mirrored = survey([targets[index] for index in chosen], *geometry, spreads_rad, open_eyes)
        fit = fit_looks(lambda tries: surface.points_on_surface_mm(tries, *geometry), pose, surface.SPREADS, looks)
        self.state = Mapping(targets[0].surface, fit.parameters, mirrored, float(np.sqrt(np.mean(fit.noise**2))))
        self.reset()

    def process(self, rays: Rays) -> Gaze | Missing:
        mapping, turn = self._mapping, self._turn
        origins_mm = rays.origins_mm @ turn.T + mapping.pose[surface.SHIFT]
        directions = surface.visual_axes(rays.axes, rays.camera_from_head, self._kappa) @ turn.T
        shares = surface.eye_shares(rays.spreads_rad, np.array(rays.open))
        if not shares @ directions[:, 2] > surface.GRAZING:
            return Missing("looking_away")
        points = surface.hit_surface(origins_mm, directions) / mapping.surface.size_mm
        head_mm = (origins_mm[0] + origins_mm[1]) / 2
        head_deg = _head_angles_deg(turn @ rays.camera_from_head)
        error_mm = ERROR_PER_NOISE * mapping.noise * float(length(shares * rays.spreads_rad)) * abs(head_mm[2])
        if mapping.mirrored:
            points[:, 0] = 1 - points[:, 0]
            head_mm[0] = mapping.surface.size_mm[0] - head_mm[0]
            head_deg = -head_deg[0], head_deg[1], -head_deg[2]
        x, y = (shares @ points).tolist()
        if not math.isfinite(x + y + error_mm):
            return Missing("looking_away")
        eyes = [(point[0], point[1]) if seen else None for point, seen in zip(points.tolist(), rays.open, strict=True)]
        left, right = reversed(eyes) if mapping.mirrored else eyes
        return Gaze(mapping.surface, (x, y), (x, y), float(error_mm), (left, right), tuple(head_mm.tolist()), head_deg)


def _assumed(screen: Surface) -> Mapping:
    pose = surface.USUAL.copy()
    pose[surface.SHIFT] = screen.size_mm[0] / 2, -CAMERA_ABOVE_MM, 0
    return Mapping(screen, pose, mirrored=False, noise=UNCALIBRATED_NOISE)


def _head_angles_deg(surface_from_head: Array) -> tuple[float, float, float]:
    (_, _, back_x), (left_y, down_y, back_y), (_, _, back_z) = surface_from_head.tolist()
    angles = math.atan2(-back_x, -back_z), math.atan2(back_y, math.hypot(back_x, back_z)), math.atan2(-left_y, down_y)
    return math.degrees(angles[0]), math.degrees(angles[1]), math.degrees(angles[2])
