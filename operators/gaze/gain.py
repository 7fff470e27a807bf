from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...pipeline import Operator
from ..geometry import Array, unit
from ..geometry.fitting import Prior
from ..geometry.normalisation import angles_of, direction_of
from ..messages import Rays, Target
from .fixations import choose_frames, fit_with_surface
from .mapping import geometry_of

LOG_GAIN_SIGMA = 0.3


class Gain(Operator):
    """Scales each eye's angles away from the camera. It learns by how much a network's answers fall short."""

    state: Array | None = None  # the logarithms of the gains of yaw and of pitch

    def process(self, rays: Rays) -> Rays:
        return rays if self.state is None else replace(rays, axes=_scaled(self.state, rays.origins_mm, rays.axes))

    def fit(self, inputs: Sequence[Rays], targets: Sequence[Target]) -> None:
        chosen = choose_frames(targets)
        inputs, targets = [inputs[index] for index in chosen], [targets[index] for index in chosen]
        origins_mm, axes, camera_from_head = geometry_of(inputs)
        self.state = fit_with_surface(
            lambda log_gains: (origins_mm, _scaled(log_gains, origins_mm, axes), camera_from_head),
            Prior(np.zeros(2), np.full(2, LOG_GAIN_SIGMA)),
            targets,
            np.array([rays.sigmas_rad for rays in inputs]),
            np.array([rays.open for rays in inputs]),
        )


def _scaled(log_gains: Array, origins_mm: Array, axes: Array) -> Array:
    (yaw_rad, pitch_rad), (zero_yaw_rad, zero_pitch_rad) = angles_of(axes), angles_of(-unit(origins_mm))
    gains = np.exp(log_gains)
    return direction_of(
        zero_yaw_rad + gains[..., :1] * (yaw_rad - zero_yaw_rad),
        zero_pitch_rad + gains[..., 1:] * (pitch_rad - zero_pitch_rad),
    )
