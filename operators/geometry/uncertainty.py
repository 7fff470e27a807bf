"""How much a point's expected error grows where calibration saw nothing like this frame."""

import math
from dataclasses import dataclass

import numpy as np

from . import Array

RANGE_SIGMAS, RANGE_MARGIN_MM = 3, 3  # the places that calibration saw end this far from their mean
MEMORY_S, MAX_STEP_MM = 4, 5000
UNFAMILIAR_GROWTH = 1.6  # simulated people who hold still in calibration, and then move, err up to this much more
MAX_GAP_RATIO = 3  # the eyes' points may part by so many times their median gap in calibration
OPINION_CORRELATION = 0.5  # two opinions that come from one limbus err half alike
HEADROOM = 1.25  # over an error that could be wholly there, so that the ordinary error fits beside it


@dataclass(frozen=True)
class HeadRange:
    """Holds where the eyes were during calibration, along the surface's axes from the camera."""

    mean_mm: tuple[float, float, float]
    sigmas_mm: tuple[float, float, float]

    @classmethod
    def of(cls, places_mm: Array) -> "HeadRange":
        return cls(tuple(places_mm.mean(0).tolist()), tuple(places_mm.std(0).tolist()))


class Displacement:
    """Follows how far the head's mean place over the last seconds lies from where calibration saw it.

    To one camera, being moved or zoomed looks just like a head that has moved. But a head comes back and a camera does
    not, which is why only the mean counts.
    """

    def __init__(self, calibrated: HeadRange) -> None:
        self._calibrated_mm, self._weight, self._t = np.array(calibrated.mean_mm), 0.0, -math.inf
        self._ranges_mm = RANGE_SIGMAS * np.array(calibrated.sigmas_mm) + RANGE_MARGIN_MM
        self._away_mm, self._variances_mm2 = np.zeros(3), np.zeros(3)

    def update(self, place_mm: Array, reach_mm: float, t: float, growth: float = 1) -> tuple[float, float]:
        """Takes in the head's place. It returns the factor by which noise grows there, and the camera's error.

        `reach_mm` is how far the point lies from the camera, as a zoom scales that. `growth` is the factor
        that holds where the head is familiar.
        """
        self._weight, self._t = self._weight * math.exp(-abs(t - self._t) / MEMORY_S) + 1, t
        step_mm = place_mm - self._calibrated_mm - self._away_mm
        if not math.hypot(*step_mm.tolist()) < MAX_STEP_MM:  # one wild frame must not stay in the mean
            step_mm = np.zeros(3)
        self._away_mm += step_mm / self._weight
        self._variances_mm2 += (step_mm**2 * (1 - 1 / self._weight) - self._variances_mm2) / self._weight
        # The mean of a head that roams says less of where the camera is.
        x, y, z = (self._away_mm / np.sqrt(self._ranges_mm**2 + self._variances_mm2)).tolist()
        x_mm, y_mm, z_mm = self._away_mm.tolist()
        moved_mm = math.hypot(x_mm, y_mm) * beyond(math.hypot(x, y))
        zoomed_mm = reach_mm * z_mm / float(place_mm[2]) * beyond(z)
        growth += max(UNFAMILIAR_GROWTH - growth, 0) * beyond(math.hypot(x, y, z))
        return growth, HEADROOM * math.hypot(moved_mm, zoomed_mm)


def disagreement_error_mm(gap_mm: float, median_gap_mm: float, share: float) -> float:
    """Returns the error if the eye that has this share of the point is the one that has strayed."""
    return HEADROOM * share * gap_mm * beyond(gap_mm / (MAX_GAP_RATIO * median_gap_mm))


def blended_sigma(share: float) -> float:
    """Returns the sigma of an inverse-variance blend of two opinions over that of the first. The second has `share`."""
    return math.sqrt((1 - share) * (1 + 2 * OPINION_CORRELATION * math.sqrt(share * (1 - share))))


def beyond(ratio: float) -> float:
    """Returns a smooth step from 0 to 1, around a ratio of 1."""
    return 1 - 1 / (1 + min(abs(ratio), 1e3) ** 4)
