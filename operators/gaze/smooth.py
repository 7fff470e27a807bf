import math
from collections import deque
from dataclasses import replace
from statistics import median

from pydantic import NonNegativeFloat, PositiveFloat

from ...pipeline import Operator, Stamp
from ..messages import Gaze, Surface

INITIAL_JITTER = 0.25  # the step between two frames of a fixation, over `noise_mm`, until it has been measured
STEPS_KEPT = 31
MAX_NOISE_GROWTH = 2  # from one frame to the next, so that a saccade cannot hide in one poor frame
# A lid on its way reads as a look far down. So the point stays put for as long as a blink may last, while the eyes are
# open by less than this share of what they were, and the noise has grown past that limit.
BLINK_S, BLINK_OPENNESS = 0.4, 0.75


class Smooth(Operator):
    """Averages the frames of a fixation, each by its precision, and starts afresh at a saccade.

    It holds the point while the lids come down and go up in a blink.
    """

    smooths = True
    memory_s: NonNegativeFloat = 0.3
    """How fast earlier frames fade. 0 turns smoothing off."""
    saccade_jitters: PositiveFloat = 2.2
    """A step this many times the usual one between frames is a saccade."""

    def reset(self) -> None:
        self._point_mm, self._raw_mm, self._weight, self._t = 0j, 0j, 0.0, 0.0
        self._surface: Surface | None = None
        self._noise_mm, self._openness_mm = math.inf, 0.0
        self._steps = deque([INITIAL_JITTER] * 3, maxlen=STEPS_KEPT)

    def process(self, gaze: Gaze, stamp: Stamp) -> Gaze:
        (width_mm, height_mm), noise_mm = gaze.surface.size_mm, gaze.noise_mm or gaze.error_mm
        if gaze.surface != self._surface:
            self._surface, self._weight = gaze.surface, 0
        openness_mm = sum(gaze.openness_mm or ())
        blinking = openness_mm < BLINK_OPENNESS * self._openness_mm and noise_mm > MAX_NOISE_GROWTH * self._noise_mm
        if not (blinking and self._weight and self.memory_s and stamp.t - self._t < BLINK_S):
            self._add(complex(gaze.point[0] * width_mm, gaze.point[1] * height_mm), noise_mm, stamp.t)
            self._openness_mm = openness_mm
        return replace(gaze, point=(self._point_mm.real / width_mm, self._point_mm.imag / height_mm))

    def _add(self, raw_mm: complex, noise_mm: float, t: float) -> None:
        # Most steps fall within fixations, so their median is the noise. It is capped for a person who never rests.
        jitter_mm = min(median(self._steps), 2 * INITIAL_JITTER) * min(noise_mm, MAX_NOISE_GROWTH * self._noise_mm)
        self._noise_mm = noise_mm
        surprise = abs(raw_mm - self._point_mm) / (self.saccade_jitters * jitter_mm + 1e-9)
        age = (t - self._t) / self.memory_s if self.memory_s else math.inf
        if self._weight:
            self._steps.append(abs(raw_mm - self._raw_mm) / noise_mm)

        precision = noise_mm**-2
        self._weight = self._weight * math.exp(-age - surprise**4) + precision
        self._point_mm += (raw_mm - self._point_mm) * precision / self._weight
        self._raw_mm, self._t = raw_mm, t
