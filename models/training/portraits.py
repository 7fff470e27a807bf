"""The files that the face and iris networks train on. Each holds renders of one person, with their truth."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from .sampling import Array

JPEG_QUALITY = 95


class Portrait(NamedTuple):
    """Holds one picture of a person."""

    image: Array
    mask: Array
    points_px: Array  # for the face network, each eye's POINTS; for the iris network, the limbus's outline
    facing: Array = np.zeros(2)  # the x and y of the direction in which the head faces


def write_person(path: Path, portraits: Sequence[Portrait]) -> None:
    """Writes a file that appears whole, since training may be reading the folder."""
    arrays: dict[str, Any] = {
        "points_px": [each.points_px for each in portraits],
        "facings": [each.facing for each in portraits],
    }
    for index, (image, mask, *_) in enumerate(portraits):
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        arrays |= {f"jpeg_{index}": jpeg, f"mask_{index}": mask}
    with (draft := path.with_suffix(".draft")).open("wb") as file:
        np.savez_compressed(file, **arrays)
    draft.replace(path)


def read_portraits(rng: np.random.Generator, path: Path, count: int) -> list[Portrait]:
    """Draws so many of a person's portraits, and decodes only those."""
    with np.load(path) as file:
        points_px, facings, portraits = file["points_px"], file["facings"], []
        for index in rng.choice(len(facings), count, replace=count > len(facings)):
            image = np.asarray(cv2.imdecode(file[f"jpeg_{index}"], cv2.IMREAD_COLOR))
            portraits.append(Portrait(image, file[f"mask_{index}"], points_px[index], facings[index]))
    return portraits
