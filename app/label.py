from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..pipeline.errors import InputError
from . import options


def label(
    folder: Annotated[Path, Argument(file_okay=False, help="Where to write. It will hold pictures of the eyes.")],
    source: Annotated[str, Option("--input", metavar="SOURCE", help="A recording, video, folder or camera.")],
    every: Annotated[int, Option(min=1, help="Take one frame in this many.")] = 10,
    settings: options.Settings = None,
) -> None:
    """Proposes masks for a person's eyes, to correct and then give to `gazepipe train --tune`."""
    import cv2
    import numpy as np

    from ..models.eye import PATCH_SIZE_PX, centred_crop
    from .frames import values_of

    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and corrected masks must not be overwritten. Name a new folder.")
    crop_from_patch, count = centred_crop(PATCH_SIZE_PX), 0
    inverse = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for values in islice(values_of("segment", source, options.read_settings(settings)), 0, None, every):
        folder.mkdir(parents=True, exist_ok=True)
        segments = values["segment"]
        for eye in np.flatnonzero(segments.eyes.open):
            picture_from_patch = segments.eyes.picture_from_crop[eye] @ np.r_[crop_from_patch, [[0, 0, 1]]]
            image = cv2.warpAffine(values["camera"].image, picture_from_patch, PATCH_SIZE_PX, flags=inverse)
            scores = cv2.warpAffine(
                cv2.merge(list(segments.scores[eye])), crop_from_patch, PATCH_SIZE_PX, flags=inverse
            )
            # Black, grey and white, so that a picture editor shows the classes.
            mask = np.array([0, 128, 255], np.uint8)[scores.argmax(2)]
            stem = folder / f"{values['stamp'].frame:06}-{('left', 'right')[eye]}"
            for suffix, picture in ((".jpg", image), (".png", mask)):
                stem.with_suffix(suffix).write_bytes(cv2.imencode(suffix, picture)[1].tobytes())
            count += 1
    if not count:
        raise InputError("No open eye was found. Check that the input shows a face.")
    print(
        f"Wrote {count} eyes to {folder}. In each .png, paint the background black, the sclera grey and the iris white."
    )
