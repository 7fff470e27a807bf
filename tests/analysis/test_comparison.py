"""Graphs are compared on a person made of geometry, so that each figure has a true value."""

import time
from pathlib import Path

import numpy as np
import pytest

from gazepipe import Comparison, InputError
from gazepipe.operators.messages import Frame, Gaze, Surface
from gazepipe.pipeline import Missing, Operator, Stamp
from tests.support import gazepipe, rows, write_video

SCREEN, FRAMES = Surface((500, 300), (1000, 600)), 20


def target(frame):
    return 0.1 + frame // 4 * 0.2, 0.5


class Answer(Operator):
    """Is off by `error_mm`, and by twice that in the first look. With `skips`, it has no point there."""

    error_mm: float = 10
    skips: bool = False
    cpu_s: float = 0

    def process(self, frame: Frame, stamp: Stamp) -> Gaze | Missing:
        until_s, (x, y), first = time.process_time() + self.cpu_s, target(stamp.frame), stamp.frame < 4
        while time.process_time() < until_s:
            pass
        point = x, y + self.error_mm * (1 + first) / 300
        gaze = Gaze(SCREEN, point, point, 1, (None, None), (250, 150, -600), (0, 0, 0))
        return Missing("no_face") if first and self.skips else gaze


class Refuses(Operator):
    state: int | None = None

    def process(self, gaze: Gaze) -> Gaze:
        return gaze

    def fit(self, inputs, targets):
        raise InputError("Not today.")


@pytest.fixture
def study(tmp_path, write):
    for name in ("ann/calibration", "ann/test", "bob/Calibration", "bob/day 2/test"):
        (folder := tmp_path / "study" / name).mkdir(parents=True)
        write_video(folder / "main.mp4", [np.zeros((64, 64, 3), "u1")] * FRAMES)
        (folder / "recording.yaml").write_text(
            "surface: {size_mm: [500, 300], size_px: [1000, 600]}\ncameras: {main: {frames: main.mp4}}"
        )
        lines = (f"{frame},{target(frame)[0]},0.5\n" for frame in range(FRAMES))
        (folder / "targets.csv").write_text("frame,x,y\n" + "".join(lines))
    start = f"nodes:\n  camera: {{op: camera}}\n  gaze: {{op: '{__name__}:Answer', in: camera"
    write(f"{start}, cpu_s: 0.02}}", "slow.yaml")
    write(f"{start}, error_mm: 11, skips: true}}", "picky.yaml")
    write(f"{start}}}\n  learn: {{op: '{__name__}:Refuses', in: gaze}}", "refuses.yaml")
    return tmp_path / "study"


def test_each_figure_is_right_and_leaving_out_hard_frames_wins_nothing(study):
    graphs = [study.parent / name for name in ("slow.yaml", "picky.yaml")]
    ann, bob = Comparison(graphs, [study]).scores()
    assert [each.recording for each in (ann[0], bob[1])] == [str(study / "ann/test"), str(study / "bob/day 2/test")]
    figures = [(each.error_mm, each.shared_error_mm, each.valid_percent, each.rms_s2s_deg) for each in ann]
    assert figures == [pytest.approx((12, 10, 100, 0)), pytest.approx((11, 11, 80, 0))]
    assert ann[1].error_deg == pytest.approx(np.degrees(np.arctan(11 / 600)))
    assert ann[0].cpu_ms >= 20 - 1e-9  # which its operator spends by the same clock


def test_a_graph_that_cannot_be_calibrated_is_named_and_the_others_go_on(study):
    arguments = "compare", "slow.yaml", "refuses.yaml", "--input", "study", "--output", "t.csv"
    done = gazepipe(*arguments, cwd=study.parent, status=1)
    assert f"refuses.yaml on {Path('study/ann/test')}: Its calibration failed: Not today." in done.stderr
    table = done.stdout.replace("|", " ")  # as it is drawn where the output is not UTF-8
    assert [line.split()[:3] for line in table.splitlines() if " mean " in line] == [
        ["slow.yaml", "mean", "12.0"],
        ["refuses.yaml", "mean", "n/a"],
    ]
    assert [row["shared_error_mm"] for row in rows(study.parent / "t.csv")] == ["12.000000", ""] * 2


def test_what_cannot_be_compared_is_refused(study, write):
    def refused(words, graph, *arguments):
        with pytest.raises(InputError, match=words):
            next(Comparison([study.parent / graph], *arguments).scores())

    write((study.parent / "slow.yaml").read_text() + "\n  csv: {op: csv, in: gaze, path: g.csv}", "sink.yaml")
    write("nodes:\n  mine: {op: webcam, segment.model: absent.onnx}", "absent.yaml")
    refused("has sinks", "sink.yaml", [study])
    refused("no weights at absent.onnx", "absent.yaml", [study])
    refused("other than a calibration", "slow.yaml", [study / "ann/calibration"])
    refused("Give one with --calibration", "slow.yaml", [study / "bob/day 2/test"])
    refused("is not a recording", "slow.yaml", [study], study)
