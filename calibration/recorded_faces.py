"""Measures the participant of a recording that may show several faces."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np

from ..operators.geometry import Array
from ..operators.messages import Face, Target
from ..operators.sources.recording_format import has_timed_targets
from ..pipeline.graph import Graph
from ..pipeline.packet import Packet
from .alignment import points_mm_of, timed_targets
from .participant import WHOLE_PICTURE, face_node, gaze_misfit, is_clear, with_face
from .procedure import Calibration
from .usable_eyes import binocular

log = logging.getLogger("gazepipe")


def participants_frames(
    calibration: Calibration, measure: Callable[[Graph], Iterable[Packet]], folder: Path, targets: Mapping[int, Target]
) -> list[Packet]:
    """Returns the trimmed frames. `measure` plays the recording: once, and then for each of several faces."""
    node, frames = face_node(calibration.front), []
    middles: dict[int, list[Array]] = defaultdict(list)  # of each face, in fractions of the picture
    for packet in measure(calibration.front):
        frames.append(calibration.trimmed(packet))
        if node and isinstance(face := packet.values.get(node.name), Face):
            middle_px = (face.landmarks_px[:, :2].min(0) + face.landmarks_px[:, :2].max(0)) / 2
            middles[face.number].append(np.clip(middle_px / face.head.lens.size_px, 0, 1))
    if len(middles) < 2:
        return frames

    def frames_in(region: list[float]) -> list[Packet]:
        return [calibration.trimmed(packet) for packet in measure(with_face(calibration.front, region=region))]

    if not targets:
        return frames_in(WHOLE_PICTURE)
    misfits, best_region = list[float](), WHOLE_PICTURE
    for each in middles.values():
        tried = frames_in(region := [*np.min(each, 0).tolist(), *np.max(each, 0).tolist()])
        misfits.append(_misfit(calibration, tried, folder, targets))
        if misfits[-1] < min(misfits[:-1], default=np.inf):
            frames, best_region = tried, region
    log.warning(
        "Of %d faces, the eyes of the one at x %.2f, y %.2f of the picture follow the targets %s.",
        len(misfits),
        *np.reshape(best_region, (2, 2)).mean(0),
        "best" if is_clear(misfits) else "best, but not by much. To choose another, set face.region",
    )
    return frames


def _misfit(calibration: Calibration, frames: list[Packet], folder: Path, targets: Mapping[int, Target]) -> float:
    gazes = binocular(calibration).replay({}, frames)
    if has_timed_targets(folder):
        targets = timed_targets(folder, np.array([frame.stamp.t for frame in frames]), points_mm_of(gazes))[0]
    return gaze_misfit(gazes, [targets.get(number) for number in range(len(frames))])
