from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...pipeline import Missing, Operator
from ..geometry import Array, eyeball, unit
from ..geometry.camera import Lens, camera_from_view
from ..geometry.eyeball import LIMBUS_DEPTH_MM, Sighting, axes_in_view, sight
from ..geometry.rig import Glimpses, nearest_rotation
from ..messages import Limbus, Rays, Target
from .cameras import Cameras, best_reason, lens_for, plausible_lenses, survey_cameras
from .looks import choose_frames, fit_with_surface
from .watch import Watch

# The cameras share one model of the eyes, but for the focal lengths, which the rig finds. Each may stray from it.
SHARED_SPREADS, OWN_SPREADS = eyeball.SPREADS.copy(), np.zeros_like(eyeball.SPREADS)
SHARED_SPREADS[eyeball.LOG_ZOOM] = 0
OWN_SPREADS[eyeball.OFFSETS] = eyeball.SPREADS[eyeball.OFFSETS]
OWN_SPREADS[eyeball.WEIGHTS] = 0.3 * eyeball.SPREADS[eyeball.WEIGHTS]
UNSEEN_MM = 1e4  # the spread of an eye that a camera does not see


@dataclass(frozen=True)
class FusedModel:
    cameras: Cameras
    parameters: Array  # a row for each camera, as geometry/eyeball.py lays them out
    usual_cues_mm: Array


class Fuse(Operator):
    """Joins two or more cameras: triangulates the eyes, and weighs each eye in each view by its uncertainty.

    It learns the cameras' poses from the face, and the person's eyeballs. Each input is named for its camera.
    """

    state: FusedModel | None = None

    def reset(self) -> None:
        self._watch = Watch(self.state.cameras if self.state else None)
        self._parameters = self.state.parameters if self.state else eyeball.USUAL[None]
        self._usual_cues_mm = self.state.usual_cues_mm if self.state else eyeball.USUAL_CUES_MM

    def process(self, **views: Limbus | Missing) -> Rays | Missing:
        found = _found(views)
        lenses = self._watch.lenses(list(views), {name: limbus.head for name, limbus in found.items()})
        if not (found := {name: limbus for name, limbus in found.items() if name in lenses}):
            return best_reason(views.values())
        seen, glimpses, spreads_rad = _measure(lenses, found)
        rig, eyes_mm, trusted = self._watch.check(glimpses)
        if not trusted.any():
            return Missing("no_face")
        rig_from_views = _rig_from_views(rig.turns, eyes_mm - rig.positions_mm[:, None])
        axes = np.matvec(rig_from_views, axes_in_view(self._parameters, self._usual_cues_mm, seen))
        weights = trusted[:, None] / spreads_rad**2
        spreads_rad = weights.sum(0) ** -0.5
        left, right = (spreads_rad < 1).tolist()
        return Rays(
            next(iter(lenses.values())),
            nearest_rotation((rig_from_views[trusted].sum(1) @ seen.view_from_head[trusted]).sum(0)),
            eyes_mm * eyeball.stretch(self._parameters[0]),
            unit((weights[..., None] * axes).sum(0)),
            spreads_rad,
            (left, right),
        )

    def fit(self, inputs: Sequence[dict[str, Limbus | Missing]], targets: Sequence[Target]) -> None:
        looks = [(found, target) for views, target in zip(inputs, targets, strict=True) if (found := _found(views))]
        looks = [looks[index] for index in choose_frames([target for _, target in looks])]
        lenses = plausible_lenses(inputs[0], [{name: view.head for name, view in found.items()} for found, _ in looks])
        sightings, each_glimpses, each_spreads_rad = zip(*(_measure(lenses, found) for found, _ in looks), strict=True)
        glimpses = Glimpses.stack(each_glimpses)
        cameras = survey_cameras(inputs[0], lenses, glimpses)

        # Each view must be right by itself, or losing a camera would move the point. So a row is a frame in one view.
        frames, views = np.nonzero(glimpses.present)
        seen = Sighting(*(np.array(part)[frames, views] for part in zip(*sightings, strict=True)))
        eyes_mm, usual_cues_mm = cameras.rig.triangulate(glimpses)[0][frames], np.median(seen.cues_mm, axis=0)
        rig_from_views = _rig_from_views(cameras.rig.turns[views], eyes_mm - cameras.rig.positions_mm[views, None])
        rig_from_head = rig_from_views.mean(1) @ seen.view_from_head

        def rays(parameters: Array) -> tuple[Array, Array, Array]:
            own = _by_camera(parameters[..., 0, :] if parameters.ndim > 1 else parameters)[..., views, :]
            axes = np.matvec(rig_from_views, axes_in_view(own, usual_cues_mm, seen))
            return eyes_mm * eyeball.stretch(parameters)[..., None, :], axes, rig_from_head

        usual = np.r_[eyeball.USUAL, np.zeros(len(lenses) * len(OWN_SPREADS))]
        spreads = np.r_[SHARED_SPREADS, np.tile(OWN_SPREADS, len(lenses))]
        spreads_rad, row_targets = np.array(each_spreads_rad)[frames, views], [looks[frame][1] for frame in frames]
        parameters = fit_with_surface(rays, usual, spreads, row_targets, spreads_rad, spreads_rad < 1)
        self.state = FusedModel(cameras, _by_camera(parameters), usual_cues_mm)
        self.reset()


def _found(views: dict[str, Limbus | Missing]) -> dict[str, Limbus]:
    return {name: view for name, view in views.items() if isinstance(view, Limbus)}


def _measure(lenses: dict[str, Lens], found: dict[str, Limbus]) -> tuple[Sighting, Glimpses, Array]:
    """A row for each camera, and last the spread of each eye's axis."""
    sightings = {
        name: sight(view.points_px, view.head, lens_for(name, lenses, view.head)) for name, view in found.items()
    }
    filler = next(iter(sightings.values()))
    seen = Sighting(*map(np.array, zip(*(sightings.get(name, filler) for name in lenses), strict=True)))
    spreads_mm = np.full((len(lenses), 2), UNSEEN_MM)
    for row, name in enumerate(lenses):
        if view := found.get(name):
            spreads_mm[row] = np.where(view.open, view.spreads_mm, UNSEEN_MM)
    glimpses = Glimpses(seen.origins_mm, seen.view_from_head, np.array([name in found for name in lenses]))
    return seen, glimpses, spreads_mm / LIMBUS_DEPTH_MM


def _by_camera(parameters: Array) -> Array:
    rows = parameters.reshape(*parameters.shape[:-1], -1, len(OWN_SPREADS))
    return np.asarray(rows[..., :1, :] + rows[..., 1:, :])


def _rig_from_views(turns: Array, reaches_mm: Array) -> Array:
    """For each camera and eye. `reaches_mm` lead from the cameras to the triangulated eyes."""
    return np.asarray(turns[:, None] @ camera_from_view(unit(reaches_mm @ turns)))
