"""Guides a person through a calibration, or through a correction of drift."""

import asyncio
import math
from collections.abc import Callable
from statistics import median

from ..formats.profile import Profile
from ..operators.messages import Target
from ..operators.requests import CalibrationError, Outcome, Residual
from ..pipeline import InputError
from .acceptance import check_accuracy
from .accuracy import grade_of
from .collector import SampleCollector
from .fit_process import Fit
from .fixation import Sample
from .patterns import MIDDLE, Pattern, Point
from .patterns.spoken import SPOKEN
from .presenter import Choice, Prompt, Result
from .residuals import accuracy_of

GREETING_S = 2.5
WORST_DOTS, AUTOMATIC_REDOS = 3, 2
STRAY_RATIO = 3  # to the median error of the dots
MIN_DOTS_FOR_STRAYS = 9  # of fewer, a sound corner errs as much when it is left out


class GuidedCalibration:
    """A guided calibration collects, fits and checks, and repeats the worst dots until the person accepts it.

    `replacing` says that a profile is at stake, which a poor result must not take the place of unasked.
    """

    def __init__(self, collector: SampleCollector, *, replacing: bool) -> None:
        self._collector, self._presenter, self._live = collector, collector.presenter, collector.live
        self._replacing, self._redos = replacing, 0
        self.result: Result | None = None
        self._dots: dict[Point, Target] = {}  # where each was drawn

    async def run(self, pattern: Pattern, on_fit: Callable[[list[Sample]], None] = lambda _: None) -> Profile | None:
        """Returns the profile, or None if the person discards it. `on_fit` gets the samples after each fit."""
        collector = self._collector
        pattern = SPOKEN if collector.spoken else pattern
        points, checks = list(pattern.dots), pattern.checks
        task = "Look at each place that is named" if collector.spoken else "Keep your eyes on the dot"
        while True:
            await collector.greet(f"{task}, and let your head sway a little.", GREETING_S)
            if pattern.pursuit:
                self._live.clear()
                await collector.follow(pattern.pursuit)
                points = list(pattern.dots)
            total = len(points) + len(checks)
            await self._collect(points, total)
            # The checks follow at once, and are scored afterwards, so that nobody waits for a fit with their eyes.
            checked = [await collector.look_at(point, (len(points) + n) / total) for n, point in enumerate(checks)]
            await self._presenter.ask(Prompt("Working it out…", "Done." * collector.spoken, done=1))
            fit = await asyncio.wrap_future(self._live.fit([sample for _, samples in checked for sample in samples]))
            self.result = result = self._result(fit)
            points = [point for point, target in self._dots.items() if (target.x, target.y) in result.worst]
            on_fit(collector.samples)
            speech = f"{result.grade.capitalize()}: {result.mean_mm:.0f} millimetres." * collector.spoken
            choice = (await self._presenter.ask(Prompt(speech=speech, result=result))).choice
            if choice != "redo":
                return fit.profile if choice == "keep" else None
            self._redos += 1

    async def _collect(self, points: list[Point], total: int) -> None:
        for number, point in enumerate(points):
            target, samples = await self._collector.look_at(point, number / total)
            self._live.collected[point], self._dots[point] = samples, target
            if number == len(points) // 2 and self._collector.head_is_still:
                samples += await self._collector.ask_for_sway(point, number / total)

    def _result(self, fit: Fit) -> Result:
        if not (checked := fit.checked):
            raise CalibrationError("The eyes could not be read at any of the dots that check it. Try again.")
        fitted = {residual.target: residual for residual in fit.outcome.residuals}
        dots = [fitted.get(point := (target.x, target.y), Residual(point)) for target in self._dots.values()]
        # Where no dot could be left out, their errors say little, so all are redone.
        count = WORST_DOTS if fit.outcome.unseen == "points" else None
        worst = sorted(dots, key=lambda dot: math.inf if dot.error_mm is None else dot.error_mm, reverse=True)[:count]
        useless, seen = _is_useless(checked, fit.outcome), [residual for residual in checked.residuals if residual.gaze]
        grade = "poor" if useless else grade_of(checked.mean_deg)
        return Result(
            checked.mean_mm,
            checked.mean_deg,
            grade,
            fit.warnings + ([] if grade == "good" else self._advice(dots)),
            self._collector.surface.size_mm,
            seen,
            dots,
            [dot.target for dot in worst],
            self._after_poor(useless=useless) if grade == "poor" else "keep",
        )

    def _advice(self, dots: list[Residual]) -> list[str]:
        errors_mm = [dot.error_mm for dot in dots if dot.error_mm is not None]
        strays = sum(error_mm > STRAY_RATIO * median(errors_mm) for error_mm in errors_mm)
        strays *= len(dots) >= MIN_DOTS_FOR_STRAYS
        unread = sum(not any(each.target for each in self._live.collected[point]) for point in self._dots)
        found = {
            f"The eyes could not be read at {unread} of the dots.": unread,
            f"{strays} of the dots went far worse than the rest, so a redo should help.": strays,
            "Your head hardly moved. Let it sway a little.": self._collector.head_is_still,
        }
        return [words for words, holds in found.items() if holds]

    def _after_poor(self, *, useless: bool) -> Choice:
        return "redo" if self._redos < AUTOMATIC_REDOS else "discard" if self._replacing or useless else "keep"


def _is_useless(checked: Outcome, fitted: Outcome) -> bool:
    """Tells whether the check dots were missed by about as much as a guess that ignores the eyes would miss them."""
    dots = checked.residuals if len(checked.residuals) > 1 else fitted.residuals  # no guess misses a lone dot
    try:
        check_accuracy(accuracy_of(checked), [Target(*dot.target, checked.surface) for dot in dots])
    except InputError:
        return True
    return False


async def guide_drift_correction(collector: SampleCollector, whose: str = "the") -> Outcome:
    """Moves the live calibration's profile so that one look lands on its target, and returns that look's error."""
    place = "centre" if collector.spoken else "dot"
    await collector.greet(f"Look at the {place}, to correct drift in {whose} profile.", GREETING_S)
    prompt, target = await collector.show(MIDDLE, 0)
    if not (outcome := await collector.wait_for(collector.live.drift(target, timeout_s=None), prompt)):
        raise CalibrationError("The eyes could not be read, so nothing was changed. Try again.")
    return outcome
