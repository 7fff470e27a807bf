"""ASGaze's experiments, each as a change to its monitor set-up."""

from dataclasses import dataclass, field

import numpy as np

from .arrays import Array
from .recordings import Conditions
from .scenes import STILL

MOVING = np.array([14, 10, 4, 22, 12, 35])  # as far as a telephoto's narrow view allows


@dataclass(frozen=True)
class Trial:
    surface_mm: tuple[float, float] = (531, 299)
    distance_mm: float = 400
    tilt_deg: float = 28
    ovality: float = 1.05
    head_reach: Array = field(default_factory=lambda: 2 * STILL)
    conditions: Conditions = field(default_factory=Conditions)


TRIALS = {
    "monitor": Trial(),
    "whiteboard": Trial(surface_mm=(420, 300)),
    "phone-screen": Trial(surface_mm=(71.4, 144), distance_mm=300, tilt_deg=0),
    "tilt-0": Trial(tilt_deg=0),
    "tilt-40": Trial(tilt_deg=40),
    "round-limbus": Trial(ovality=1),
    "moving": Trial(head_reach=MOVING),
    "glasses": Trial(conditions=Conditions(glasses=True)),
    "dim": Trial(conditions=Conditions("dim", quality=22)),
    "side-light": Trial(conditions=Conditions("side", quality=22)),
    "bright-screen": Trial(conditions=Conditions(screen=8)),
    "near": Trial(distance_mm=300),
    "far": Trial(distance_mm=550),
}
