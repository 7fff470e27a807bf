"""What the operators for several cameras share: their lenses, and finding where they stand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...pipeline import InputError, Missing
from ..geometry import Array, length
from ..geometry.camera import Lens
from ..geometry.head import Head, plausible_lens
from ..geometry.rig import Glimpses, Rig, guess_rig, refine_rig

STRAINED = 5  # a camera that misses the eyes by this many of its standard deviations disagrees with the others
NEAREST_FIRST = "blink", "no_iris", "no_face"


@dataclass(frozen=True)
class Cameras:
    lenses: dict[str, Lens]  # by name, in the rig's order
    rig: Rig
    usual_eyes_mm: Array
    blind: list[str]  # those that saw nothing during calibration


def plausible_lenses(names: Iterable[str], frames: Sequence[Mapping[str, Head]]) -> dict[str, Lens]:
    """Of the cameras that saw the eyes."""
    heads = {name: [frame[name] for frame in frames if name in frame] for name in names}
    return {name: plausible_lens(each) for name, each in heads.items() if each}


def lens_for(name: str, lenses: Mapping[str, Lens], head: Head) -> Lens:
    try:
        return lenses[name].resized(head.lens.size_px)
    except InputError as error:
        raise InputError(f"Camera '{name}': {error}") from error


def survey_cameras(given: Iterable[str], lenses: dict[str, Lens], seen: Glimpses) -> Cameras:
    """From a stack of frames."""
    names, (guess, placed) = list(lenses), guess_rig(seen)
    if not placed.all():
        raise InputError(
            f"Camera '{names[placed.argmin()]}' never saw the face at the same time as the others. "
            "Check that their clocks agree, or raise the graph's tolerance_s."
        )
    rig = refine_rig(guess, seen, np.array([lens.known for lens in lenses.values()]))
    eyes_mm, misses = rig.triangulate(seen)
    strains = [np.median(length(misses[seen.present[:, camera], camera])) for camera in range(len(names))]
    if max(strains) > STRAINED:
        raise InputError(
            f"Camera '{names[np.argmax(strains)]}' disagrees with the others about where the face is. "
            "Check that it is not mirrored or late, and that it stays still."
        )
    return Cameras(lenses, rig, np.median(eyes_mm, axis=0), [name for name in given if name not in lenses])


def best_reason(views: Iterable[object]) -> Missing:
    """From the camera that came nearest to an answer."""
    reasons = [view for view in views if isinstance(view, Missing)]
    return min(reasons, key=lambda each: (*NEAREST_FIRST, each.reason).index(each.reason), default=Missing("no_face"))
