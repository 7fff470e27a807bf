"""Checks that gaze came from the recording whose targets it is measured against."""

from collections.abc import Mapping
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import numpy as np

from ..formats.run_record import Record, nodes_of
from ..operators.messages import Target
from ..operators.sources.recording import Recording
from ..operators.sources.recording_format import count_frames, frames_digest, is_recording, read_description
from ..pipeline import InputError
from .saved import SavedGaze

FRAMES_COMPARED, SAME_TIME_S = 10, 0.002
MIN_TARGETS, MIN_CORRELATION = 5, 0.5  # even uncalibrated gaze follows its targets more closely, along some axis


def check_origin(gaze: SavedGaze, recording: Path, targets: Mapping[int, Target]) -> None:
    """Goes by the digests in the run's record. Without those, it goes by the frames' number and times, and the gaze."""
    cameras = read_description(recording).cameras.values()
    videos = [clips for each in cameras if all(map(Path.exists, clips := each.paths(recording)))]
    if videos and gaze.record and (digests := frame_digests(gaze.record)):
        problem = "" if digests & {frames_digest(*clips) for clips in videos} else "its run read other frames"
    else:
        problem = (videos and _differing_frames(gaze, recording, videos)) or _differing_looks(gaze, targets)
    if problem:
        raise InputError(f"{gaze.name} did not come from {recording}: {problem}. Give the recording that was tracked.")


def frame_digests(record: Record) -> set[str]:
    """Identifies the frames that the run read."""
    if "inputs" in record:
        return {digest for each in record["inputs"].values() if (digest := each.get("frames"))}
    paths = []  # 0.2.0 kept only the path, so this holds only while the frames are still there
    for node in nodes_of(record, "recording", "video", "images"):
        with suppress(InputError):
            path = Path(node["path"])
            paths += read_description(path).camera(node["camera"]).paths(path) if is_recording(path) else [path]
    return {digest for path in paths if path.is_file() and (digest := frames_digest(path))}


def _differing_frames(gaze: SavedGaze, recording: Path, videos: list[list[Path]]) -> str:
    if gaze["frame"][-1] >= (count := sum(count_frames(*clips, counted=True) or 0 for clips in videos)):
        return f"it has {gaze['frame'][-1] + 1:.0f} frames, and the recording {count}"
    # Frames that a program hands in have the times that it gives them.
    if gaze.path is None or (gaze.record and nodes_of(gaze.record, "arrays", "zeromq_frames")):
        return ""
    (source := Recording(path=recording)).open()
    with closing(source.read()) as captures:
        times_s = np.maximum.accumulate([capture.time_s for capture in islice(captures, FRAMES_COMPARED)])
    rows = gaze.valid & (gaze["frame"] < len(times_s))
    errors_s = gaze["t"][rows] - times_s[gaze["frame"][rows].astype(int)]
    return "its frames have other times" if len(errors_s) and np.ptp(errors_s) > SAME_TIME_S else ""


def _differing_looks(gaze: SavedGaze, targets: Mapping[int, Target]) -> str:
    rows = np.flatnonzero(gaze.valid & np.isin(gaze["frame"], list(targets)))
    shown = [targets[frame] for frame in gaze["frame"][rows].tolist()]
    if gaze.path is None or len(set(shown)) < MIN_TARGETS:
        return ""
    axes = np.array([(gaze[f"{axis}_raw"][rows], [getattr(target, axis) for target in shown]) for axis in "xy"])
    correlations = [abs(np.corrcoef(axis)[0, 1]) for axis in axes if np.ptp(axis, axis=1).all()]
    return "it does not follow the targets" if correlations and max(correlations) < MIN_CORRELATION else ""
