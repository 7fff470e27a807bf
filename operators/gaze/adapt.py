import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...models.tricam import ADJUSTMENTS, CAMERAS, LOOK_ERROR_MM, from_top_centre_mm
from ...pipeline import InputError, Missing, Operator, Stamp
from ..geometry import Array, surface
from ..geometry.camera import Lens
from ..geometry.fitting import PRIOR_NOISE, Prior, fit_fixations
from ..geometry.head import Head, eyeballs_mm
from ..geometry.normalisation import angles_of
from ..geometry.rig import Observations
from ..geometry.uncertainty import Displacement, HeadRange
from ..messages import MONITOR, Estimate, Gaze, Surface, Target
from .cameras import Cameras, calibrate_cameras, lens_for, plausible_lenses
from .fixations import choose_frames, fixations_at
from .rig_monitor import RigMonitor

# After the network's own adjustments come a shift and a linear map, which suit any weights.
SHIFT = slice(ADJUSTMENTS, ADJUSTMENTS + 2)
PRIOR_SIGMAS = np.r_[np.ones(ADJUSTMENTS), 20, 20, 0.05, 0.02, 0.02, 0.05]
CENTRE_FIRST = sorted(CAMERAS)
ERROR_PER_NOISE, UNCALIBRATED_ERROR_MM = 4, 110


@dataclass(frozen=True)
class Adaptation:
    surface: Surface
    amounts: Array
    error_mm: float  # with three cameras
    cameras: Cameras | None
    head_range: HeadRange | None = None


class Adapt(Operator):
    """Bends the Tri-Cam network's point to one person and one rig, by a robust ridge regression."""

    surface: Surface = MONITOR
    """`{size_mm, size_px}` to assume without a profile."""
    state: Adaptation | None = None

    def reset(self) -> None:
        self._adaptation = self.state or Adaptation(self.surface, 0 * PRIOR_SIGMAS, UNCALIBRATED_ERROR_MM, None)
        self._monitor = RigMonitor(self._adaptation.cameras)
        self._displacement = self._adaptation.head_range and Displacement(self._adaptation.head_range)

    def process(self, estimate: Estimate, stamp: Stamp) -> Gaze | Missing:
        adaptation, (width_mm, height_mm) = self._adaptation, self._adaptation.surface.size_mm
        lenses = self._monitor.lenses(CENTRE_FIRST, estimate.heads)
        if lenses.keys().isdisjoint(estimate.heads):
            return Missing("no_face")
        seen = _observations(lenses, estimate.heads)
        rig, eyes_mm, trusted = self._monitor.check(seen)
        if not trusted.any():
            return Missing("no_face")
        bend_mm = design_mm(estimate.point_mm, estimate.adjustments_mm) @ adaptation.amounts
        x_mm, y_mm = (estimate.point_mm + bend_mm).tolist()
        point = 0.5 + x_mm / width_mm, y_mm / height_mm
        # The network gives no head. This one takes the first camera to look straight out from above the middle.
        head_mm = eyes_mm.mean(0) * surface.FACING + (width_mm / 2, -surface.CAMERA_ABOVE_MM, 0)
        head_deg = surface.head_angles_deg(surface.FACING[:, None] * rig.rig_from_head(seen)[trusted.argmax()])
        error_mm = noise_mm = adaptation.error_mm * math.sqrt(len(CAMERAS) / trusted.sum())
        if self._displacement:
            place_mm = eyes_mm.mean(0) * surface.FACING
            growth, camera_error_mm = self._displacement.update(place_mm, math.hypot(x_mm, y_mm), stamp.t)
            error_mm = math.hypot(growth * error_mm, camera_error_mm)
        yaw_deg, pitch_deg = map(math.degrees, angles_of(((width_mm / 2 + x_mm, y_mm, 0) - head_mm) * surface.FACING))
        return Gaze(
            adaptation.surface,
            point,
            point,
            error_mm,
            (None, None),
            tuple(head_mm.tolist()),
            head_deg,
            noise_mm,
            angles_deg=(yaw_deg, pitch_deg),
        )

    def fit(self, inputs: Sequence[Estimate], targets: Sequence[Target]) -> None:
        chosen = choose_frames(targets)
        inputs, targets = [inputs[index] for index in chosen], [targets[index] for index in chosen]
        lenses = plausible_lenses(CENTRE_FIRST, [estimate.heads for estimate in inputs])
        seen = Observations.stack([_observations(lenses, each.heads) for each in inputs])
        cameras = calibrate_cameras(CAMERAS, lenses, seen)
        _check_sides(cameras)
        points_mm, adjustments_mm = (
            np.array([getattr(each, name) for each in inputs]) for name in ("point_mm", "adjustments_mm")
        )
        amounts, noise_mm = fit_amounts(points_mm, adjustments_mm, targets)
        head_range = HeadRange.of(cameras.rig.triangulate(seen)[0].mean(1) * surface.FACING)
        self.state = Adaptation(targets[0].surface, amounts, ERROR_PER_NOISE * noise_mm, cameras, head_range)
        self.reset()

    def shift(self, surface_name: str, by: tuple[float, float]) -> None:
        """Moves every later point by these fractions of the surface, to correct drift."""
        if self.state and self.state.surface.name == surface_name:
            self.state.amounts[SHIFT] += np.multiply(by, self.state.surface.size_mm)


def design_mm(points_mm: Array, adjustments_mm: Array) -> Array:
    """Returns the design matrix: what one unit of each amount moves the point by."""
    x_mm, y_mm = points_mm[..., None, :1], points_mm[..., None, 1:]
    both = np.broadcast_to(np.eye(2), (*points_mm.shape, 2))
    return np.concatenate([adjustments_mm, both, both * x_mm, both * y_mm], axis=-1)


def fit_amounts(points_mm: Array, adjustments_mm: Array, targets: Sequence[Target]) -> tuple[Array, float]:
    """Returns the amounts that fit the targets best, and the noise along each axis in millimetres."""
    design, sigma_mm = design_mm(points_mm, adjustments_mm), LOOK_ERROR_MM / PRIOR_NOISE
    targets_mm = from_top_centre_mm(np.array([(to.x, to.y) for to in targets]), targets[0].surface.size_mm)
    fixations = fixations_at(
        targets, targets_mm, points_mm, np.full((len(targets), 2), 0.5), np.full(len(targets), sigma_mm)
    )

    def predict(tries: Array) -> Array:
        return np.repeat((points_mm + np.matvec(design, tries))[..., None, :], 2, axis=-2)

    fit = fit_fixations(predict, Prior(0 * PRIOR_SIGMAS, PRIOR_SIGMAS), fixations)
    return fit.parameters, sigma_mm * fit.noise


def _observations(lenses: dict[str, Lens], heads: Mapping[str, Head]) -> Observations:
    rows = {
        name: (eyeballs_mm(head, lens_for(name, lenses, head)), head.view_from_head)
        for name, head in heads.items()
        if name in lenses
    }
    return Observations.of(lenses, rows)


def _check_sides(cameras: Cameras) -> None:
    """Refuses cameras that do not stand where their names say. A camera's x runs to the person's left."""
    leftward_mm = dict(zip(cameras.lenses, cameras.rig.positions_mm[:, 0].tolist(), strict=True))
    found = sorted(leftward_mm, key=lambda name: -leftward_mm[name])
    if found != sorted(found, key=CAMERAS.index):
        raise InputError(
            f"From the person's left, the cameras stand in the order {', '.join(found)}. Name them for where they "
            "stand, and turn off any mirroring of their pictures; or use the multiview graph, which needs neither."
        )
