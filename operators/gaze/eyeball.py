import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...pipeline import Operator
from ..geometry import Array, eyeball
from ..geometry.camera import Lens
from ..geometry.eyeball import LIMBUS_DEPTH_MM, Sighting, optical_axes, sight
from ..geometry.head import plausible_lens
from ..messages import Limbus, Rays, Target
from .looks import choose_frames, fit_with_surface


@dataclass(frozen=True)
class EyeModel:
    lens: Lens
    parameters: Array  # as geometry/eyeball.py lays them out
    usual_cues_mm: Array


class Eyeball(Operator):
    """Turns each limbus into an optical axis. It learns where the person's eyeballs sit, and the focal length."""

    state: EyeModel | None = None

    def reset(self) -> None:
        self._average: EyeModel | None = None

    def process(self, limbus: Limbus) -> Rays:
        model = self.state or self._average_eye(limbus)
        lens = model.lens.resized(limbus.head.lens.size_px)
        seen = sight(limbus.points_px, limbus.head, lens)
        origins_mm, axes, camera_from_head = optical_axes(model.parameters, model.usual_cues_mm, seen)
        lens = lens.zoomed(math.exp(model.parameters[eyeball.LOG_ZOOM]))
        return Rays(lens, camera_from_head, origins_mm, axes, limbus.spreads_mm / LIMBUS_DEPTH_MM, limbus.open)

    def fit(self, inputs: Sequence[Limbus], targets: Sequence[Target]) -> None:
        chosen = choose_frames(targets)
        inputs, targets = [inputs[index] for index in chosen], [targets[index] for index in chosen]
        lens = plausible_lens([limbus.head for limbus in inputs])
        sightings = [sight(limbus.points_px, limbus.head, lens.resized(limbus.head.lens.size_px)) for limbus in inputs]
        seen = Sighting(*map(np.array, zip(*sightings, strict=True)))
        usual_cues_mm = np.median(seen.cues_mm, axis=0)
        spreads_rad = np.array([limbus.spreads_mm for limbus in inputs]) / LIMBUS_DEPTH_MM
        open_eyes = np.array([limbus.open for limbus in inputs])
        spreads = eyeball.prior_spreads(spreads_rad * LIMBUS_DEPTH_MM)
        spreads[eyeball.LOG_ZOOM] *= not lens.known
        rays = partial(optical_axes, usual_cues_mm=usual_cues_mm, seen=seen)
        parameters = fit_with_surface(rays, eyeball.USUAL, spreads, targets, spreads_rad, open_eyes)
        self.state = EyeModel(lens, parameters, usual_cues_mm)

    def _average_eye(self, limbus: Limbus) -> EyeModel:
        if self._average is None or self._average.lens.size_px != limbus.head.lens.size_px:
            self._average = EyeModel(plausible_lens([limbus.head]), eyeball.USUAL, eyeball.USUAL_CUES_MM)
        return self._average
