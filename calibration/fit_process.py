"""Fits in a process of its own. On a thread, a fit would take the interpreter from the tracker and from a draw loop."""

import logging
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from logging.handlers import BufferingHandler
from typing import Any

from ..formats.profile import Profile
from ..operators.messages import Target
from ..operators.requests import CalibrationError, Outcome
from ..pipeline import InputError, Missing, RunError, Stamp
from ..pipeline.codec import from_plain, pack, to_plain, unpack
from ..pipeline.graph import Graph, Node
from ..pipeline.packet import Packet
from ..pipeline.processes import start_module
from .fit import fit_profile
from .fixation import Sample
from .procedure import Calibration
from .residuals import outcome_of

# A draw loop lets go of the interpreter at each library call, and so stands still while another thread is busy, however
# short that thread's single steps are. So frames are packed with a pause after each.
PAUSE_S = 0.0001
log = logging.getLogger("gazepipe")


@dataclass(frozen=True)
class Fit:
    """A fit is a profile that has been accepted, with its errors."""

    profile: Profile
    outcome: Outcome  # where the gaze falls at each target, and its error by a fit that left that target out
    checked: Outcome | None = None  # at the targets that were only checked
    warnings: list[str] = field(default_factory=list)  # what the fit found, such as an eye that does not follow


@dataclass(frozen=True)
class Frame:
    stamp: Stamp
    values: dict[str, Any]
    missing: dict[str, str]  # the reason, by node
    target: Target | None
    is_check: bool


@dataclass(frozen=True)
class Answer:
    fit: Fit | None = None
    refusal: str = ""
    warnings: list[str] = field(default_factory=list)


class FitProcess:
    """A fit process makes one fit. Start it early, and it has loaded its libraries by then."""

    def __init__(self) -> None:
        self._process, self._closed = start_module(__name__, stdout=subprocess.PIPE), False

    def fit(self, graph: Graph, samples: Sequence[Sample], checks: Sequence[Sample]) -> Fit:
        """Fits the samples that have a target, and scores the result on `checks`."""
        needed = graph.upstream([graph.output, *(node.name for node in graph.nodes.values() if node.learns)])
        nodes = [node for node in graph.nodes.values() if node.name in needed]
        nodes = [node.stand_in("replay", path="") if node.is_source else node for node in nodes]  # none is read
        frames = []
        for number, sample in enumerate([*samples, *checks]):
            frames.append(_packed(sample, is_check=number >= len(samples)))
            time.sleep(PAUSE_S)
        printed = self._exchange(pack((sys.path, to_plain(list[Node], nodes), graph.output, frames)))
        if self._closed:
            raise CalibrationError("The run has ended.")
        if self._process.returncode:
            raise RunError(f"The fit's process ended with status {self._process.returncode}.")
        answer: Answer = from_plain(Answer, unpack(printed))
        for warning in answer.warnings:
            log.warning(warning)
        if answer.fit is None:
            raise CalibrationError(answer.refusal)
        return replace(answer.fit, warnings=answer.warnings)

    def close(self) -> None:
        self._closed = True
        self._process.kill()
        self._process.wait()

    def _exchange(self, job: bytes) -> bytes:
        """Writes and reads in one call each. `communicate` would take the interpreter back for every 4 kB."""
        assert self._process.stdin and self._process.stdout
        with suppress(OSError), self._process.stdin:  # it has ended, and its status says why
            self._process.stdin.write(job)
        with self._process.stdout:
            printed = self._process.stdout.read()
        self._process.wait()
        return printed


def _packed(sample: Sample, is_check: bool) -> bytes:
    values = sample.packet.values
    missing = {name: value.reason for name, value in values.items() if isinstance(value, Missing)}
    present = {name: value for name, value in values.items() if name not in missing}
    return pack(to_plain(Frame, Frame(sample.packet.stamp, present, missing, sample.target, is_check)))


def _fit(graph: Graph, frames: list[Frame]) -> Fit:
    calibration, frames = Calibration(graph), sorted(frames, key=lambda frame: frame.stamp.t)
    packets = [
        Packet(
            frame.stamp,
            {name: from_plain(graph.nodes[name].signature.output, value) for name, value in frame.values.items()}
            | {name: Missing(reason) for name, reason in frame.missing.items()},
        )
        for frame in frames
    ]
    profile, held_out = fit_profile(calibration, packets, [None if each.is_check else each.target for each in frames])
    answers = list(zip(calibration.replay(profile.nodes, packets), frames, strict=True))
    fitted, checked = (
        outcome_of([(gaze, each.target) for gaze, each in answers if each.target and each.is_check == is_check])
        for is_check in (False, True)
    )
    if not (fitted and held_out):
        raise InputError("The fit gives no gaze at its own targets. Calibrate again.")
    residuals = [
        replace(each, error_mm=error_mm, error_deg=error_mm and error_mm * held_out.mean_deg / held_out.mean_mm)
        for each in fitted.residuals
        for error_mm in [held_out.by_target_mm.get(each.target)]
    ]
    return Fit(
        profile.encoded(),
        Outcome(held_out.mean_mm, held_out.mean_deg, residuals, fitted.surface, held_out.unseen),
        checked,
    )


def main() -> None:
    log.addHandler(warnings := BufferingHandler(sys.maxsize))
    output, sys.stdout = sys.stdout, sys.stderr  # a user's operator may print
    if not (job := sys.stdin.buffer.read()):
        return
    sys.path[:], nodes, name, frames = unpack(job)
    try:
        graph = Graph(from_plain(list[Node], nodes), name)
        answer = Answer(_fit(graph, [from_plain(Frame, unpack(frame)) for frame in frames]))
    except (InputError, RunError) as error:
        answer = Answer(refusal=str(error))
    answer = replace(answer, warnings=[record.getMessage() for record in warnings.buffer])
    output.buffer.write(pack(to_plain(Answer, answer)))


if __name__ == "__main__":
    main()
