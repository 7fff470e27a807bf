import math
from collections.abc import Sequence
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat

from ...pipeline import Missing, Operator, Stamp
from ..messages import Gaze, Surface
from .clock import FrameClock
from .event import Event
from .segments import Criteria, Sample, Segment, Segmenter

LONGEST_SACCADE_S = 0.2
HALF_SACCADE_S = 0.016  # a usual saccade, of 5°, lasts 32 ms by the main sequence
GLISSADE_S = 0.024 / 2  # after half of all saccades, the eye wobbles for 24 ms (Nyström and Holmqvist, 2010)

# A frame holds its surface or why it has none, its sample, how long the frame before stood for, and the period.
Frame = tuple[Surface | Missing, Sample, float, float]


class Fixations(Operator):
    """Finds fixations, saccades, smooth pursuits and blinks. Each is given once it has ended.

    It fits the unsmoothed points with stretches of rest and of steady motion, and keeps each cut and each velocity
    that explains more than their noise would. The noise is measured as it goes.
    """

    threshold: PositiveFloat = 4.2
    """How many standard errors apart two fixations must be."""
    min_saccade_deg: NonNegativeFloat = 0.8
    """It is also the least distance that a pursuit covers."""
    min_fixation_s: PositiveFloat = 0.09
    """Counted in whole frames."""
    max_gap_s: NonNegativeFloat = 0.12
    """A fixation carries on if its samples are this near in time. A blink always ends it."""
    pursuit_threshold: PositiveFloat = 4.6
    """How many standard errors from 0 the velocity of a pursuit must be."""
    following_threshold: PositiveFloat = 2.5
    """The same, straight after another pursuit."""
    min_pursuit_deg_s: NonNegativeFloat = 1.5
    """Slower motion is drift. A speed above 40 turns pursuits off."""

    def reset(self) -> None:
        costs = (each**2 for each in (self.threshold, self.pursuit_threshold, self.following_threshold))
        self._segmenter = Segmenter(Criteria._make([*costs, self.min_saccade_deg, self.min_pursuit_deg_s]))
        self._surface: Surface | None = None  # while the gaze is on it without a break
        self._last: Segment | None = None  # which the next saccade starts from
        self._pursuit: list[Segment] = []  # until a saccade or a rest ends it
        self._blink_s: float | None = None
        self._clock, self._period_s, self._seen_s = FrameClock(), 0.0, -math.inf
        self._t = math.nan

    def process(self, gaze: Gaze | Missing, stamp: Stamp, others: list[Event] | None = None) -> list[Event]:
        covered_s = 0.0 if math.isnan(self._t) else self._clock.advance(stamp.t - self._t)
        seen, sample = gaze, (stamp.t, 0j, 0.0, 0.0)
        if isinstance(gaze, Gaze):
            (x, y), (width_mm, height_mm) = gaze.raw_point, gaze.surface.size_mm
            sample = stamp.t, complex(x * width_mm, y * height_mm), abs(gaze.head_mm[2]), gaze.error_mm
        frame = seen.surface if isinstance(seen, Gaze) else seen, sample, covered_s, self._clock.period_s
        return [*(others or ()), *self.take(frame)]

    def take(self, frame: Frame, following: Sequence[Sample] = (), last_period_s: float = 0) -> list[Event]:
        """Takes a frame, and any samples that follow it on its surface, each within `max_gap_s` of the one before."""
        seen, sample, _, self._period_s = frame
        breaks = seen is not self._surface or sample[0] - self._seen_s > self.max_gap_s
        events = self._interrupt(frame) if breaks else []
        if isinstance(seen, Missing):
            return events
        run, self._period_s = [sample, *following], last_period_s or self._period_s
        self._t = self._seen_s = run[-1][0]
        return events + self._events(self._segmenter.extend(run))

    def end_of_stream(self, others: list[Event] | None = None, **_: Any) -> list[Event]:
        """Ends what is under way."""
        return [*(others or ()), *self._break_off(), *self._end_blink(self._t + self._period_s)]

    def current(self) -> Event | None:
        """Gives the fixation that is under way, so far."""
        segment = self._segmenter.current()
        if segment is None or segment.path_mm or not self._lasts(segment, self._t):
            return None
        return self._event("fixation", segment.first_s, self._t, segment.centre_mm)

    def _interrupt(self, frame: Frame) -> list[Event]:
        """Handles a frame that does not simply follow the last."""
        seen, (t, *_), covered_s, period_s = frame
        events = self._end_blink(self._t + covered_s) if t - self._t - covered_s > self.max_gap_s else []
        self._t = t
        reason = seen.reason if isinstance(seen, Missing) else "ok"
        if reason == "blink" or (reason == "unlit" and self._blink_s is not None):
            if self._blink_s is None:
                events += self._break_off()
                self._blink_s = t
            return events
        events += self._end_blink(t)
        elsewhere = isinstance(seen, Surface) and seen != self._surface
        if self._surface and (elsewhere or t - self._seen_s > max(self.max_gap_s, 1.5 * period_s)):
            events += self._break_off()
        if isinstance(seen, Surface):
            self._surface = seen
        return events

    def _end_blink(self, t: float) -> list[Event]:
        start_s, self._blink_s = self._blink_s, None
        return [] if start_s is None else [Event("blink", start_s, t - start_s)]

    def _break_off(self) -> list[Event]:
        events = self._events(self._segmenter.finish()) + self._end_pursuit()
        self._surface = self._last = None
        return events

    def _lasts(self, segment: Segment, end_s: float) -> bool:
        return segment.samples > 1 and end_s - segment.first_s >= self.min_fixation_s

    def _events(self, segments: list[Segment]) -> list[Event]:
        events = []
        for segment in segments:
            first_s, last_s, end_s, _, centre_mm, path_mm, _, noise_mm = segment
            if not self._lasts(segment, end_s := end_s or last_s + self._period_s):
                continue
            # Noise hides which frames were still in flight, so a saccade takes its usual time from both sides.
            half_s, glissade_s = (HALF_SACCADE_S, GLISSADE_S) if noise_mm else (0, 0)
            end_s -= half_s if segment.end_s else 0
            last, self._last = self._last, segment
            if last and (amplitude_deg := self._jump_deg(last, segment)):
                landed_s = last.last_s + self._period_s / 2 + 2 * half_s + glissade_s
                first_s = min(max(first_s, landed_s), (first_s + end_s) / 2)
                events += self._end_pursuit()
                if first_s - last.last_s <= LONGEST_SACCADE_S + self._period_s:
                    events.append(self._event("saccade", last.last_s, first_s, centre_mm - path_mm / 2, amplitude_deg))
            if path_mm:
                self._pursuit.append(segment._replace(first_s=first_s, end_s=end_s))
            else:
                events += [*self._end_pursuit(), self._event("fixation", first_s, end_s, centre_mm)]
        return events

    def _jump_deg(self, before: Segment, after: Segment) -> float:
        """Gives the amplitude of the saccade between them, or 0 if the one runs into the other."""
        jump_mm = abs(after.centre_mm - after.path_mm / 2 - before.centre_mm - before.path_mm / 2)
        jump_deg = _angle_deg(jump_mm, after.distance_mm)
        if before.path_mm or after.path_mm:  # a line's end has four times the variance of its middle
            variance = (4 if before.path_mm else 1) / before.samples + (4 if after.path_mm else 1) / after.samples
            error_mm = after.noise_mm * math.sqrt(variance)
            return jump_deg if jump_deg >= self.min_saccade_deg and jump_mm > self.following_threshold * error_mm else 0
        return jump_deg

    def _end_pursuit(self) -> list[Event]:
        if not (parts := self._pursuit):
            return []
        self._pursuit = []
        centre_mm = sum(part.centre_mm * part.samples for part in parts) / sum(part.samples for part in parts)
        length_deg = sum(_angle_deg(abs(part.path_mm), part.distance_mm) for part in parts)
        return [self._event("pursuit", parts[0].first_s, parts[-1].end_s or 0, centre_mm, length_deg)]

    def _event(self, kind: str, t: float, end_s: float, point_mm: complex, amplitude_deg: float | None = None) -> Event:
        assert self._surface
        (width_mm, height_mm), name = self._surface.size_mm, self._surface.name
        return Event(kind, t, end_s - t, None, point_mm.real / width_mm, point_mm.imag / height_mm, amplitude_deg, name)


def _angle_deg(length_mm: float, distance_mm: float) -> float:
    return 2 * math.degrees(math.atan2(length_mm / 2, distance_mm))
