import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from ...pipeline import Missing, Operator
from ...pipeline.codec import formerly
from ..geometry import Array, eyeball
from ..geometry.camera import Lens
from ..geometry.eyeball import AVERAGE_EYES, LIMBUS_DEPTH_MM, Measurement, measure, optical_axes
from ..geometry.fitting import Prior
from ..geometry.head import plausible_lens
from ..geometry.lids import Lids, openness_mm
from ..messages import Limbus, Rays, Target
from .fixations import choose_frames, fit_with_surface


@dataclass(frozen=True)
class EyeModel:
    lens: Lens
    parameters: Array  # as geometry/eyeball.py lays them out
    reference_cues_mm: Annotated[Array, formerly("usual_cues_mm")]
    lids: Lids | None = None


class Eyeball(Operator):
    """Turns each limbus into an optical axis. It learns where the person's eyeballs sit, and the focal length."""

    state: EyeModel | None = None

    def reset(self) -> None:
        self._average: EyeModel | None = None

    def process(self, limbus: Limbus) -> Rays | Missing:
        model = self.state or self._average_eye(limbus)
        lens = model.lens.resized(limbus.head.lens.size_px)
        seen = measure(limbus.points_px, limbus.head, lens)
        if model.lids and model.lids.are_blinking(seen.cues_mm):
            return Missing("blink")
        origins_mm, axes, camera_from_head = optical_axes(model.parameters, model.reference_cues_mm, seen)
        lens = lens.zoomed(math.exp(model.parameters[eyeball.LOG_ZOOM]))
        sigmas_rad = (
            np.hypot(limbus.sigmas_mm, model.lids.sigma_mm(seen.cues_mm, limbus.open) if model.lids else 0)
            / LIMBUS_DEPTH_MM
        )
        openness = openness_mm(seen.cues_mm, limbus.open)
        return Rays(lens, camera_from_head, origins_mm, axes, sigmas_rad, limbus.open, limbus.appearance, openness)

    def fit(self, inputs: Sequence[Limbus], targets: Sequence[Target]) -> None:
        chosen = choose_frames(targets)
        inputs, targets = [inputs[index] for index in chosen], [targets[index] for index in chosen]
        lens = plausible_lens([limbus.head for limbus in inputs])
        measurements = [
            measure(limbus.points_px, limbus.head, lens.resized(limbus.head.lens.size_px)) for limbus in inputs
        ]
        seen = Measurement(*map(np.array, zip(*measurements, strict=True)))
        reference_cues_mm = np.median(seen.cues_mm, axis=0)
        sigmas_mm = np.array([limbus.sigmas_mm for limbus in inputs])
        open_eyes = np.array([limbus.open for limbus in inputs])
        sigmas = eyeball.prior_sigmas(sigmas_mm)
        sigmas[eyeball.LOG_ZOOM] *= not lens.known
        rays = partial(optical_axes, reference_cues_mm=reference_cues_mm, seen=seen)
        parameters = fit_with_surface(
            rays,
            Prior(AVERAGE_EYES[inputs[0].steady].parameters, sigmas, eyeball.SOFT),
            targets,
            sigmas_mm / LIMBUS_DEPTH_MM,
            open_eyes,
        )
        self.state = EyeModel(lens, parameters, reference_cues_mm, Lids.fit(seen.cues_mm))

    def _average_eye(self, limbus: Limbus) -> EyeModel:
        if self._average is None or self._average.lens.size_px != limbus.head.lens.size_px:
            self._average = EyeModel(plausible_lens([limbus.head]), *AVERAGE_EYES[limbus.steady])
        return self._average
