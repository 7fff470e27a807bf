"""Finds an eye that does not follow the targets, so that a calibration can leave it out."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..operators.gaze.eye_choice import EyeChoice, chosen_eyes
from ..operators.geometry import length
from ..operators.messages import BOTH_EYES, EYE_NAMES, EyePair, Target, with_eyes
from ..pipeline.packet import Packet
from .looks import Looks, looks_by_surface, misfit
from .procedure import Calibration

FOLLOWS_BELOW, STRAYS_ABOVE, WORSE_RATIO = 0.35, 0.5, 2.5  # for the share of the targets' spread that an eye misses
MIN_GAIN_RATIO = 0.4  # of how far one eye moves to how far the other does
SQUINT_RAD = math.radians(20)  # the steady gap between the eyes' points. Uncalibrated, sound eyes show up to 12.
log = logging.getLogger("gazepipe")


def binocular(calibration: Calibration) -> Calibration:
    """Returns the calibration without the user's choice of an eye, which a mirrored picture would get wrong so far."""
    graph = calibration.graph
    return Calibration(graph.with_nodes(*(node.with_parameter("eye", "both", "") for node in graph.using("mapper"))))


def with_usable_eyes(
    calibration: Calibration, frames: Sequence[Packet], targets: Sequence[Target | None]
) -> list[Packet]:
    """Returns the frames as if an eye that does not follow the targets, or that the user left out, were shut."""
    mappers = calibration.graph.using("mapper")
    choice: EyeChoice = mappers[0].parameters.get("eye", "auto") if mappers else "both"
    if choice == "both":
        return list(frames)
    if (looks := next(iter(looks_by_surface(binocular(calibration).replay({}, frames), targets)), None)) is None:
        return list(frames)
    eyes = _following_eyes(looks) if choice == "auto" else chosen_eyes(choice, mirrored=looks.orientation().mirrored)
    return [
        replace(
            frame, values=frame.values | {name: with_eyes(frame.values[name], eyes) for name in calibration.measured}
        )
        for frame in frames
    ]


def _following_eyes(looks: Looks) -> EyePair:
    seen = np.isfinite(looks.eyes_mm).all((1, 2))
    if seen.sum() < 4:
        return BOTH_EYES
    each_mm = looks.eyes_mm[seen].swapaxes(0, 1)
    misses = [misfit(looks.targets_mm[seen], eye_mm) for eye_mm in each_mm]
    spreads_mm, off_head_mm = length(each_mm.std(1)), length(np.median(each_mm - looks.heads_mm[seen, :2], axis=1))
    gap_rad = length(np.median(each_mm[0] - each_mm[1], axis=0)) / abs(looks.heads_mm[:, 2].mean())
    for bad, good in (0, 1), (1, 0):
        if misses[good] > FOLLOWS_BELOW:
            continue
        if spreads_mm[bad] < MIN_GAIN_RATIO * spreads_mm[good]:
            fault = "hardly moves"
        elif misses[bad] > max(STRAYS_ABOVE, WORSE_RATIO * misses[good]):
            fault = "does not follow the targets"
        elif gap_rad > SQUINT_RAD and off_head_mm[bad] > off_head_mm[good]:
            fault = "points away from the other"
        else:
            continue
        names = EYE_NAMES[::-1] if looks.orientation(good).mirrored else EYE_NAMES
        log.warning(
            "The %s eye %s, so the %s one is used alone. To use both, calibrate with --set mapper.eye=both.",
            *(names[bad], fault, names[good]),
        )
        return good == 0, good == 1
    return BOTH_EYES
