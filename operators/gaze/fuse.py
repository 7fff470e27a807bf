from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ...pipeline import Missing, Operator
from ...pipeline.codec import formerly
from ..geometry import Array, eyeball, length, unit
from ..geometry.camera import Lens, camera_from_view
from ..geometry.eyeball import AVERAGE_EYES, LIMBUS_DEPTH_MM, AverageEye, Measurement, axes_in_view, measure
from ..geometry.fitting import Prior
from ..geometry.lids import openness_mm
from ..geometry.rig import Observations, by_camera, nearest_rotation
from ..messages import Limbus, Rays, Target
from .cameras import Cameras, best_reason, calibrate_cameras, lens_for, plausible_lenses
from .fixations import choose_frames, fit_with_surface
from .rig_monitor import RigMonitor

# The cameras share one model of the eyes, but for the focal lengths, which the rig finds. Each may stray from it
# a little. With more room, a camera's own offset would take up what is due to its angle, which changes with the seat.
SHARED_SIGMAS, OWN_SIGMAS = eyeball.PRIOR_SIGMAS.copy(), np.zeros_like(eyeball.PRIOR_SIGMAS)
SHARED_SIGMAS[eyeball.LOG_ZOOM] = 0
OWN_SIGMAS[eyeball.OFFSETS] = 0.25 * eyeball.PRIOR_SIGMAS[eyeball.OFFSETS]
OWN_SIGMAS[eyeball.WEIGHTS] = 0.3 * eyeball.PRIOR_SIGMAS[eyeball.WEIGHTS]
UNSEEN_MM = 1e4  # the sigma of an eye that a camera does not see
# Calibration takes out each camera's errors only for the side of the face that it saw. After a move aside, the camera
# that sees the same side as before is the one to believe. A turn this far from that side doubles a view's variance.
UNFAMILIAR_TURN_RAD = np.radians(15)


@dataclass(frozen=True)
class FusedModel:
    cameras: Cameras
    parameters: Array  # a row for each camera, as geometry/eyeball.py lays them out
    reference_cues_mm: Annotated[Array, formerly("usual_cues_mm")]
    mean_facings: Array | None = None  # in calibration, the x and y of the head's own z in each camera's view


class Fuse(Operator):
    """Joins two or more cameras: triangulates the eyes, and weighs each eye in each view by its uncertainty.

    It learns the cameras' poses from the face, and the person's eyeballs. Each input is named for its camera.
    """

    state: FusedModel | None = None

    def reset(self) -> None:
        self._monitor = RigMonitor(self.state.cameras if self.state else None)

    def process(self, **views: Limbus | Missing) -> Rays | Missing:
        found = _found(views)
        lenses = self._monitor.lenses(list(views), {name: limbus.head for name, limbus in found.items()})
        if not (found := {name: limbus for name, limbus in found.items() if name in lenses}):
            return best_reason(views.values())
        seen, observations, sigmas_rad = _measure(lenses, found)
        rig, eyes_mm, trusted = self._monitor.check(observations)
        if not trusted.any():
            return Missing("no_face")
        rig_from_views = _rig_from_views(rig.turns, eyes_mm - rig.positions_mm[:, None])
        average = _average_eye(found)
        parameters = self.state.parameters if self.state else average.parameters[None]
        reference_cues_mm = self.state.reference_cues_mm if self.state else average.cues_mm
        axes = np.matvec(rig_from_views, axes_in_view(parameters, reference_cues_mm, seen))
        weights = trusted[:, None] / sigmas_rad**2
        sigmas_rad = weights.sum(0) ** -0.5
        if self.state and self.state.mean_facings is not None:
            turns_rad = length(seen.view_from_head[:, :2, 2] - self.state.mean_facings)
            weights /= 1 + (turns_rad[:, None] / UNFAMILIAR_TURN_RAD) ** 4
        left, right = (sigmas_rad < 1).tolist()
        cues_mm = (weights[..., None] * seen.cues_mm).sum(0) / weights.sum(0)[:, None]
        return Rays(
            next(iter(lenses.values())),
            nearest_rotation((rig_from_views[trusted].sum(1) @ seen.view_from_head[trusted]).sum(0)),
            eyes_mm * eyeball.stretch(parameters[0]),
            unit((weights[..., None] * axes).sum(0)),
            sigmas_rad,
            (left, right),
            openness_mm=openness_mm(cues_mm, (left, right)),
        )

    def fit(self, inputs: Sequence[dict[str, Limbus | Missing]], targets: Sequence[Target]) -> None:
        looks = [(found, target) for views, target in zip(inputs, targets, strict=True) if (found := _found(views))]
        looks = [looks[index] for index in choose_frames([target for _, target in looks])]
        lenses = plausible_lenses(inputs[0], [{name: view.head for name, view in found.items()} for found, _ in looks])
        measurements, each_observations, each_sigmas_rad = zip(
            *(_measure(lenses, found) for found, _ in looks), strict=True
        )
        observations = Observations.stack(each_observations)
        cameras = calibrate_cameras(inputs[0], lenses, observations)

        # Each view must be right by itself, or losing a camera would move the point. So a row is a frame in one view.
        frames, views = np.nonzero(observations.present)
        seen = Measurement(*(np.array(part)[frames, views] for part in zip(*measurements, strict=True)))
        eyes_mm, reference_cues_mm = cameras.rig.triangulate(observations)[0][frames], np.median(seen.cues_mm, axis=0)
        rig_from_views = _rig_from_views(cameras.rig.turns[views], eyes_mm - cameras.rig.positions_mm[views, None])
        rig_from_head = rig_from_views.mean(1) @ seen.view_from_head

        def rays(parameters: Array) -> tuple[Array, Array, Array]:
            own = _own_parameters(parameters[..., 0, :] if parameters.ndim > 1 else parameters)[..., views, :]
            axes = np.matvec(rig_from_views, axes_in_view(own, reference_cues_mm, seen))
            return eyes_mm * eyeball.stretch(parameters)[..., None, :], axes, rig_from_head

        prior_mean = np.r_[_average_eye(looks[0][0]).parameters, np.zeros(len(lenses) * len(OWN_SIGMAS))]
        sigmas = np.r_[SHARED_SIGMAS, np.tile(OWN_SIGMAS, len(lenses))]
        sigmas_rad, row_targets = np.array(each_sigmas_rad)[frames, views], [looks[frame][1] for frame in frames]
        parameters = fit_with_surface(
            rays,
            Prior(prior_mean, sigmas, np.tile(eyeball.SOFT, 1 + len(lenses))),
            row_targets,
            sigmas_rad,
            sigmas_rad < 1,
            views,
        )
        facings = np.array([seen.view_from_head[views == view, :2, 2].mean(0) for view in range(len(lenses))])
        self.state = FusedModel(cameras, _own_parameters(parameters), reference_cues_mm, facings)
        self.reset()


def _found(views: dict[str, Limbus | Missing]) -> dict[str, Limbus]:
    return {name: view for name, view in views.items() if isinstance(view, Limbus)}


def _average_eye(found: dict[str, Limbus]) -> AverageEye:
    return AVERAGE_EYES[next(iter(found.values())).steady]


def _measure(lenses: dict[str, Lens], found: dict[str, Limbus]) -> tuple[Measurement, Observations, Array]:
    """Returns the measurements, the observations and the sigma of each eye's axis, with a row for each camera."""
    measurements = {
        name: measure(view.points_px, view.head, lens_for(name, lenses, view.head)) for name, view in found.items()
    }
    seen = Measurement(*by_camera(lenses, measurements))
    sigmas_mm = np.full((len(lenses), 2), UNSEEN_MM)
    for row, name in enumerate(lenses):
        if view := found.get(name):
            sigmas_mm[row] = np.where(view.open, view.sigmas_mm, UNSEEN_MM)
    observations = Observations(seen.origins_mm, seen.view_from_head, np.array([name in found for name in lenses]))
    return seen, observations, sigmas_mm / LIMBUS_DEPTH_MM


def _own_parameters(parameters: Array) -> Array:
    rows = parameters.reshape(*parameters.shape[:-1], -1, len(OWN_SIGMAS))
    return np.asarray(rows[..., :1, :] + rows[..., 1:, :])


def _rig_from_views(turns: Array, reaches_mm: Array) -> Array:
    """Returns the rotation of each camera's view of each eye. `reaches_mm` lead from the cameras to the eyes."""
    return np.asarray(turns[:, None] @ camera_from_view(unit(reaches_mm @ turns)))
