"""Gathers the frames of one look at a target."""

import math
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from ..operators.messages import Target
from ..operators.requests import NO_FRAMES, CalibrationError, settle
from .fixation import GAP_S, FixationDetector, Sample

CAUSES = {
    "no_face": "No face was seen. Sit in front of the camera.",
    "no_camera": NO_FRAMES,
    "no_frame": NO_FRAMES,
    "blink": "The eyes were shut, or hidden by their lids.",
    "too_dark": "The picture is too dark. Add light.",
    "other_person": "This is not the person who was calibrated. Calibrate again.",
    "looking_away": "The gaze did not meet the surface. Calibrate again.",
    "ok": "The eyes did not come to rest.",
}


@dataclass(eq=False)
class Collection:
    """A collection ends when the eyes have rested on its target, or with its window. Its times are the frames' own.

    While several faces take turns, it waits for the eyes of each.
    """

    target: Target
    detector: Callable[[int], FixationDetector] | None = None  # makes one for the face of that number
    window_s: tuple[float, float] = (0, math.inf)  # a delay and a duration, which count if there is no detector
    revision: int | None = None  # for a fit: of the graph, from which frames are measured as a fit needs
    samples: list[Sample] = field(default_factory=list)  # those at rest have the target
    done: Future[list[Sample]] = field(default_factory=Future)

    def __post_init__(self) -> None:
        self._statuses: Counter[str] = Counter()
        self._started_t: float | None = None
        self._detectors: dict[int, FixationDetector] = {}
        self._seen_t: dict[int, float] = {}
        self._fixations: dict[int, list[Sample]] = {}

    @property
    def progress(self) -> float:
        """This is the share of the look that has been held."""
        return max((each.progress for each in list(self._detectors.values())), default=0)

    def add(self, t: float, sample: Sample | None, status: str) -> None:
        self._started_t = t if self._started_t is None else self._started_t
        delay_s, duration_s = self.window_s
        if t - self._started_t < delay_s:
            return
        if t - self._started_t > delay_s + duration_s:
            self.end()
            return
        self._statuses["ok" if sample else status] += status != "unlit"  # the lit frames say what is wrong
        if sample:
            self.samples.append(sample)
            if self.detector:
                self._detect(sample, self.detector)

    def end(self) -> None:
        """Ends it now. A window keeps what it has, and a look that has not come to rest fails."""
        self._finish([each for rest in self._fixations.values() for each in rest] if self.detector else self.samples)

    def fail(self, cause: str) -> None:
        place = f"({self.target.x:g}, {self.target.y:g})"
        settle(self.done, CalibrationError(f"The look at {place} could not be measured. {cause}"))

    def _detect(self, sample: Sample, new_detector: Callable[[int], FixationDetector]) -> None:
        face = sample.face
        self._seen_t[face] = sample.t
        detector = self._detectors[face] = self._detectors.get(face) or new_detector(face)
        if face not in self._fixations and detector.add(sample):
            self._fixations[face] = detector.fixation
        if all(each in self._fixations for each, t in self._seen_t.items() if sample.t - t <= GAP_S):
            self.end()

    def _finish(self, fixation: list[Sample]) -> None:
        if not fixation:
            status = max(self._statuses, key=self._statuses.__getitem__, default="no_frame")
            self.fail(CAUSES.get(status, f"Most frames had the status {status}."))
        elif not self.done.done():
            for sample in fixation:
                sample.target = self.target
            settle(self.done, self.samples)
