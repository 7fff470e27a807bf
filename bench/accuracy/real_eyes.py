"""Scores the eye network on real eyes: the iris's overlap with masks, and the limbus against marked points.

usage: python -m bench.accuracy.real_eyes FOLDER      (it holds `masks` and `portraits`; after `make peers`)
"""

import csv
import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

from bench.speed.processes import OFFLINE
from bench.speed.suite import PEER
from gazepipe import Tracker
from gazepipe.models.eye import CROP_MM_PER_PX, CROP_SIZE_PX, IRIS, STEEP_WEIGHTS
from gazepipe.models.loader import Network
from gazepipe.operators.geometry import Array, length
from gazepipe.operators.geometry.ellipse import shape_matrix
from gazepipe.operators.messages import Irises
from gazepipe.tracking.inputs import with_input

OPENING_WIDTH_MM = 24
SIDE_POINTS = 2, 6
CIRCLE = np.stack([part(np.linspace(0, 2 * np.pi, 720)) for part in (np.cos, np.sin)], axis=1)


def overlap(network: Network, path: Path) -> tuple[int, int]:
    """Returns the iris's intersection and union, at the picture's own size.

    These close-ups show no face to crop by, so the labelled opening stands in for the eye's corners.
    It does not say which eye this is, so the scores for both readings are averaged.
    """
    image, mask = (
        np.asarray(cv2.imread(path.with_suffix(suffix), cv2.IMREAD_UNCHANGED)) for suffix in (".jpg", ".png")
    )
    opening_px = np.argwhere(mask > 0)[:, ::-1].astype(float)
    along = np.linalg.eigh(np.cov(opening_px.T))[1][:, 1]
    along *= np.sign(along[0])
    ends_px = opening_px[[(opening_px @ along).argmin(), (opening_px @ along).argmax()]]
    step_px = float(length(ends_px[1] - ends_px[0])) / OPENING_WIDTH_MM * CROP_MM_PER_PX
    turn = np.array([[along[0], -along[1]], [along[1], along[0]]]) * step_px
    affine = np.c_[turn, opening_px.mean(0) - turn @ np.subtract(CROP_SIZE_PX, 1) / 2]
    blurred = cv2.GaussianBlur(image, (0, 0), 0.35 * step_px)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(blurred, affine, CROP_SIZE_PX, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    straight, mirrored = network(np.array([crop, crop[:, ::-1]]))[0]
    found = cv2.warpAffine(cv2.merge(list(straight + mirrored[..., ::-1])), affine, mask.shape[::-1]).argmax(2) == IRIS
    return int((found & (mask >= IRIS)).sum()), int((found | (mask >= IRIS)).sum())


def masks(folder: Path, weights: Path = STEEP_WEIGHTS) -> tuple[float, float]:
    """Returns the IoU of all pixels together, and the mean of each picture's."""
    network = Network(weights)
    both, either = np.transpose([overlap(network, path) for path in sorted(folder.glob("*.png"))])
    return float(both.sum() / either.sum()), float(np.mean(both / either))


def irises_in(tracker: Tracker, picture: Path) -> object:
    (packet,) = tracker.packets(with_input(tracker.graph, picture).up_to("ellipse"))
    return packet.values["ellipse"]


def our_limbus_px(irises: Irises, eye: int) -> Array:
    flat = irises.ellipses[eye, :2] + CIRCLE @ np.linalg.inv(shape_matrix(irises.ellipses[eye]))
    return irises.head.lens.project(np.c_[flat, np.ones(len(flat))] @ irises.camera_from_eye[eye].T)


def portraits(folder: Path) -> tuple[float, float, int, int]:
    """Returns the side points' mean distance from our limbus and MediaPipe's, then eyes scored and in all."""
    rows = list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))
    names = sorted({row["file"] for row in rows})
    command: list[str | Path] = [
        *OFFLINE,
        PEER[0],
        PEER[1].with_name("mediapipe_iris.py"),
        *(folder / name for name in names),
    ]
    theirs = dict(zip(names, json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL)), strict=True))
    tracker = Tracker("asgaze", settings={"ellipse.min_iris_px": 0})
    ours, distances_px = {name: irises_in(tracker, folder / name) for name in names}, []
    for row in rows:
        irises, eye = ours[row["file"]], ("left", "right").index(row["eye"])
        if isinstance(irises, Irises) and irises.open[eye]:
            sides_px = np.array([[row[f"x{index}"], row[f"y{index}"]] for index in SIDE_POINTS], float)
            # MediaPipe's points are the centre and the ends of two diameters, on pixels that start at whole numbers.
            centre, right, top, left, bottom = np.array(theirs[row["file"]][row["eye"]]) - 0.5
            outlines_px = our_limbus_px(irises, eye), centre + CIRCLE @ np.array([right - left, top - bottom]) / 2
            distances_px.append([length(sides_px[:, None] - outline).min(1).mean() for outline in outlines_px])
    ours_px, theirs_px = np.mean(distances_px, axis=0).tolist()
    return ours_px, theirs_px, len(distances_px), len(rows)


if __name__ == "__main__":
    print("Iris IoU: {:.3f} over all pixels, {:.3f} a picture.".format(*masks(Path(sys.argv[1], "masks"))))
    print(
        "Side points: {:.2f} px from ours, {:.2f} from MediaPipe's, on {} of {} eyes.".format(
            *portraits(Path(sys.argv[1], "portraits"))
        )
    )
