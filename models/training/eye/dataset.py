"""A folder of labelled eyes, served as augmented batches. docs/training.md gives the format."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from ....pipeline import InputError
from ....pipeline.table import Row, read_table
from ...eye import CROP_SIZE_PX, EYEBALL, IRIS, POINTS, centred_crop
from ...warp import cut
from ..sampling import Array, signed_distances_px
from .augment import FINENESS, degrade, misplace

BATCH_SIZE = 32
HEAD_STEPS = "head_x", "head_y", "head_z"
_POINT_COLUMNS = [f"{name}_{axis}" for name in POINTS + HEAD_STEPS for axis in "xy"]
_SHARES = np.eye(3, dtype="u1")[[0, 1, 2] + [IRIS] * 253] * 255  # a pupil, marked 3, counts as iris


@dataclass(frozen=True)
class LabelledEye:
    image: Array
    mask: Array
    points_px: Array  # POINTS, then HEAD_STEPS; NaN where the folder does not say
    owner: str  # the same for all pictures of one eye

    @property
    def has_points(self) -> bool:
        return bool(np.isfinite(self.points_px).all())


class Batch(NamedTuple):
    crops: Tensor
    shares: Tensor
    distances_px: Tensor
    points_px: Tensor
    head_axes_px: Tensor  # how far the eyeball's centre moves in the crop for 1 mm along each axis of the head
    owners: Tensor


def read_eyes(folder: Path) -> list[LabelledEye]:
    table = folder / "labels.csv"
    rows = {row.text("name"): row for row in read_table(table, ["name"])} if table.exists() else {}
    with ThreadPoolExecutor() as threads:
        eyes = list(threads.map(lambda path: _read_eye(path, rows.get(path.stem)), sorted(folder.glob("[!.]*.jpg"))))
    if not eyes:
        raise InputError(f"{folder} holds no labelled eyes. Each is a NAME.jpg with its mask, NAME.png.")
    return eyes


def _read_eye(path: Path, row: Row | None) -> LabelledEye:
    image, mask = cv2.imread(path), cv2.imread(path.with_suffix(".png"), cv2.IMREAD_GRAYSCALE)
    if image is None or mask is None or mask.shape != image.shape[:2]:
        raise InputError(
            f"{path} needs a mask of the same size beside it, {path.stem}.png, "
            "with black for background, grey for sclera and white for iris."
        )
    if mask.max() > IRIS + 1:  # shades, not class numbers
        mask = np.digitize(mask, [64, 192]).astype(np.uint8)
    points_px = [row.number(column) if row and row.text(column) else np.nan for column in _POINT_COLUMNS]
    return LabelledEye(image, mask, np.reshape(points_px, (-1, 2)), (row and row.text("eye")) or path.stem)


def make_batch(rng: np.random.Generator, eyes: list[LabelledEye], owners: Array) -> Batch:
    """Draws some of the eyes. `owners` has a number for each."""
    chosen = rng.integers(len(eyes), size=BATCH_SIZE)
    columns = zip(*((*_sample(rng, eyes[index]), owners[index]) for index in chosen), strict=True)
    return Batch._make(torch.from_numpy(np.stack(column)) for column in columns)


def _sample(rng: np.random.Generator, eye: LabelledEye) -> tuple[Array, ...]:
    crop_from_image = misplace(rng, centred_crop((eye.mask.shape[1], eye.mask.shape[0])), wildly=rng.random() < 0.1)
    image_from_crop = np.linalg.inv(crop_from_image)
    crop = degrade(rng, cut(eye.image, image_from_crop, CROP_SIZE_PX, FINENESS))
    covered = cut(_SHARES.take(eye.mask, axis=0), image_from_crop, CROP_SIZE_PX, FINENESS)
    shares = cv2.resize(covered, CROP_SIZE_PX, interpolation=cv2.INTER_AREA).transpose(2, 0, 1)
    distances_px = signed_distances_px(np.ascontiguousarray(shares))
    points_px = (eye.points_px @ crop_from_image[:2, :2].T + crop_from_image[:2, 2]).astype("f4")
    head_axes_px = points_px[len(POINTS) :] - points_px[EYEBALL]
    return crop, shares / np.float32(255), distances_px, points_px[: len(POINTS)], head_axes_px
