"""Makes models/face_template.csv: where the face mesh's steadiest points lie in the head, from simulated people.

usage: python -m bench.generate.face_template FOLDER_OF_SETS
"""

import sys
from pathlib import Path

import numpy as np

from bench.accuracy.truth import Truth
from gazepipe.models import CPU, FOLDER
from gazepipe.operators.face.tracker import FaceTracker
from gazepipe.operators.geometry import Array
from gazepipe.operators.geometry.head import TEMPLATE_FILE
from gazepipe.operators.messages import Frame
from gazepipe.operators.sources.media import read_video

POINTS_KEPT = 200


def rigid_fit(recording: Path) -> tuple[Array, Array]:
    """For each landmark: the point of the head whose picture it follows best, and how far it strays from that."""
    truth, tracker = Truth(recording), FaceTracker(FOLDER, CPU)
    offsets_mm, projections = [], []
    for frame, (image, _) in enumerate(read_video(recording / "main.mp4")):
        if (
            image is not None
            and (landmarks_px := tracker.landmarks_px(Frame(image, truth.lens))) is not None
            and not truth.blinking[frame]
        ):
            offsets_mm.append((landmarks_px[:, :2] - truth.eyeballs_px[frame].mean(0)).T / truth.px_per_mm[frame])
            projections.append(truth.view_from_head[frame, :2])
    points_mm, squares, *_ = np.linalg.lstsq(np.concatenate(projections), np.concatenate(offsets_mm))
    return points_mm.T, np.sqrt(squares / len(offsets_mm))


def main(folder: Path) -> None:
    fits = [rigid_fit(recording) for recording in sorted(folder.glob("*/test"))]
    points_mm, strays_mm = (np.mean(column, axis=0) for column in zip(*fits, strict=True))
    kept = np.sort(strays_mm.argsort()[:POINTS_KEPT])
    table = np.c_[kept, points_mm[kept]]
    np.savetxt(TEMPLATE_FILE, table, "%d,%.2f,%.2f,%.2f", header="landmark,x_mm,y_mm,z_mm", comments="")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
