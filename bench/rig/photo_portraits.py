"""Lays real photos out as portraits to train on. Their points and turns are model-labelled, by the mesh."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from gazepipe.models.eye import INNER, POINTS
from gazepipe.models.strip import PORTRAIT_EYES_PX, PORTRAIT_PX_PER_MM, PORTRAIT_SIZE_PX
from gazepipe.models.training.portraits import Portrait, write_person
from gazepipe.models.warp import placed
from gazepipe.operators.face.eyes_only import EYES
from gazepipe.operators.face.strip import WIDTH_MM, square_of_strip

from .photos import Photo, is_held_out
from .workers import in_parallel

MESH_GAIN, MESH_NOD = 1.15, 0.1j  # on renders, the mesh overstates a turn by so much, and has heads nod by so much


def write_photo_portraits(photos: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    list(in_parallel(partial(_write, folder), [path for path in sorted(photos.glob("*.jpg")) if not is_held_out(path)]))


def _write(folder: Path, path: Path) -> None:
    if (file := folder / f"{path.stem}.npz").exists() or not (photo := Photo.read(path)):
        return
    middle_px, side_px = square_of_strip(photo.landmarks_px)
    step = PORTRAIT_PX_PER_MM * WIDTH_MM / side_px
    affine = placed(complex(*PORTRAIT_EYES_PX), step, 1, np.array([middle_px.real, middle_px.imag]))[:2]
    image = cv2.warpAffine(photo.image, affine, PORTRAIT_SIZE_PX, flags=cv2.INTER_CUBIC)
    points_px = np.full((2, len(POINTS), 2), np.nan)
    points_px[:, INNER:] = cv2.transform(photo.landmarks_px[EYES, :2], affine)
    facing = (-complex(*photo.head.view_from_head[:2, 2]) * step / abs(step) - MESH_NOD) / MESH_GAIN
    write_person(file, [Portrait(image, np.zeros_like(image[..., 0]), points_px, np.array([facing.real, facing.imag]))])
