"""Each participant's data quality, in one row. docs/trials.md defines the columns."""

import logging
import math
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ..formats.digests import digest_of
from ..formats.run_record import nodes_of, read_record
from ..operators.sources.recording_format import TARGETS_FILE
from ..pipeline import InputError
from .origin import frame_digests
from .participants import Paths, Run, each_run, find_runs
from .quality import Quality
from .saved import SavedGaze

log = logging.getLogger("gazepipe")


class ParticipantQuality(NamedTuple):
    """What could not be measured is None."""

    participant: str
    accuracy_deg: float | None
    accuracy_mm: float | None
    accuracy_from: str
    rms_s2s_deg: float | None
    std_deg: float | None
    data_loss_percent: float
    rate_hz: float
    duration_s: float
    recordings: int

    @classmethod
    def of(cls, gaze: Paths, workers: int | None = 1) -> list["ParticipantQuality"]:
        """Takes what `Trials` does."""
        runs, measures = find_runs(gaze), defaultdict[str, list[RunQuality]](list)
        for run, each in zip(runs, each_run(_measure, runs, workers), strict=True):
            measures[run.participant].append(each)
            if each.remark:
                log.warning("%s: %s", run, each.remark)
        return [cls._pooled(participant, many) for participant, many in measures.items()]

    @classmethod
    def _pooled(cls, participant: str, runs: list["RunQuality"]) -> "ParticipantQuality":
        known = [each.accuracy for each in runs if each.accuracy]
        best = [each for each in known if each[0] == "validation"] or known
        source, deg, mm = (
            (best[0][0], fmean(e[1] for e in best), fmean(e[2] for e in best)) if best else ("", None, None)
        )
        fixations = [each for run in runs for each in run.fixations]
        rms_s2s, std = np.median(fixations, axis=0).tolist() if fixations else (None, None)
        durations_s = [each.duration_s or 1e-9 for each in runs]
        loss, rate_hz = np.average([(each.loss, each.rate_hz) for each in runs], 0, durations_s).tolist()
        return cls(participant, deg, mm, source, rms_s2s, std, 100 * loss, rate_hz, sum(durations_s), len(runs))


class RunQuality(NamedTuple):
    accuracy: tuple[str, float, float] | None  # what it is from, degrees and millimetres
    fixations: list[tuple[float, float]]  # the RMS-S2S and the STD of each
    loss: float
    rate_hz: float
    duration_s: float
    remark: str


def _measure(run: Run) -> RunQuality:
    gaze, remark = SavedGaze.load(run.path), ""
    accuracy, own_calibration = _calibrated(gaze)
    recordings = [Path(node["path"]) for node in nodes_of(gaze.record, "recording")] if gaze.record else []
    if recordings and (recordings[0] / TARGETS_FILE).exists() and not own_calibration:
        try:
            quality = Quality.of(gaze, recordings[0])
            accuracy = "validation", quality.deg.accuracy or 0, quality.mm.accuracy or 0
        except InputError as error:
            remark = f"its targets are left out. {error}"
    loss = sum(gaze.data_loss().values())
    return RunQuality(accuracy, _precision(gaze), loss, gaze.rate_hz, gaze.duration_s, remark)


def _calibrated(gaze: SavedGaze) -> tuple[tuple[str, float, float] | None, bool]:
    """Gives the accuracy that `batch` noted beside the profile, and whether the profile was fitted to these frames."""
    if not (gaze.path and gaze.record and (profile := gaze.record.get("profile")) and profile.get("path")):
        return None, False
    named, own = Path(profile["path"]), not frame_digests(gaze.record).isdisjoint(profile.get("frames", ()))
    for path in (named, *(folder / named.name for folder in gaze.path.resolve().parents)):  # the results may have moved
        if digest_of(path) == profile["sha256"] and (record := read_record(path)):
            found = record.get("accuracy")
            return found and ("calibration", found["mean_deg"], found["mean_mm"]), own
    return None, own


def _precision(gaze: SavedGaze) -> list[tuple[float, float]]:
    measures = []
    for each in gaze.find_events():
        if each.kind == "fixation" and each.surface is not None:
            rows = slice(*np.searchsorted(gaze["t"], [each.t, each.t + each.duration_s - 1e-5]))
            width_mm, height_mm = gaze.surfaces[each.surface].size_mm
            points_mm = gaze["x_raw"][rows] * width_mm + 1j * gaze["y_raw"][rows] * height_mm
            if len(points_mm) > 2 and gaze.valid[rows].all():
                deg_per_mm = math.degrees(1 / gaze["distance_mm"][rows.start])
                steps_mm = points_mm[1:] - points_mm[:-1]
                rms_mm = math.sqrt(np.vdot(steps_mm, steps_mm).real / len(steps_mm))
                measures.append((rms_mm * deg_per_mm, float(points_mm.std()) * deg_per_mm))
    return measures
