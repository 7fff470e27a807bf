"""What calibration learns of one surface, and how that turns the eyes' rays into a point with its expected error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Annotated

import numpy as np

from ...pipeline import Missing
from ...pipeline.codec import formerly
from ..geometry import Array, length, surface
from ..geometry.fitting import Fixations
from ..geometry.readout import Readout
from ..geometry.uncertainty import Displacement, HeadRange, disagreement_error_mm
from ..messages import Gaze, Rays, Surface
from .eye_choice import EyeChoice, chosen_eyes, with_eyes

LOOKING_AWAY = Missing("looking_away")
LEAST_GAP = 2.4  # what the noise alone parts the eyes by, however well a short calibration was fitted
# From simulated people: the radius that holds nine errors in ten, and the head turn that adds as much again.
# That turn grows with the sway that calibration saw.
ERROR_PER_NOISE, MIN_TURN_SCALE_DEG, TURN_PER_SWAY = 3.2, 3, 2.6
# The fewest places that cost nothing, and the parameters for each axis that places must fix.
NOMINAL_PLACES, FITTED = 9, 10


@dataclass(frozen=True)
class Mapping:
    surface: Surface
    pose: Array  # as geometry/surface.py lays it out
    mirrored: bool
    noise: float  # how the calibration's errors compared with the sigmas that came with the rays
    mean_head_deg: Annotated[tuple[float, float, float], formerly("usual_head_deg")] = (0, 0, 0)  # during calibration
    head_sway_deg: float = 10
    head_range: HeadRange | None = None
    median_gap: float = 3  # between the eyes' points, in the noise of their blend
    looseness: float = 1  # how much more a fit to few places errs between them
    readout: Readout | None = None  # of the point as measured from the camera, so that drift correction moves it too

    def with_statistics(self, inputs: Sequence[Rays], fixations: Fixations, places: Array) -> "Mapping":
        """Adds what the frames of calibration say of the head, of the gap between the eyes, and of how they look."""
        origins_mm, axes, camera_from_head = geometry_of(inputs)
        turn, camera_mm = surface.surface_from_camera(self.pose), self.pose[surface.SHIFT][:2]
        heads_deg = np.array([surface.head_angles_deg(each) for each in turn @ camera_from_head])
        points_mm = surface.points_on_surface_mm(self.pose, origins_mm, axes, camera_from_head)
        both_open = np.array([all(rays.open) for rays in inputs])
        gaps = (length(points_mm[:, 0] - points_mm[:, 1]) / (self.noise * fixations.sigmas_mm))[both_open]
        usable = (
            fixations.settled & (fixations.target_sigmas_mm == 0) & [rays.appearance is not None for rays in inputs]
        )
        readout = Readout.fit(
            np.array([rays.appearance for rays in compress(inputs, usable)]),
            fixations.targets_mm[usable] - camera_mm,
            np.vecmat(fixations.shares, points_mm)[usable] - camera_mm,
            places[usable],
        )
        return replace(
            self,
            mean_head_deg=tuple(heads_deg.mean(0).tolist()),
            head_sway_deg=float(length(heads_deg.std(0))),
            head_range=HeadRange.of(origins_mm.mean(1) @ turn.T),
            median_gap=max(float(np.median(gaps)), LEAST_GAP) if len(gaps) else self.median_gap,
            readout=readout,
            looseness=math.sqrt(max(1, (1 + FITTED / (places.max() + 1)) / (1 + FITTED / NOMINAL_PLACES))),
        )


def geometry_of(inputs: Sequence[Rays]) -> tuple[Array, Array, Array]:
    """Stacks the frames' origins, axes and rotations of the head."""
    origins_mm, axes, turns = zip(
        *((rays.origins_mm, rays.axes, rays.camera_from_head) for rays in inputs), strict=True
    )
    return np.array(origins_mm), np.array(axes), np.array(turns)


class Plane:
    """Meets rays with one calibrated surface."""

    def __init__(self, mapping: Mapping, eye: EyeChoice) -> None:
        self._mapping, self._eyes = mapping, chosen_eyes(eye, mirrored=mapping.mirrored)
        self._displacement = Displacement(mapping.head_range) if mapping.head_range else None
        self._turn, self._kappa = surface.surface_from_camera(mapping.pose), surface.kappa_in_head(mapping.pose)

    def meet(self, rays: Rays, t: float) -> Gaze | Missing:
        mapping, turn, rays = self._mapping, self._turn, with_eyes(rays, self._eyes)
        if not any(rays.open):
            return Missing("blink")
        origins_mm = rays.origins_mm @ turn.T + mapping.pose[surface.SHIFT]
        directions = surface.visual_axes(rays.axes, rays.camera_from_head, self._kappa) @ turn.T
        shares = surface.eye_shares(rays.sigmas_rad, np.array(rays.open))
        points_mm = surface.hit_surface(origins_mm, directions)
        head_mm = (origins_mm[0] + origins_mm[1]) / 2
        head_deg = surface.head_angles_deg(turn @ rays.camera_from_head)
        turned_deg = math.dist(head_deg, mapping.mean_head_deg)
        if not (sigma_mm := float(mapping.noise * length(shares * rays.sigmas_rad) * -head_mm[2])) > 0:
            return LOOKING_AWAY
        point_mm = shares @ points_mm
        correction_mm, share = self._correction_mm(rays, point_mm, head_mm, turned_deg)
        turn_ratio = turned_deg / (MIN_TURN_SCALE_DEG + TURN_PER_SWAY * mapping.head_sway_deg)
        # Two opinions that err half alike are surer than one. Where they part, the truth may lie at either.
        growth = math.hypot(1, turn_ratio) * math.sqrt(1 - share / 2)
        growth, camera_error_mm = self._displaced(point_mm, head_mm, t, growth)
        gap_mm = math.dist(*points_mm.tolist()) if all(rays.open) else 0
        stray_mm = disagreement_error_mm(gap_mm, mapping.median_gap * sigma_mm, max(shares.tolist()))
        noise_mm = ERROR_PER_NOISE * sigma_mm * mapping.looseness
        error_mm = math.hypot(noise_mm * growth, camera_error_mm, stray_mm, *correction_mm.tolist())
        points = (points_mm + correction_mm) / mapping.surface.size_mm
        if mapping.mirrored:
            points[:, 0] = 1 - points[:, 0]
            head_mm[0] = mapping.surface.size_mm[0] - head_mm[0]
            head_deg = -head_deg[0], head_deg[1], -head_deg[2]
        x, y = (shares @ points).tolist()
        if not (shares @ directions[:, 2] > surface.GRAZING and math.isfinite(x + y + error_mm)):
            return LOOKING_AWAY
        eyes = [(point[0], point[1]) if seen else None for point, seen in zip(points.tolist(), rays.open, strict=True)]
        left, right = reversed(eyes) if mapping.mirrored else eyes
        return Gaze(
            mapping.surface, (x, y), (x, y), error_mm, (left, right), tuple(head_mm.tolist()), head_deg, noise_mm
        )

    def _correction_mm(self, rays: Rays, point_mm: Array, head_mm: Array, turned_deg: float) -> tuple[Array, float]:
        """Returns the step toward the readout's point, and that point's share."""
        mapping, camera_mm = self._mapping, self._mapping.pose[surface.SHIFT]
        if not (mapping.readout and mapping.head_range) or rays.appearance is None:
            return np.zeros(2), 0
        # The sway that calibration saw is in the readout's own error already.
        turned_mm = math.radians(max(turned_deg - mapping.head_sway_deg, 0)) * head_mm[2]
        moved_mm = math.dist((head_mm - camera_mm).tolist()[:2], mapping.head_range.mean_mm[:2])
        opinion_mm, share = mapping.readout.opinion(rays.appearance, math.hypot(turned_mm, moved_mm))
        return share * (opinion_mm + camera_mm[:2] - point_mm), share

    def _displaced(self, point_mm: Array, head_mm: Array, t: float, growth: float) -> tuple[float, float]:
        if self._displacement is None:
            return growth, 0
        camera_mm = self._mapping.pose[surface.SHIFT]
        return self._displacement.update(head_mm - camera_mm, float(length(point_mm - camera_mm[:2])), t, growth)
