"""How much a point's expected error grows where calibration saw nothing like this frame."""

import math
from dataclasses import dataclass

import numpy as np

from . import Array

RANGE_SIGMAS, RANGE_MARGIN_MM, RANGE_MARGIN_DEG = 3, 3, 3  # the poses that calibration saw end this far from their mean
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
    """Follows how far the head's mean place and roll over the last seconds lie from those of calibration.

    To one camera, being moved, zoomed or rolled looks just like a head that has moved. But a head comes back and a
    camera does not, which is why only the mean counts.
    """

    def __init__(self, calibrated: HeadRange, sway_deg: float = 0) -> None:
        # Each array has the place's x, y and z in millimetres, and then the roll in degrees.
        self._calibrated, self._weight, self._t = np.r_[calibrated.mean_mm, 0], 0.0, -math.inf
        margins = np.r_[[RANGE_MARGIN_MM] * 3, RANGE_MARGIN_DEG]
        self._ranges = RANGE_SIGMAS * np.r_[calibrated.sigmas_mm, sway_deg] + margins
        self._away, self._variances = np.zeros(4), np.zeros(4)

    def update(
        self, place_mm: Array, reach_mm: float, t: float, growth: float = 1, rolled_deg: float = 0
    ) -> tuple[float, float]:
        """Takes in the head's place. It returns the factor by which noise grows there, and the camera's error.

        `reach_mm` is how far the point lies from the camera, as a zoom and a roll scale with that. `growth` is the
        factor that holds where the head is familiar.
        """
        self._weight, self._t = self._weight * math.exp(-abs(t - self._t) / MEMORY_S) + 1, t
        step = [*place_mm.tolist(), rolled_deg] - self._calibrated - self._away
        if not math.hypot(*step.tolist()) < MAX_STEP_MM:  # one wild frame must not stay in the mean
            step = np.zeros(4)
        self._away += step / self._weight
        self._variances += (step**2 * (1 - 1 / self._weight) - self._variances) / self._weight
        # The mean of a head that roams says less of where the camera is.
        x, y, z, roll = (self._away / np.sqrt(self._ranges**2 + self._variances)).tolist()
        x_mm, y_mm, z_mm, roll_deg = self._away.tolist()
        moved_mm = math.hypot(x_mm, y_mm) * beyond(math.hypot(x, y))
        zoomed_mm = reach_mm * z_mm / float(place_mm[2]) * beyond(z)
        rolled_mm = reach_mm * math.radians(roll_deg) * beyond(roll)
        growth += max(UNFAMILIAR_GROWTH - growth, 0) * beyond(math.hypot(x, y, z))
        return growth, HEADROOM * math.hypot(moved_mm, zoomed_mm, rolled_mm)


def disagreement_error_mm(gap_mm: float, median_gap_mm: float, share: float) -> float:
    """Returns the error if the eye that has this share of the point is the one that has strayed."""
    return HEADROOM * share * gap_mm * beyond(gap_mm / (MAX_GAP_RATIO * median_gap_mm))


def blended_sigma(share: float) -> float:
    """Returns the sigma of an inverse-variance blend of two opinions over that of the first. The second has `share`."""
    return math.sqrt((1 - share) * (1 + 2 * OPINION_CORRELATION * math.sqrt(share * (1 - share))))


def beyond(ratio: float) -> float:
    """Returns a smooth step from 0 to 1, around a ratio of 1."""
    return 1 - 1 / (1 + min(abs(ratio), 1e3) ** 4)
