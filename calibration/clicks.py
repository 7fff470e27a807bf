"""Improves a profile from clicks, and keeps the result only if it proves better.

The uncertainty of a click is from Yang and Du, "Tri-Cam: Practical Eye Gaze Tracking via Camera Network".
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..formats.profile import Learned, Profile
from ..operators.geometry import Array
from ..operators.messages import Click, Gaze, Surface, Target
from ..pipeline import InputError
from ..pipeline.codec import from_plain
from ..pipeline.packet import Packet
from .procedure import Calibration

CLICK_SIGMA_MM = 26.2  # along each axis: the paper's clicks miss the gaze by 32.8 mm on average
LINGER_S = 0.2  # the eyes stay this long after the release
FRAMES_PER_CLICK = 3  # more add little, since they all share the click's error
MAX_CLICKS, MIN_TEST_CLICKS = 200, 12
KERNEL_SIGMA_MM = 2 * CLICK_SIGMA_MM  # a point much further than this from a click explains nothing of it
MIN_MEAN_SCORE = 0.35  # that a fit must earn. Clicks made while looking elsewhere give it 0.1.
MIN_Z_SCORE = 1.3  # standard errors by which it must also beat the fit in use


class Example(NamedTuple):
    """An example is a target, and the frames in which the person looked at it."""

    target: Target
    frames: list[Packet]


def examples_at(clicks: Iterable[Click], frames: Sequence[Packet], surface: Surface) -> list[Example]:
    """Returns an example for each click that has frames between its press and `LINGER_S` after its release."""
    examples = []
    for click in clicks:
        first = bisect_left(frames, click.t, key=attrgetter("stamp.t"))
        count = bisect_right(frames, click.t + click.duration_s + LINGER_S, key=attrgetter("stamp.t")) - first
        if chosen := [frames[first + round(n)] for n in np.linspace(0, count - 1, min(count, FRAMES_PER_CLICK))]:
            examples.append(Example(Target(click.x, click.y, surface, CLICK_SIGMA_MM), chosen))
    return examples


class ClickLearner:
    """A learner refits as clicks arrive, and adopts a fit that wins a paired test on held-out clicks.

    `profile` is always the best so far, and None until there is one.
    """

    def __init__(self, calibration: Calibration, profile: Profile | None) -> None:
        self._calibration, self.profile = calibration, profile
        pairs = zip(*calibration.recall(profile, Target), strict=True) if profile else ()
        stored = [Example(target, [frame for frame, _ in run]) for target, run in groupby(pairs, lambda pair: pair[1])]
        self._explicit = [example for example in stored if not example.target.sigma_mm]
        self._clicks = [example for example in stored if example.target.sigma_mm]
        self._unseen = 0  # how many of the latest clicks the profile was not fitted to

    def update(self, clicks: Sequence[Example]) -> bool:
        """Takes in more clicks, and returns whether the profile has changed."""
        self._clicks = [*self._clicks, *clicks][-MAX_CLICKS:]
        self._unseen = min(self._unseen + len(clicks), len(self._clicks))
        if self._unseen < MIN_TEST_CLICKS:
            return False
        baseline = self._scores(self.profile.nodes if self.profile else {}, self._clicks[-self._unseen :])
        bases = [self._explicit]
        if self._explicit and len(self._clicks) >= 4 * MIN_TEST_CLICKS:
            bases.append([])  # clicks alone do better once the camera or the screen has moved
        scores, base = max(((self._cross_validate(base), base) for base in bases), key=lambda pair: pair[0].mean())
        gains = scores - baseline
        if scores.mean() < MIN_MEAN_SCORE or gains.mean() <= MIN_Z_SCORE * gains.std() / math.sqrt(len(gains)):
            return False
        self._adopt(self._fit([*base, *self._clicks]))
        return True

    def _cross_validate(self, base: list[Example]) -> Array:
        """Scores each half of the unseen clicks by a fit without it. Neighbours are often on one button."""
        seen, unseen = self._clicks[: -self._unseen], self._clicks[-self._unseen :]
        halves = unseen[: len(unseen) // 2], unseen[len(unseen) // 2 :]
        try:
            fits = [self._fit([*base, *seen, *other]) for other in reversed(halves)]
        except InputError:  # too few, or too close together
            return np.zeros(len(unseen))
        return np.concatenate(list(map(self._scores, fits, halves)))

    def _fit(self, examples: Sequence[Example]) -> dict[str, Learned]:
        return self._calibration.fit(*_by_frame(examples))

    def _adopt(self, learned: dict[str, Learned]) -> None:
        profile = self._calibration.profile(*_by_frame([*self._explicit, *self._clicks]), learned)
        if before := self.profile:
            explicit = before.nodes if before.explicit is None else before.explicit
            origin = before.corrected(learned).origin
            self.profile = replace(
                profile, explicit=explicit, settings=before.settings, frames=before.frames, origin=origin
            )
        else:
            self.profile = replace(profile, explicit={}, settings={})
        self._unseen = 0

    def _scores(self, learned: dict[str, Learned], clicks: Sequence[Example]) -> Array:
        """Returns a Gaussian kernel of each click's residual: 1 where the gaze falls on it, and 0 far away."""
        answers, scores = iter(self._calibration.replay(learned, _by_frame(clicks)[0])), []
        for target, frames in clicks:
            points = [gaze.raw_point for _ in frames if isinstance(gaze := next(answers), Gaze)]
            residual = np.mean(points, axis=0) - (target.x, target.y) if points else np.inf
            scores.append(
                math.exp(-np.square(np.multiply(residual, target.surface.size_mm)).sum() / (2 * KERNEL_SIGMA_MM**2))
            )
        return np.array(scores)


def without_clicks(profile: Profile) -> Profile:
    """Returns the explicit calibration, as it was before the first click."""
    if profile.explicit == {}:
        raise InputError("This profile was learned from clicks alone, so it has no explicit calibration. Delete it.")
    kept = [index for index, target in enumerate(profile.targets) if not from_plain(Target, target).sigma_mm]
    measured = {name: profile.measurements_of(name) for name in profile.measurements}
    measurements = {name: [values[index] for index in kept] for name, values in measured.items()}
    targets = [profile.targets[index] for index in kept]
    nodes = profile.explicit or profile.nodes
    return replace(profile, nodes=nodes, targets=targets, measurements=measurements, explicit=None, origin="")


def _by_frame(examples: Sequence[Example]) -> tuple[list[Packet], list[Target]]:
    frames = [frame for example in examples for frame in example.frames]
    return frames, [example.target for example in examples for _ in example.frames]
