"""Which of the eyes give the point."""

from dataclasses import replace
from typing import Literal

from ..messages import Rays

EyeChoice = Literal["auto", "both", "left", "right"]
Pair = tuple[bool, bool]


def chosen_eyes(choice: EyeChoice, *, mirrored: bool) -> Pair:
    """Returns whether each eye of the picture is allowed. A mirrored picture shows the left eye as a right one."""
    left, right = choice != "right", choice != "left"
    return (right, left) if mirrored else (left, right)


def with_eyes(rays: Rays, eyes: Pair) -> Rays:
    """Returns the rays as if any other eye were shut."""
    if all(eyes):
        return rays
    return replace(rays, open=(rays.open[0] and eyes[0], rays.open[1] and eyes[1]), appearance=None)
