from collections import deque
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
        self._samples: deque[list[float]] = deque(maxlen=SAMPLES_KEPT)
        self._usual = np.zeros((2, 2))
        self._next_sample_s = 0.0

    def process(self, face: Face, stamp: Stamp) -> Face | Missing:
        head_from_px = face.head.view_from_head[:, :2] / face.head.px_per_mm
        points_mm = (face.landmarks_px[LANDMARKS] - face.landmarks_px[NOSE_BRIDGE]) @ head_from_px
        upper_mm, drops_mm = points_mm[:, :6, 1].reshape(2, 2, 3).mean(2).T
        ratios = (drops_mm - upper_mm) / abs(points_mm[:, 6, 0] - points_mm[:, 7, 0])

        usual_ratios, usual_drops_mm = self._usual
        expected = usual_ratios * (1 - NARROWING_PER_MM * (drops_mm - usual_drops_mm).clip(0, 3))
        left, right = (ratios >= self.threshold * expected).tolist()
        if stamp.t >= self._next_sample_s:
            self._next_sample_s = stamp.t + SAMPLE_PERIOD_S
            self._samples.append([*ratios.tolist(), *drops_mm.tolist()])
            if len(self._samples) >= SAMPLES_NEEDED:
                self._usual = np.reshape([median(column) for column in zip(*self._samples, strict=True)], (2, 2))
        return replace(face, open=(left, right)) if left or right else Missing("blink")
