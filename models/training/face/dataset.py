"""Samples to train on, each of which is several frames of one person before one camera."""

from collections.abc import Sequence
from pathlib import Path
from typing import Generic, NamedTuple

import cv2
import numpy as np

from ...eye import CROP_MIDDLE_PX, CROP_MM_PER_PX, CROP_SIZE_PX, INNER, IRIS, OUTER, SCLERA
from ...strip import PORTRAIT_PX_PER_MM, STRIP_EYES_PX, STRIP_MM_PER_PX, STRIP_SIZE_PX
from ..camera import Camera
from ..portraits import Portrait, read_portraits
from ..sampling import Array, Column, cut, placed
from .occlusion import occlude

FRAMES_A_PERSON = 4
CAMERA_PX_PER_MM = 0.38, 2.0  # from an iris of 4 pixels to all that a crop can use


class Batch(NamedTuple, Generic[Column]):
    """Holds samples in columns, whose first two axes are the person and the frame."""

    crops: Column
    strips: Column
    shares: Column  # of each pixel of each crop, for the sclera and the iris
    points_px: Column  # in the crops
    facings: Column
    mirrored: Column
    people: Column  # the number in each person's file name


def make_batch(seed: Sequence[int], paths: Sequence[Path]) -> Batch[Array]:
    """Makes a sample of each person, and mirrors every second one."""
    rng, frames = np.random.default_rng(seed), []
    for place, path in enumerate(paths):
        camera = Camera.random(rng, *CAMERA_PX_PER_MM)
        for portrait in read_portraits(rng, path, FRAMES_A_PERSON):
            frames.append((*_frame(rng, portrait, camera, mirrored=place % 2 == 1), int(path.stem)))
    columns = map(np.array, zip(*frames, strict=True))
    return Batch(*(column.reshape(len(paths), FRAMES_A_PERSON, *column.shape[1:]) for column in columns))


def _frame(rng: np.random.Generator, portrait: Portrait, camera: Camera, *, mirrored: bool) -> tuple[Array, ...]:
    middles_px = portrait.points_px[:, [INNER, OUTER]].mean(1)
    occlude(rng, portrait.image, portrait.mask, middles_px)
    picture, picture_from_portrait = camera.film(rng, portrait.image, PORTRAIT_PX_PER_MM)
    # A mirrored face is had by swapping the eyes and turning the strip over.
    eyes, side = ([1, 0], -1) if mirrored else ([0, 1], 1)

    # The crops are misplaced by what a face tracker gets wrong.
    slip = 2.5 if rng.random() < 0.06 else 1
    middles_px += slip * PORTRAIT_PX_PER_MM * (rng.normal(0, 0.8, 2) + rng.normal(0, 0.6, (2, 2)))
    turn = np.exp(1j * slip * rng.normal(0, 0.035))
    right_px = turn * PORTRAIT_PX_PER_MM * rng.lognormal(-0.03, 0.06)
    to_crops = [placed(middles_px[eye], right_px * CROP_MM_PER_PX, (1, -1)[eye], CROP_MIDDLE_PX) for eye in eyes]
    to_strip = placed(middles_px.mean(0), right_px * STRIP_MM_PER_PX / 2, side, 2 * STRIP_EYES_PX + 0.5)

    fine_strip = cut(picture, picture_from_portrait @ to_strip, (2 * STRIP_SIZE_PX[0], 2 * STRIP_SIZE_PX[1]))
    classes = [(portrait.mask == label) * np.uint8(255) for label in (SCLERA, IRIS)]
    from_portrait = np.linalg.inv(to_crops)[:, :2]
    points_px = portrait.points_px[eyes] @ from_portrait[:, :, :2].mT + from_portrait[:, None, :, 2]
    facing = complex(*portrait.facing) / turn
    return (
        np.array([cut(picture, picture_from_portrait @ to_crop, CROP_SIZE_PX) for to_crop in to_crops]),
        cv2.resize(fine_strip, STRIP_SIZE_PX),
        np.array([[cut(each, to_crop[:2], CROP_SIZE_PX) for each in classes] for to_crop in to_crops]),
        points_px.astype("f4"),
        np.array([side * facing.real, facing.imag], "f4"),
        np.array(mirrored),
    )
