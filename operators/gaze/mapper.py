import logging
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from ...pipeline import InputError, Missing, Operator, Stamp
from ..geometry import Array, parallel, surface
from ..geometry.fitting import Fixations, Prior, fit_fixations
from ..messages import MONITOR, Gaze, Rays, Surface, Target
from .eye_choice import EyeChoice
from .fixations import choose_frames, initial_guess, places_of, surfaces_of
from .mapping import Mapping, Plane, geometry_of

UNCALIBRATED_NOISE = 1.5
log = logging.getLogger("gazepipe")


class Mapper(Operator):
    """Meets the eyes' visual axes with flat surfaces. It learns each surface's pose, and each eye's kappa."""

    surface: Surface = MONITOR
    """`{size_mm, size_px}` to assume without a profile, with the camera above its middle."""
    method: Literal["pose", "parallel"] = "pose"
    """`parallel` is ASGaze's own: four corners, no kappa, and a camera within 15 degrees of parallel to the surface."""
    eye: EyeChoice = "auto"
    """The person's eye that gives the point. `auto` takes both, but leaves out one that does not follow the other."""
    corner_tolerance_mm: PositiveFloat = 10
    """With `parallel`, a corner has been looked at long enough once its mean is this sure."""
    state: list[Mapping] | None = None

    def reset(self) -> None:
        self._planes = [Plane(mapping, self.eye) for mapping in self.state or [_assumed(self.surface, 0)]]
        self._upside_down = None if self.state else Plane(_assumed(self.surface, math.pi), self.eye)

    def fit(self, inputs: Sequence[Rays], targets: Sequence[Target]) -> None:
        self.state = []
        for screen in surfaces_of(targets) or [self.surface]:
            chosen = choose_frames(targets, screen)
            self.state.append(self._fit_one([inputs[index] for index in chosen], [targets[index] for index in chosen]))
        self.reset()

    def process(self, rays: Rays, stamp: Stamp) -> Gaze | Missing:
        """Returns the gaze on the nearest surface that it lands on, or else on the one that it is closest to."""
        if self._upside_down and rays.camera_from_head[1, 1] < -math.sqrt(0.5):  # it is the camera, and not the person
            return self._upside_down.meet(rays, stamp.t)
        answers = [plane.meet(rays, stamp.t) for plane in self._planes]
        gazes = [answer for answer in answers if isinstance(answer, Gaze)]
        return min(gazes, key=_miss_then_distance) if gazes else answers[0]

    def shift(self, surface_name: str, by: tuple[float, float]) -> None:
        """Moves every later point on that surface by these fractions of it, to correct drift."""
        for mapping in self.state or ():
            if mapping.surface.name == surface_name:
                step_mm = np.multiply(by, mapping.surface.size_mm) * (-1 if mapping.mirrored else 1, 1)
                mapping.pose[[surface.SHIFT_X, surface.SHIFT_Y]] += step_mm

    def _fit_one(self, inputs: Sequence[Rays], targets: Sequence[Target]) -> Mapping:
        geometry = geometry_of(inputs)
        sigmas_rad, open_eyes = np.array([rays.sigmas_rad for rays in inputs]), np.array([rays.open for rays in inputs])
        fixations, pose, pose_sigmas, mirrored = initial_guess(targets, *geometry, sigmas_rad, open_eyes)
        if self.method == "parallel":
            pose = np.where(np.arange(len(pose)) == surface.ROLL, pose, 0)
            points_mm = np.vecmat(fixations.shares, surface.points_on_surface_mm(pose, *geometry))
            pose[[surface.SHIFT_X, surface.SHIFT_Y]] = self._parallel_offset_mm(points_mm, fixations)
            return Mapping(targets[0].surface, pose, mirrored, UNCALIBRATED_NOISE)
        fit = fit_fixations(
            lambda tries: surface.points_on_surface_mm(tries, *geometry), Prior(pose, pose_sigmas), fixations
        )
        mapping = Mapping(targets[0].surface, fit.parameters, mirrored, fit.noise)
        return mapping.with_statistics(inputs, fixations, places_of(targets))

    def _parallel_offset_mm(self, points_mm: Array, fixations: Fixations) -> Array:
        corners_mm, owners = np.unique(fixations.targets_mm, axis=0, return_inverse=True)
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


def _assumed(screen: Surface, roll: float) -> Mapping:
    pose = surface.PRIOR_MEAN.copy()
    pose[surface.ROLL] = roll
    pose[surface.SHIFT] = screen.size_mm[0] / 2, -surface.CAMERA_ABOVE_MM, 0
    return Mapping(screen, pose, mirrored=False, noise=UNCALIBRATED_NOISE)


def _miss_then_distance(gaze: Gaze) -> tuple[float, float]:
    return gaze.miss_mm / -gaze.head_mm[2], -gaze.head_mm[2]
