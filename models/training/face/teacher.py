"""Samples that a teacher labels, so that the steady network can learn from real photos, whose gaze is unknown.

The teacher's answer follows its crop a little. Its mean over several crops of one picture does so far less, and is
the label of each (data distillation; Radosavovic et al., 2018).
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Generic, NamedTuple

import numpy as np
from scipy.special import softmax

from ...eye import SCLERA
from ...loader import Network
from ...strip import PORTRAIT_PX_PER_MM
from ..sampling import Array, Column
from .dataset import Placing, cut_eyes, tracked

SLIP = 0.7  # of the crops' mean. With their own shifts, they are then misplaced about as by a face tracker.
PAIRS, SHIFT_MM, LOG_ZOOM, ROLL_RAD = 2, 0.75, 0.03, 0.02
_opened = cache(Network)


class TaughtBatch(NamedTuple, Generic[Column]):
    """Is laid out as an `EyeBatch`, but the frames of a person are crops of one picture."""

    crops: Column
    facings: Column
    shares: Column
    points_px: Column
    sigmas_px: Column


def make_taught_batch(
    seed: Sequence[int], paths: Sequence[Path], teacher: Path, *, clean: bool = False
) -> TaughtBatch[Array]:
    """With `clean`, the teacher finds the points in the portrait as it was before it was covered and filmed."""
    rng, network, people = np.random.default_rng(seed), _opened(teacher), []
    for path in paths:
        ((portrait, picture, picture_from_portrait, middle),) = tracked(rng, path, 1, SLIP)
        placings = [placing for _ in range(PAIRS) for placing in _either_side(rng, middle)]
        to_crops = np.array([placing.portrait_from_crops() for placing in placings])
        crops = np.array([cut_eyes(picture, picture_from_portrait @ each) for each in to_crops])
        facings = np.array([placing.facings() for placing in placings])
        scores, points_px, sigmas_px = map(np.array, zip(*map(network, crops, facings), strict=True))
        if clean:
            clean_crops = (cut_eyes(portrait.image, each) for each in to_crops)
            points_px = np.array([each[1] for each in map(network, clean_crops, facings)])

        linear, offsets_px = to_crops[..., :2, :2].mT, to_crops[..., None, :2, 2]
        points_px = ((points_px @ linear + offsets_px).mean(0) - offsets_px) @ np.linalg.inv(linear)
        sigmas_px[:] = np.exp(np.log(sigmas_px).mean(0))
        shares = np.rint(255 * softmax(scores, axis=2)[:, :, SCLERA:]).astype("u1")
        people.append((crops, facings, shares, points_px.astype("f4"), sigmas_px))
    return TaughtBatch(*map(np.array, zip(*people, strict=True)))


def _either_side(rng: np.random.Generator, middle: Placing) -> list[Placing]:
    """Returns two placings that stray in opposite ways, so that what the teacher follows of them cancels."""
    shifts_px = PORTRAIT_PX_PER_MM * rng.normal(0, SHIFT_MM, (2, 2))
    warp = complex(rng.normal(0, LOG_ZOOM), rng.normal(0, ROLL_RAD))
    return [
        Placing(middle.middles_px + way * shifts_px, middle.right_px * np.exp(way * warp), middle.facing)
        for way in (1, -1)
    ]
