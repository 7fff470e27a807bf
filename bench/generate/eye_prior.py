"""Makes models/eye_prior.json: the eyeball model of an average person, from simulated people and their truth.

usage: python -m bench.generate.eye_prior FOLDER_OF_SETS
"""

import json
import sys
from pathlib import Path

import numpy as np

from bench.accuracy.sets import find_sets
from bench.accuracy.subjects import Subject
from gazepipe import Tracker
from gazepipe.operators.geometry import Array, unit
from gazepipe.operators.geometry.camera import camera_from_view
from gazepipe.operators.geometry.eyeball import CUE_SIGMAS, CUES, LIMBUS_DEPTH_MM, PRIOR_FILE, measure
from gazepipe.operators.messages import Limbus


def cues_and_residuals_mm(subject: Subject) -> tuple[Array, Array]:
    """For each frame and eye: the cues, and what the limbus's offset lacks of the true one."""
    cues_mm, residuals_mm = [], []
    for take in (subject.calibration, subject.test):
        for frame, packet in enumerate(take.packets):
            limbus, truth = packet.values["limbus"], take.truth
            if isinstance(limbus, Limbus) and not truth.blinking[frame]:
                seen, eyeballs_mm = (
                    measure(limbus.points_px, limbus.head, truth.lens),
                    truth.stored["eyeballs_mm"][frame],
                )
                camera_from_eye = camera_from_view(unit(eyeballs_mm))[..., :2] @ seen.view_from_eye
                true_mm = LIMBUS_DEPTH_MM * np.vecmat(
                    unit(truth.stored["limbus_mm"][frame] - eyeballs_mm), camera_from_eye
                )
                cues_mm.append(seen.cues_mm)
                residuals_mm.append(true_mm - seen.cues_mm[:, :2])
    return np.array(cues_mm), np.array(residuals_mm)


def average_person(people: list[tuple[Array, Array]]) -> dict[str, object]:
    """A ridge regression within each eye, so that what calibration will find anyway does not sway the weights."""
    cues_mm, residuals_mm = (
        np.concatenate([each - each.mean(0) for each in part]) for part in zip(*people, strict=True)
    )
    flat_mm, sigmas = cues_mm.reshape(-1, CUES), np.array(list(CUE_SIGMAS.values()))
    weights = [
        np.linalg.solve(
            flat_mm.T @ flat_mm + np.diag(sigmas[:, axis] ** -2.0), flat_mm.T @ residuals_mm[..., axis].ravel()
        )
        for axis in (0, 1)
    ]
    reference_cues_mm, offset_mm = (np.concatenate(part).mean((0, 1)) for part in zip(*people, strict=True))
    return {
        "offset_mm": offset_mm.round(3).tolist(),
        "reference_cues_mm": reference_cues_mm.round(3).tolist(),
        "weights": np.transpose(weights).round(3).tolist(),
    }


def main(folder: Path) -> None:
    tracker = Tracker(settings={"segment.model": "level", "face.head": "mesh"})
    people = [cues_and_residuals_mm(Subject.measure(tracker, each)) for each in find_sets(folder)]
    PRIOR_FILE.write_text(json.dumps(average_person(people)) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
