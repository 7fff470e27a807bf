"""How far gaze points fall from their targets."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean, mode
from typing import Literal

from ..operators.gaze.fixations import places_of
from ..operators.messages import Gaze, Target
from ..pipeline import InputError, Missing
from ..pipeline.packet import Packet
from .procedure import Calibration

MAX_FOLDS = 7
GOOD_DEG, POOR_DEG = 2.5, 7  # what lies between is ordinary for a webcam
Grade = Literal["good", "ordinary", "poor"]


@dataclass(frozen=True)
class Accuracy:
    mean_mm: float
    mean_deg: float
    by_target_mm: dict[tuple[float, float], float]
    unseen: str  # what was kept out of the fit: "points", or only "frames" where no point could be spared

    @classmethod
    def of(cls, answers: Sequence[tuple[object, Target]], unseen: str = "points") -> "Accuracy | None":
        """Scores points before smoothing, and returns None if there are none."""
        errors_mm: dict[tuple[float, float], list[float]] = defaultdict(list)
        errors_deg = []
        for gaze, target in answers:
            if isinstance(gaze, Gaze):
                width_mm, height_mm = target.surface.size_mm
                error_mm = math.hypot(
                    (gaze.raw_point[0] - target.x) * width_mm, (gaze.raw_point[1] - target.y) * height_mm
                )
                errors_mm[target.x, target.y].append(error_mm)
                errors_deg.append(math.degrees(math.atan2(error_mm, abs(gaze.head_mm[2]))))
        if not errors_deg:
            return None
        mean_mm = sum(map(sum, errors_mm.values())) / len(errors_deg)
        by_target_mm = {point: fmean(errors) for point, errors in errors_mm.items()}
        return cls(mean_mm, fmean(errors_deg), by_target_mm, unseen)


def grade_of(error_deg: float) -> Grade:
    return "poor" if error_deg > POOR_DEG else "ordinary" if error_deg > GOOD_DEG else "good"


def cross_validate(calibration: Calibration, packets: Sequence[Packet], targets: Sequence[Target]) -> Accuracy | None:
    """Fits again without each group of targets in turn, and scores that group."""
    places = places_of(targets).tolist()

    def held_out(folds: Sequence[int], scored: Iterable[int]) -> list[tuple[object, Target]]:
        answers: list[tuple[object, Target]] = []
        for fold in scored:
            kept = [index for index, each in enumerate(folds) if each != fold]
            spared = [index for index, each in enumerate(folds) if each == fold]
            with suppress(InputError):  # too few points are left
                learned = calibration.fit([packets[index] for index in kept], [targets[index] for index in kept])
                gazes = calibration.replay(learned, [packets[index] for index in spared])
                answers += zip(gazes, (targets[index] for index in spared), strict=True)
        return answers

    by_point = held_out([place % MAX_FOLDS for place in places], range(min(MAX_FOLDS, len(set(places)))))
    return Accuracy.of(by_point) or Accuracy.of(
        held_out([index % 2 for index in range(len(targets))], (0, 1)), "frames"
    )


def unusable_targets(measured: Sequence[str], packets: Sequence[Packet], targets: Sequence[Target]) -> str:
    """Returns a sentence on the targets for which no frame gave any measurement, or nothing."""
    values: dict[Target, list[object]] = defaultdict(list)
    for packet, target in zip(packets, targets, strict=True):
        values[target] += [packet.values[name] for name in measured]
    reasons = {
        target: mode(value.reason for value in each if isinstance(value, Missing))
        for target, each in values.items()
        if all(isinstance(value, Missing) for value in each)
    }
    named = [f"({target.x:g}, {target.y:g}): {reason}" for target, reason in reasons.items()]
    more = f", and {len(named) - 4} more" if len(named) > 4 else ""
    return f"No frame was usable at {'; '.join(named[:4])}{more}." if named else ""
