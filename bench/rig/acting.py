"""How a simulated person moves, blinks and talks while doing a task."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.interpolate import CubicSpline

from .arrays import Array, ramp
from .pose import Posture
from .scenes import Task

BLINK = 0.9, 1.0  # how far the lids are shut on each frame of a blink
SEAT_DISTANCE_MM = 500
GLIDING = "turn_deg", "shift_mm", "blink", "pupil_radius_mm"
MOODS = "browInnerUp", "browOuterUp", "browDown", "cheekSquint", "mouthSmile"


@dataclass(frozen=True)
class Moment:
    target: Array
    posture: Posture
    blinking: bool
    in_saccade: bool = False


def seated(aside_deg: float) -> Array:
    """The head's turn and shift for a seat to one side. People turn most of the way back toward the surface."""
    return np.array([-0.8 * aside_deg, 0, 0, SEAT_DISTANCE_MM * np.tan(np.radians(aside_deg)), 0, 0])


def act(task: Task, rng: np.random.Generator, *, lively: bool) -> list[Moment]:
    """A lively person also blinks after every third target, speaks and pulls faces."""
    script: list[tuple[Array, float]] = []
    for index, target in enumerate(task.targets):
        script += [(target, lids) for lids in rng.uniform(0, 0.08, task.frames_each)]
        if lively and index % 3 == 2:
            script += [(target, lids) for lids in BLINK]

    def wander(channels: int, period_frames: int) -> Array:
        knots = np.arange(0, len(script) + 2 * period_frames, period_frames)
        return CubicSpline(knots, rng.uniform(-1, 1, (len(knots), channels)))(np.arange(len(script)))

    heads, pupils_mm = wander(6, 12) * task.head_reach, rng.uniform(1.5, 2.4) + 0.3 * wander(1, 20)[:, 0]
    heads += seated(task.seat_deg)
    moods = (wander(len(MOODS), 15) - 0.3).clip(0) * 0.5 * lively
    jaws = wander(1, 2)[:, 0].clip(0) * 0.25 * (wander(1, 25)[:, 0] > 0) * lively
    moments = []
    for (target, lids), head, pupil_mm, mood, jaw in zip(script, heads, pupils_mm, moods, jaws, strict=True):
        expression = {f"{name}_{side}": weight for name, weight in zip(MOODS, mood, strict=True) for side in "LR"}
        posture = Posture(head[:3], head[3:], lids, pupil_mm, expression | {"jawOpen": jaw})
        moments.append(Moment(target, posture, blinking=lids in BLINK))
    return moments


def in_between(moments: list[Moment], looks_mm: Array, steps: int) -> tuple[list[Moment], Array]:
    """Films the same act `steps` times as often, so that the head glides and each jump of the eyes is a saccade.

    A saccade takes the tenth of a second between two moments, as one of 35 degrees does.
    """
    finer, finer_looks_mm = [], []
    for (first, second), (first_mm, second_mm) in zip(pairwise(moments), pairwise(looks_mm), strict=True):
        before, after = first.posture, second.posture
        for share in np.arange(steps) / steps:
            parts = {name: (1 - share) * getattr(before, name) + share * getattr(after, name) for name in GLIDING}
            in_saccade = bool(share and (first.target != second.target).any())
            finer.append(replace(first, posture=replace(before, **parts), in_saccade=in_saccade))
            finer_looks_mm.append(first_mm + ramp(0, 1, share) * (second_mm - first_mm))
    return finer, np.array(finer_looks_mm)
