"""Cuts noisy gaze into stretches of rest and of steady motion, as the samples arrive.

It is penalised least squares, solved by optimal partitioning. A candidate is the best account of the samples so far,
given the sample at which its last segment starts. Candidates that fall behind are dropped, and the segments on which
the rest agree are final. Points are complex numbers, in millimetres on the surface.
"""

import math
from bisect import bisect
from collections import deque
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice, pairwise
from operator import itemgetter
from typing import Final, NamedTuple

PRIOR_NOISE = 0.15  # the scatter along one axis, over `error_mm`, where there are too few steps to measure it
LEAST_NOISE_DEG = 0.15  # the eye's own drift within a fixation
MEDIAN_STEP = 1.665  # between two samples of white noise in the plane, in standard deviations
FEWEST_STEPS, FIRST_STEPS, STEPS_KEPT = 5, 15, 150
SPIKE_STEP = 4.5  # standard deviations
LEAST_GAIN = 2.5  # a cut that explains fewer variances of the noise than this is given up
MIN_MOVING_SAMPLES, SETTLING_SAMPLES = 5.0, 30.0  # after the second, a segment's start is no longer in doubt
MAX_CANDIDATES, MAX_SPEED_DEG_S = 6, 40
FOLLOWING_MEMORY_S = 3
# In gaze that is noisier or slower than 0.65° at 30 Hz, a run of saccades can pass for motion, so that costs more.
COARSE_DEG_ROOT_S = 0.12
LONGEST_STRAY_STEP_S = 0.06  # a slower camera seldom catches a saccade in flight

Sample = tuple[float, complex, float, float]  # t, the point, the distance to the eyes and error_mm
# A candidate is a plain tuple of floats, with which Python is quickest, since several are made for every frame of a
# study. It holds its cost, the cost before its last segment, and that segment's count, sums and moments along x and y,
# cost of motion, whether it moves, and start. A moment is twice the sum of each point times its number from the middle.
Candidate = tuple[float, float, float, float, float, float, float, float, bool, "Start"]
COST: Final = 0
COUNT: Final = 2
MOVES: Final = 8
START: Final = 9


@dataclass(slots=True)
class Start:
    """This is where a segment starts."""

    t: float
    before_s: float  # the time of the sample before
    earlier: Candidate | None  # which ended there, until its segments are final
    moved_s: float  # when the last motion ended


class Criteria(NamedTuple):
    """Each cost is the squared error that a choice must save, in variances of the noise."""

    cut_cost: float
    motion_cost: float
    following_cost: float  # of motion straight after motion; it fades into `motion_cost`
    min_shift_deg: float
    min_speed_deg_s: float


class Segment(NamedTuple):
    first_s: float
    last_s: float
    end_s: float | None  # of the next sample, unless the gaze broke off
    samples: int
    centre_mm: complex
    path_mm: complex  # from where it starts to where it ends, or 0 at rest
    distance_mm: float
    noise_mm: float


class Segmenter:
    """A segmenter gives the same segments whether it gets its samples singly or all at once."""

    def __init__(self, criteria: Criteria) -> None:
        self._criteria = criteria
        self._steps_mm: deque[float] = deque(maxlen=STEPS_KEPT)
        self._waiting: list[Sample] = []  # the first of all, until their noise is known
        self._held: Sample | None = None  # until the next one shows whether it is a spike
        self._candidates: list[Candidate] = []
        self._best: Candidate | None = None
        self._before_mm, self._t, self._moved_s = 0j, 0.0, -math.inf
        self._coarseness = 1.0
        self._measure(1, 0)

    def extend(self, samples: Iterable[Sample]) -> list[Segment]:
        """Takes samples that follow one another closely, and returns the segments that they make final."""
        segments, samples = [], iter(samples)
        if (lacking := FIRST_STEPS - len(self._steps_mm)) > 0:
            self._waiting += islice(samples, lacking + 1 - len(self._waiting))
            if len(self._waiting) <= lacking:
                return []
            segments = self._release()
        return segments + self._partition(self._despiked(samples, self._steps_mm))

    def finish(self) -> list[Segment]:
        """Ends the last segment. The next sample starts afresh."""
        segments = self._release() + self._partition([self._held] if self._held else [])
        if best := self._best:
            segments += [*self._final_before(best), self._segment(best, self._t, None)]
            self._moved_s = self._t if best[MOVES] else best[START].moved_s
        self._candidates, self._best, self._held = [], None, None
        return segments

    def current(self) -> Segment | None:
        """Gives the segment that is under way, on the evidence so far."""
        if self._waiting:  # a copy makes do with what is known of the noise
            (early := deepcopy(self))._release()
            return early.current()
        return self._segment(self._best, self._t, None) if self._best else None

    def _release(self) -> list[Segment]:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return []
        self._steps_mm.extend(abs(later[1] - earlier[1]) for earlier, later in pairwise(waiting))
        self._measure(*waiting[-1][2:])
        return self._partition(self._despiked(waiting, deque()))

    def _measure(self, distance_mm: float, error_mm: float) -> None:
        """Finds the noise from the steps between samples. Saccades lie far above their median, and are left out."""
        steps_mm, criteria, mm_per_deg = sorted(self._steps_mm), self._criteria, math.radians(distance_mm)
        self._noise_mm = PRIOR_NOISE * error_mm
        if len(steps_mm) >= FEWEST_STEPS:
            self._noise_mm = steps_mm[bisect(steps_mm, 2.5 * steps_mm[len(steps_mm) // 2]) // 2] / MEDIAN_STEP
        self._distance_mm, self._until_measured = distance_mm, max(5, len(steps_mm) // 5)
        sigma_mm = max(self._noise_mm, LEAST_NOISE_DEG * mm_per_deg)
        shift_mm = criteria.min_shift_deg * mm_per_deg
        self._spike_mm = max(SPIKE_STEP * sigma_mm, shift_mm)
        speeds_mm_s = criteria.min_speed_deg_s * mm_per_deg, MAX_SPEED_DEG_S * mm_per_deg
        cut = criteria.cut_cost * sigma_mm**2
        self._motion_costs = criteria.motion_cost * sigma_mm**2, criteria.following_cost * sigma_mm**2
        self._noise_share = self._noise_mm / mm_per_deg / COARSE_DEG_ROOT_S
        self._limits = cut, max(cut - LEAST_GAIN * sigma_mm**2, cut / 2), shift_mm, *speeds_mm_s

    def _despiked(self, samples: Iterable[Sample], steps_mm: deque[float]) -> Iterator[Sample]:
        """Gives each sample once the next is known. One from which the gaze comes straight back is put in line."""
        held, before_mm = self._held, self._before_mm
        for sample in samples:
            if held is None:
                before_mm = sample[1]
            else:
                steps_mm.append(step_mm := abs(sample[1] - held[1]))
                if step_mm > self._spike_mm and (
                    abs(sample[1] - before_mm) < min(abs(held[1] - before_mm) / 2, self._spike_mm)
                ):
                    held = held[0], (before_mm + sample[1]) / 2, held[2], held[3]
                before_mm = held[1]
                yield held
            held = sample
        self._held, self._before_mm = held, before_mm

    def _partition(self, samples: Iterable[Sample]) -> list[Segment]:
        """Every cost here leaves out the sum of the squared points, which all candidates share."""
        segments: list[Segment] = []
        candidates, best, before_s, until_measured = self._candidates, self._best, self._t, self._until_measured
        cut, beam, shift_mm, slowest_mm_s, fastest_mm_s = self._limits
        for t, point_mm, distance_mm, error_mm in samples:
            if (until_measured := until_measured - 1) < 0:
                self._measure(distance_mm, error_mm)
                cut, beam, shift_mm, slowest_mm_s, fastest_mm_s = self._limits
                until_measured = self._until_measured
            x, y, winner, grown = point_mm.real, point_mm.imag, None, []
            least = limit = math.inf
            for each in candidates:
                _, cost_before, count, sum_x, sum_y, moment_x, moment_y, motion_cost, _, start = each
                moment_x += count * x - sum_x
                moment_y += count * y - sum_y
                count += 1.0
                sum_x += x
                sum_y += y
                cost, moves = cost_before - (sum_x * sum_x + sum_y * sum_y) / count, False
                squared = moment_x * moment_x + moment_y * moment_y
                if count > 2.0 and (gain := 3.0 * squared / (count * count * count - count)) > motion_cost:
                    length_mm, span_s = 6.0 * math.sqrt(squared) / (count * count + count), t - start.t
                    if shift_mm < length_mm and slowest_mm_s * span_s < length_mm < fastest_mm_s * span_s:
                        cost, moves = cost + motion_cost - gain, True
                if cost <= limit:
                    candidate = cost, cost_before, count, sum_x, sum_y, moment_x, moment_y, motion_cost, moves, start
                    grown.append(candidate)
                    if cost < least and not (winner and _is_doubtful(candidate, shift_mm)):
                        least, limit, winner = cost, cost + beam, candidate
            # The sample may start a segment, or be a stray that belongs to none, as in mid-saccade, at half the cost.
            cost_before = best[COST] + cut if best else cut
            if (cost := cost_before - (x * x + y * y)) < limit:
                start, motion_cost = self._start(t, before_s, best)
                grown.append((cost, cost_before, 1.0, x, y, 0.0, 0.0, motion_cost, False, start))
                if not winner or (cost - cut / 2 < least and t - before_s < LONGEST_STRAY_STEP_S):
                    winner = (least := cost - cut / 2), cost_before, 1.0, x, y, 0.0, 0.0, motion_cost, False, start
            best, before_s, candidates = winner, t, grown
            if winner is not grown[0]:  # so those before it may have fallen behind
                limit, candidates = least + beam, []
                for each in grown:  # before Python 3.12, a comprehension costs a call
                    if each[COST] <= limit:
                        candidates.append(each)
            if len(candidates) > MAX_CANDIDATES:
                candidates.remove(max(candidates, key=itemgetter(COST)))
            assert best
            settled = best[COUNT] >= SETTLING_SAMPLES or (len(candidates) == 1 and candidates[0] is best)
            if settled and best[START].earlier:
                segments += self._final_before(best)
                candidates = _following(candidates, best)
        self._candidates, self._best, self._t, self._until_measured = candidates, best, before_s, until_measured
        return segments

    def _start(self, t: float, before_s: float, earlier: Candidate | None) -> tuple[Start, float]:
        """Begins a segment after that candidate, and says what motion would cost in it."""
        moved_s = self._moved_s if earlier is None else before_s if earlier[MOVES] else earlier[START].moved_s
        usual, following = self._motion_costs
        motion_cost = usual - (usual - following) * math.exp((moved_s - t) / FOLLOWING_MEMORY_S)
        if earlier:
            coarseness = self._noise_share * math.sqrt(t - before_s)
            self._coarseness = coarseness if coarseness > 1.0 else 1.0
        return Start(t, before_s, earlier, moved_s), motion_cost * self._coarseness

    def _final_before(self, candidate: Candidate) -> list[Segment]:
        """Gives the segments before the candidate's last, and lets go of them."""
        segments, start = [], candidate[START]
        while earlier := start.earlier:
            segments.append(self._segment(earlier, start.before_s, start.t))
            start.earlier, start = None, earlier[START]
        return segments[::-1]

    def _segment(self, candidate: Candidate, last_s: float, end_s: float | None) -> Segment:
        _, _, count, sum_x, sum_y, moment_x, moment_y, _, moves, start = candidate
        centre_mm = complex(sum_x, sum_y) / count
        path_mm = complex(moment_x, moment_y) * (6 / (count * count + count)) if moves else 0j
        return Segment(start.t, last_s, end_s, int(count), centre_mm, path_mm, self._distance_mm, self._noise_mm)


def _is_doubtful(candidate: Candidate, shift_mm: float) -> bool:
    """Says whether it ends in a motion that is still too short, or in two rests that are too near each other."""
    _, _, count, sum_x, sum_y, _, _, _, moves, start = candidate
    if moves or start.earlier is None:
        return moves and count < MIN_MOVING_SAMPLES
    _, _, earlier_count, earlier_x, earlier_y, _, _, _, moved, _ = start.earlier
    return not moved and (
        math.hypot(sum_x / count - earlier_x / earlier_count, sum_y / count - earlier_y / earlier_count) < shift_mm
    )


def _following(candidates: list[Candidate], best: Candidate) -> list[Candidate]:
    """Keeps the best, and those whose last segment comes straight after its own."""
    start = best[START]
    return [
        each for each in candidates if each is best or ((earlier := each[START].earlier) and earlier[START] is start)
    ]
