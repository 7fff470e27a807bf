"""Samples to train on, each of which is several frames of one person before one camera.

The columns of a batch have the person and the frame as their first two axes.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Generic, NamedTuple

import cv2
import numpy as np

from ...eye import CROP_MIDDLE_PX, CROP_MM_PER_PX, CROP_SIZE_PX, INNER, IRIS, LOWER, OUTER, SCLERA, UPPER
from ...strip import PORTRAIT_PX_PER_MM, STRIP_EYES_PX, STRIP_MM_PER_PX, STRIP_SIZE_PX, head_axes
from ...warp import cut, placed
from ..camera import Camera
from ..portraits import Portrait, read_portraits
from ..sampling import Array, Column
from .occlusion import occlude

FRAMES_A_PERSON = 4
CAMERA_PX_PER_MM = 0.38, 2.0  # from an iris of 4 pixels to all that a crop can use
DARK_SHARE = 0.25
SIDES = 1, -1  # of each eye's crop


class EyeBatch(NamedTuple, Generic[Column]):
    """Holds samples for the eye network. The third axis is the eye."""

    crops: Column
    facings: Column  # as a face tracker might give them, in each crop's axes
    shares: Column  # of each pixel of each crop, for the sclera and the iris
    points_px: Column  # in the crops


class StripBatch(NamedTuple, Generic[Column]):
    """Holds samples for the head and signature networks."""

    strips: Column
    poses: Column  # as models/strip.py lays them out
    mirrored: Column
    people: Column  # the number in each person's file name


class Placing(NamedTuple):
    """Holds where a face tracker puts both eyes' crops in a portrait, and which way it takes the head to face."""

    middles_px: Array
    right_px: complex  # one pixel across a crop
    facing: complex  # in the portrait's axes

    def portrait_from_crops(self) -> Array:
        pairs = zip(self.middles_px, SIDES, strict=True)
        return np.array([placed(complex(*at), self.right_px, side, CROP_MIDDLE_PX) for at, side in pairs])

    def facings(self) -> Array:
        facing = self.facing * abs(self.right_px) / self.right_px
        return np.array([(side * facing.real, facing.imag) for side in SIDES], "f4")


def make_eye_batch(seed: Sequence[int], paths: Sequence[Path]) -> EyeBatch[Array]:
    rng, frames = np.random.default_rng(seed), []
    for path in paths:
        for portrait, picture, picture_from_portrait, placing in tracked(rng, path):
            to_crops = placing.portrait_from_crops()
            classes = [(portrait.mask == label) * np.uint8(255) for label in (SCLERA, IRIS)]
            frame = EyeBatch(
                cut_eyes(picture, picture_from_portrait @ to_crops),
                placing.facings(),
                np.array([[cut(shares, each, CROP_SIZE_PX) for shares in classes] for each in to_crops]),
                np.array([_in_cut(*pair) for pair in zip(portrait.points_px, to_crops, strict=True)], "f4"),
            )
            frames.append(frame)
    return EyeBatch(*_columns(frames))


def make_strip_batch(seed: Sequence[int], paths: Sequence[Path], slip: float = 1) -> StripBatch[Array]:
    """Mirrors every second person. With a `slip` of 1 a strip is misplaced as by a face tracker."""
    rng, frames = np.random.default_rng(seed), []
    for place, path in enumerate(paths):
        side = SIDES[place % 2]
        for portrait, picture, picture_from_portrait in _filmed(rng, path):
            share = slip * rng.lognormal(-0.3, 0.5)
            middle_px = _middles_px(portrait).mean(0) + share * PORTRAIT_PX_PER_MM * rng.normal(0, 1, 2)
            turn = np.exp(1j * share**0.5 * rng.normal(0, 0.035))
            right_px = turn * PORTRAIT_PX_PER_MM * STRIP_MM_PER_PX * rng.lognormal(-0.03, 0.06)
            to_strip = placed(complex(*middle_px), right_px, side, STRIP_EYES_PX)
            fine = cut(picture, picture_from_portrait @ to_strip, STRIP_SIZE_PX, 2)
            points_px = _in_cut(portrait.points_px[::side], to_strip)
            eyes_px = points_px[:, [INNER, OUTER]].mean(1)
            line_px, facing = complex(*eyes_px[0] - eyes_px[1]), complex(*portrait.facing) / turn
            facing = complex(side * facing.real, facing.imag)
            apart_px = math.hypot(*head_axes(line_px, facing)[0])
            openings_px = points_px[:, LOWER, 1] - points_px[:, UPPER, 1]
            pose = np.r_[eyes_px.mean(0), line_px.real, line_px.imag, facing.real, facing.imag, openings_px, apart_px]
            frames.append((cv2.resize(fine, STRIP_SIZE_PX), pose.astype("f4"), side < 0, int(path.stem)))
    return StripBatch(*_columns(frames))


def cut_eyes(image: Array, image_from_crops: Array) -> Array:
    return np.array([cut(image, each, CROP_SIZE_PX) for each in image_from_crops])


def tracked(
    rng: np.random.Generator, path: Path, frames: int = FRAMES_A_PERSON, slip: float = 1
) -> Iterator[tuple[Portrait, Array, Array, Placing]]:
    """Gives what `_filmed` does, and each frame's crops. With a `slip` of 1 they are misplaced as by a face tracker."""
    # A face tracker reads a face's shape as a turn, and mostly as a nod.
    bias, gain = complex(*rng.normal([0, 0.02], [0.035, 0.07])), rng.lognormal(-0.02, 0.08)
    for portrait, picture, picture_from_portrait in _filmed(rng, path, frames):
        share = slip * (2.5 if rng.random() < 0.06 else 1)
        slips_mm = share * (rng.normal(0, 0.8, 2) + rng.normal(0, 0.6, (2, 2)))
        turn = np.exp(1j * share * rng.normal(0, 0.035))
        right_px = turn * PORTRAIT_PX_PER_MM * CROP_MM_PER_PX * rng.lognormal(-0.03, 0.06)
        facing = gain * complex(*portrait.facing) + turn * (bias + share * complex(*rng.normal(0, 0.025, 2)))
        placing = Placing(_middles_px(portrait) + PORTRAIT_PX_PER_MM * slips_mm, right_px, facing)
        yield portrait, picture, picture_from_portrait, placing


def _filmed(
    rng: np.random.Generator, path: Path, frames: int = FRAMES_A_PERSON
) -> Iterator[tuple[Portrait, Array, Array]]:
    """Gives some of a person's portraits, each with one camera's picture of it and the homography to that."""
    camera = Camera.random(rng, *CAMERA_PX_PER_MM, DARK_SHARE)
    for portrait in read_portraits(rng, path, frames):
        occlude(rng, covered := portrait.image.copy(), portrait.mask, _middles_px(portrait))
        yield portrait, *camera.film(rng, covered, PORTRAIT_PX_PER_MM)


def _middles_px(portrait: Portrait) -> Array:
    return np.asarray(portrait.points_px[:, [INNER, OUTER]].mean(1))


def _in_cut(points_px: Array, portrait_from_cut: Array) -> Array:
    cut_from_portrait = np.linalg.inv(portrait_from_cut)[:2]
    return np.asarray(points_px @ cut_from_portrait[:, :2].T + cut_from_portrait[:, 2])


def _columns(frames: Sequence[Sequence[object]]) -> list[Array]:
    columns = map(np.array, zip(*frames, strict=True))
    return [column.reshape(-1, FRAMES_A_PERSON, *column.shape[1:]) for column in columns]
