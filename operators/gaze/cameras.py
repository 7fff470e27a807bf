"""What the operators for several cameras share: their lenses, and finding where they stand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ...pipeline import InputError, Missing
from ...pipeline.codec import formerly
from ..geometry import Array, length
from ..geometry.camera import Lens
from ..geometry.head import Head, plausible_lens
from ..geometry.rig import Observations, Rig, guess_rig, refine_rig

MAX_RESIDUAL = 5  # in standard deviations; a camera with a larger residual disagrees with the others
NEAREST_FIRST = "blink", "no_iris", "too_dark", "unlit", "other_person", "no_face"


@dataclass(frozen=True)
class Cameras:
    lenses: dict[str, Lens]  # by name, in the rig's order
    rig: Rig
    median_eyes_mm: Annotated[Array, formerly("usual_eyes_mm")]
    blind: list[str]  # those that saw nothing during calibration


def plausible_lenses(names: Iterable[str], frames: Sequence[Mapping[str, Head]]) -> dict[str, Lens]:
    """Returns a lens for each camera that saw the eyes."""
    heads = {name: [frame[name] for frame in frames if name in frame] for name in names}
    return {name: plausible_lens(each) for name, each in heads.items() if each}


def lens_for(name: str, lenses: Mapping[str, Lens], head: Head) -> Lens:
    try:
        return lenses[name].resized(head.lens.size_px)
    except InputError as error:
        raise InputError(f"Camera '{name}': {error}") from error


def calibrate_cameras(given: Iterable[str], lenses: dict[str, Lens], seen: Observations) -> Cameras:
    """Finds the cameras' poses from a stack of frames, and refuses cameras that disagree."""
    names, (guess, placed) = list(lenses), guess_rig(seen)
    if not placed.all():
        raise InputError(
            f"Camera '{names[placed.argmin()]}' never saw the face at the same time as the others. "
            "Check that their clocks agree, or raise the graph's tolerance_s."
        )
    rig = refine_rig(guess, seen, np.array([lens.known for lens in lenses.values()]))
    eyes_mm, residuals = rig.triangulate(seen)
    median_residuals = [np.median(length(residuals[seen.present[:, camera], camera])) for camera in range(len(names))]
    if max(median_residuals) > MAX_RESIDUAL:
        raise InputError(
            f"Camera '{names[np.argmax(median_residuals)]}' disagrees with the others about where the face is. "
            "Check that it is not mirrored or late, and that it stays still."
        )
    return Cameras(lenses, rig, np.median(eyes_mm, axis=0), [name for name in given if name not in lenses])


def best_reason(views: Iterable[object]) -> Missing:
    """Returns the reason of the camera that came nearest to an answer."""
    reasons = [view for view in views if isinstance(view, Missing)]
    return min(reasons, key=lambda each: (*NEAREST_FIRST, each.reason).index(each.reason), default=Missing("no_face"))
