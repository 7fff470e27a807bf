"""Notices half-shut eyes. Cues are as `eyeball` lays them out."""

from dataclasses import dataclass, replace
from itertools import compress
from statistics import fmean

import numpy as np

from . import Array
from .eyeball import CUE_SIGMAS
from .uncertainty import beyond

LIMBUS, UPPER, LOWER = map(list(CUE_SIGMAS).index, ("limbus down", "upper lid down", "lower lid down"))
LID_PLAY_SIGMAS, MIN_LID_PLAY_MM = 2.5, 0.7
BLINK_SHARE = 0.35  # of the opening that the look explains. A wink leaves a half.
SIGMA_PER_DROOP = 3  # both eyes droop alike, so blending them takes nothing off this error


@dataclass(frozen=True)
class Lids:
    """Holds how far a person's eyes open for each height of the limbus, as a line for each eye."""

    slopes: Array
    intercepts_mm: Array
    play_mm: float  # how far the lids may droop before it counts

    @classmethod
    def fit(cls, cues_mm: Array) -> "Lids":
        """Takes a stack of frames."""
        lines = [np.polyfit(eye_mm[:, LIMBUS], openings_mm(eye_mm), 1) for eye_mm in cues_mm.swapaxes(0, 1)]
        slopes, intercepts_mm = np.transpose(lines)
        lids = cls(slopes, intercepts_mm, 0)
        return replace(
            lids, play_mm=max(LID_PLAY_SIGMAS * float(lids._droops_mm(cues_mm).mean(-1).std()), MIN_LID_PLAY_MM)
        )

    def sigma_mm(self, cues_mm: Array, open_eyes: tuple[bool, bool]) -> float:
        """Returns the error from lids that are lower than the look explains, which reads as a lower look."""
        droop_mm = max(0.0, fmean(compress(self._droops_mm(cues_mm).tolist(), open_eyes)))
        return SIGMA_PER_DROOP * droop_mm * beyond(droop_mm / self.play_mm)

    def are_blinking(self, cues_mm: Array) -> bool:
        """Tells whether both eyes together are nearly shut, though a slit of one may still show some iris."""
        return sum(openings_mm(cues_mm).tolist()) < BLINK_SHARE * sum(self._expected_mm(cues_mm).tolist())

    def _expected_mm(self, cues_mm: Array) -> Array:
        return np.asarray(self.slopes * cues_mm[..., LIMBUS] + self.intercepts_mm)

    def _droops_mm(self, cues_mm: Array) -> Array:
        return np.asarray(self._expected_mm(cues_mm) - openings_mm(cues_mm))


def openness_mm(cues_mm: Array, open_eyes: tuple[bool, bool]) -> tuple[float, float]:
    """Returns each eye's opening as users get it: never negative, and 0 for an eye that is shut."""
    left_mm, right_mm = (np.maximum(openings_mm(cues_mm), 0) * open_eyes).tolist()
    return left_mm, right_mm


def openings_mm(cues_mm: Array) -> Array:
    return np.asarray(cues_mm[..., LOWER] - cues_mm[..., UPPER])
