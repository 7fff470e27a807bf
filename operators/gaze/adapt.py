import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...models.tricam import ADJUSTMENTS, CAMERAS, LOOK_ERROR_MM, from_top_centre_mm
from ...pipeline import InputError, Missing, Operator
from ..geometry import Array, surface
from ..geometry.camera import Lens
from ..geometry.fitting import USUAL_NOISE, fit_looks
from ..geometry.head import Head, eyeballs_mm
from ..geometry.rig import Glimpses
from ..messages import MONITOR, Estimate, Gaze, Surface, Target
from .cameras import Cameras, lens_for, plausible_lenses, survey_cameras
from .looks import choose_frames, looks_at
from .watch import Watch

# After the network's own adjustments come a shift and a linear map, which suit any weights.
SHIFT = slice(ADJUSTMENTS, ADJUSTMENTS + 2)
SPREADS = np.r_[np.ones(ADJUSTMENTS), 20, 20, 0.05, 0.02, 0.02, 0.05]
CENTRE_FIRST = sorted(CAMERAS)
ERROR_PER_NOISE, UNCALIBRATED_ERROR_MM = 4, 110


@dataclass(frozen=True)
class Adaptation:
    surface: Surface
    amounts: Array
    error_mm: float  # with three cameras
    cameras: Cameras | None


class Adapt(Operator):
    """Bends the Tri-Cam network's point to one person and one rig, by a robust ridge regression."""

    surface: Surface = MONITOR
    """`{size_mm, size_px}` to assume without a profile."""
    state: Adaptation | None = None

    def reset(self) -> None:
        self._adaptation = self.state or Adaptation(self.surface, 0 * SPREADS, UNCALIBRATED_ERROR_MM, None)
        self._watch = Watch(self._adaptation.cameras)

    def process(self, estimate: Estimate) -> Gaze | Missing:
        adaptation, (width_mm, height_mm) = self._adaptation, self._adaptation.surface.size_mm
        lenses = self._watch.lenses(CENTRE_FIRST, estimate.heads)
        if lenses.keys().isdisjoint(estimate.heads):
            return Missing("no_face")
        seen = _glimpses(lenses, estimate.heads)
        rig, eyes_mm, trusted = self._watch.check(seen)
        if not trusted.any():
            return Missing("no_face")
        bend_mm = design_mm(estimate.point_mm, estimate.adjustments_mm) @ adaptation.amounts
        x_mm, y_mm = (estimate.point_mm + bend_mm).tolist()
        point = 0.5 + x_mm / width_mm, y_mm / height_mm
        # The network gives no head. This one takes the first camera to look straight out from above the middle.
        head_mm = eyes_mm.mean(0) * surface.FACING + (width_mm / 2, -surface.CAMERA_ABOVE_MM, 0)
        head_deg = surface.head_angles_deg(surface.FACING[:, None] * rig.rig_from_head(seen)[trusted.argmax()])
        error_mm = adaptation.error_mm * math.sqrt(len(CAMERAS) / trusted.sum())
        return Gaze(adaptation.surface, point, point, error_mm, (None, None), tuple(head_mm.tolist()), head_deg)

    def fit(self, inputs: Sequence[Estimate], targets: Sequence[Target]) -> None:
        chosen = choose_frames(targets)
        inputs, targets = [inputs[index] for index in chosen], [targets[index] for index in chosen]
        lenses = plausible_lenses(CENTRE_FIRST, [estimate.heads for estimate in inputs])
        cameras = survey_cameras(CAMERAS, lenses, Glimpses.stack([_glimpses(lenses, each.heads) for each in inputs]))
        _check_sides(cameras)
        points_mm, adjustments_mm = (
            np.array([getattr(each, name) for each in inputs]) for name in ("point_mm", "adjustments_mm")
        )
        amounts, noise_mm = fit_amounts(points_mm, adjustments_mm, targets)
        self.state = Adaptation(targets[0].surface, amounts, ERROR_PER_NOISE * noise_mm, cameras)
        self.reset()

    def shift(self, surface_name: str, by: tuple[float, float]) -> None:
        """Moves every later point by these fractions of the surface, to correct drift."""
        if self.state and self.state.surface.name == surface_name:
            self.state.amounts[SHIFT] += np.multiply(by, self.state.surface.size_mm)


def design_mm(points_mm: Array, adjustments_mm: Array) -> Array:
    """What one unit of each amount moves the point by."""
    x_mm, y_mm = points_mm[..., None, :1], points_mm[..., None, 1:]
    both = np.broadcast_to(np.eye(2), (*points_mm.shape, 2))
    return np.concatenate([adjustments_mm, both, both * x_mm, both * y_mm], axis=-1)


def fit_amounts(points_mm: Array, adjustments_mm: Array, targets: Sequence[Target]) -> tuple[Array, float]:
    """And the noise along each axis, in millimetres."""
    design, spread_mm = design_mm(points_mm, adjustments_mm), LOOK_ERROR_MM / USUAL_NOISE
    targets_mm = from_top_centre_mm(np.array([(to.x, to.y) for to in targets]), targets[0].surface.size_mm)
    looks = looks_at(targets, targets_mm, points_mm, np.full((len(targets), 2), 0.5), np.full(len(targets), spread_mm))

    def predict(tries: Array) -> Array:
        return np.repeat((points_mm + np.matvec(design, tries))[..., None, :], 2, axis=-2)

    fit = fit_looks(predict, 0 * SPREADS, SPREADS, looks)
    return fit.parameters, spread_mm * float(np.sqrt(np.mean(fit.noise**2)))


def _glimpses(lenses: dict[str, Lens], heads: Mapping[str, Head]) -> Glimpses:
    rows = {
        name: (eyeballs_mm(head, lens_for(name, lenses, head)), head.view_from_head)
        for name, head in heads.items()
        if name in lenses
    }
    eyes_mm, turns = map(np.array, zip(*(rows.get(name) or next(iter(rows.values())) for name in lenses), strict=True))
    return Glimpses(eyes_mm, turns, np.array([name in heads for name in lenses]))


def _check_sides(cameras: Cameras) -> None:
    """A camera's x runs to the person's left."""
    leftward_mm = dict(zip(cameras.lenses, cameras.rig.positions_mm[:, 0].tolist(), strict=True))
    found = sorted(leftward_mm, key=lambda name: -leftward_mm[name])
    if found != sorted(found, key=CAMERAS.index):
        raise InputError(
            f"From the person's left, the cameras stand in the order {', '.join(found)}. Name them for where they "
            "stand, and turn off any mirroring of their pictures; or use the multiview graph, which needs neither."
        )
