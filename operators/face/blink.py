from collections import defaultdict, deque
from dataclasses import replace
from statistics import median
from typing import Annotated

import numpy as np
from pydantic import Field

from ...pipeline import Missing, Operator, Stamp
from ..messages import Face

# For each eye: three points of the upper lid, the three below them, and the two corners.
LANDMARKS = np.array([[385, 386, 387, 380, 374, 373, 362, 263], [158, 159, 160, 153, 145, 144, 133, 33]])
NOSE_BRIDGE = 6
NARROWING_PER_MM = 0.12  # of the opening, as the lower lid follows a downward look
SAMPLE_PERIOD_S, SAMPLES_KEPT, SAMPLES_NEEDED = 0.2, 150, 3


class Blink(Operator):
    """Marks shut eyes by their aspect ratio (Soukupová and Čech, 2016), against this person's usual ratio.

    A downward look narrows the eye too. It also lowers the lower lid, which a blink does not.
    """

    threshold: Annotated[float, Field(ge=0, lt=1)] = 0.65
    """An eye is shut below this share of its expected ratio."""

    def reset(self) -> None:
        self._baselines: dict[int, Baseline] = defaultdict(Baseline)  # by the face's number

    def process(self, face: Face, stamp: Stamp) -> Face | Missing:
        head_from_px = face.head.view_from_head / face.head.px_per_mm
        points_mm = (face.landmarks_px[LANDMARKS] - face.landmarks_px[NOSE_BRIDGE]) @ head_from_px
        lids, baseline = [_lids(*eye_mm) for eye_mm in points_mm.mT.tolist()], self._baselines[face.number]
        left, right = (
            ratio
            >= self.threshold * baseline_ratio * (1 - NARROWING_PER_MM * min(max(drop_mm - baseline_drop_mm, 0), 3))
            for (ratio, drop_mm), (baseline_ratio, baseline_drop_mm) in zip(lids, baseline.lids, strict=True)
        )
        baseline.add(lids, stamp.t)
        return replace(face, open=(left, right)) if left or right else Missing("blink")


class Baseline:
    """A baseline is the median of one person's lids over the last half minute."""

    def __init__(self) -> None:
        self.lids = [0.0, 0.0], [0.0, 0.0]
        self._samples: deque[list[float]] = deque(maxlen=SAMPLES_KEPT)
        self._next_sample_s = 0.0

    def add(self, lids: list[tuple[float, float]], t: float) -> None:
        if t >= self._next_sample_s:
            self._next_sample_s = t + SAMPLE_PERIOD_S
            self._samples.append([*lids[0], *lids[1]])
            if len(self._samples) >= SAMPLES_NEEDED:
                medians = [median(column) for column in zip(*self._samples, strict=True)]
                self.lids = medians[:2], medians[2:]


def _lids(xs_mm: list[float], ys_mm: list[float], _: list[float]) -> tuple[float, float]:
    """Returns one eye's aspect ratio, and how far down its lower lid is."""
    upper_mm, lower_mm = sum(ys_mm[:3]) / 3, sum(ys_mm[3:6]) / 3
    return (lower_mm - upper_mm) / abs(xs_mm[6] - xs_mm[7]), lower_mm
