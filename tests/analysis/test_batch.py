import json
import os
import re
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest

from gazepipe import InputError, Study, graphs
from gazepipe.analysis.participants import find_runs
from gazepipe.operators.messages import Gaze
from gazepipe.pipeline import Operator, Stamp
from tests.scripted import only_loopback
from tests.support import (
    COMMAND,
    SAMPLE,
    gazepipe,
    lines,
    need_linux,
    rows,
    sample_frames,
    started,
    wait_until,
    write_video,
)


@pytest.fixture(autouse=True, scope="module")
def dask():
    need_linux("Dask's local cluster, which hangs under Wine")


class Crash(Operator):
    """Kills the first process that gets to frame 5, and leaves its id in `flag`."""

    flag: Path

    def process(self, gaze: Gaze, stamp: Stamp) -> Gaze:
        if stamp.frame == 5 and not self.flag.exists():
            self.flag.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return gaze


def contents(folder):
    """Leaves out the id, which each run has of its own, and the name that only a batch gives."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder): re.sub(rb'"id": "\w+"|,\s+"batch_name": ".*"', b"", path.read_bytes())
        for path in files
    }


@pytest.fixture
def study(tmp_path):
    for name in ("study/ann", "study/bob"):
        (tmp_path / name).mkdir(parents=True)
    shutil.copy(write_video(tmp_path / "study/ann/read.mp4", sample_frames(count=10)), tmp_path / "study/bob/read.mp4")
    return tmp_path / "study"


def test_a_cluster_that_loses_a_worker_writes_what_run_does(tmp_path, study, profile, write):
    crash = f"  crash: {{op: '{__name__}:Crash', in: smooth, flag: {tmp_path / 'flag'}}}\noutput: crash"
    graph = write((graphs.FOLDER / "webcam.yaml").read_text().replace("output: smooth", crash))
    dask, address, local = COMMAND.with_name("dask"), "tcp://127.0.0.1:8786", ("--host", "127.0.0.1", "--no-dashboard")
    with ExitStack() as stack:
        scheduler = stack.enter_context(started("scheduler", *local, command=dask, prefix=only_loopback()))
        wait_until(lambda: "Scheduler at" in scheduler.stderr.readline())
        beside = ["nsenter", f"--net=/proc/{scheduler.pid}/ns/net"]
        worker = "worker", address, *local, "--no-nanny", "--nthreads", 1
        workers = [stack.enter_context(started(*worker, command=dask, prefix=beside)) for _ in range(2)]
        batch = "batch", graph, "--input", study, "--output", tmp_path / "out", "--profile", profile, "--events"
        done = gazepipe(*batch, "--format", "csv", "--format", "parquet", "--scheduler", address, prefix=beside)
        assert "2 done" in done.stdout
        assert [each.pid for each in workers if each.poll() == -9] == [int((tmp_path / "flag").read_text())]
    (direct := tmp_path / "direct").mkdir()
    files = "--output", "gaze.csv", "--output", "gaze.parquet", "--events", "gaze.events.csv"
    gazepipe("run", graph, "--input", study / "ann/read.mp4", "--profile", profile, *files, cwd=direct)
    assert contents(tmp_path / "out/ann/read") == contents(direct)
    assert (tmp_path / "out/bob/read/gaze.csv").read_bytes() == (direct / "gaze.csv").read_bytes()
    assert len(contents(tmp_path / "out")) == 2 * len(contents(direct)) == 12


def test_local_cores_calibrate_carry_on_past_a_bad_recording_and_resume(tmp_path, study):
    shutil.copytree(SAMPLE / "calibration", study / "ann/Calibration")
    (study / "bad.mp4").write_text("not a video")
    batch, out = ("batch", "webcam", "--input", study, "--output", study / "out", "--workers", 1), study / "out"
    said = gazepipe(*batch, prefix=only_loopback(), status=1).stderr
    assert all(words in said for words in ("bad: failed", "not a video", "2 done, 0 kept from before, 1 failed"))
    profiles = [json.loads((out / name / "read/gaze.csv.run.json").read_text())["profile"] for name in ("ann", "bob")]
    assert (profiles[0]["path"], profiles[1]) == (str(out / "ann/profile.json"), None)
    for given in ("ann", "ann/read", "ann/read/gaze.csv"):
        assert [run[:2] for run in find_runs(out / given)] == [("ann", "read")]

    shutil.copy(study / "ann/read.mp4", study / "bad.mp4")
    shutil.copy(out / "ann/profile.json", study / "bob")
    before = contents(out)
    said = gazepipe(*batch, prefix=only_loopback()).stderr
    assert all(
        words in said for words in ("bad: done", "ann/read: kept", "with other calibration, are now in read.old1")
    )
    assert set(contents(out).values()) > set(before.values())


def test_results_are_made_again_once_their_recording_or_calibration_has_changed(tmp_path, study):

    def outcomes(**options):
        return {each.name: each.status for each in Study(study, out, **options).run(workers=1)}

    out, targets = tmp_path / "out", shutil.copytree(SAMPLE / "calibration", study / "ann/calibration") / "targets.csv"
    assert outcomes() == {"ann/read": "done", "bob/read": "done"}
    before = contents(out)
    targets.write_text("\n".join(lines(targets)[:-6]))
    write_video(study / "bob/read.mp4", sample_frames(count=7))
    assert outcomes() == {"ann/read": "done", "bob/read": "done"}
    assert (len(rows(out / "bob/read/gaze.csv")), len(rows(out / "bob/read.old1/gaze.csv"))) == (7, 10)
    assert (out / "ann/profile.old1.json").read_bytes() == before[Path("ann/profile.json")]
    assert rows(out / "ann/read/gaze.csv") != rows(out / "ann/read.old1/gaze.csv")

    study = study.rename(tmp_path / "moved")
    write_video(study / "bob/read.mp4", sample_frames(count=5))
    assert outcomes(overwrite=True) == {"ann/read": "kept", "bob/read": "done"}
    assert sorted(path.name for path in (out / "bob").iterdir()) == ["read", "read.old1"]


def test_a_study_that_cannot_work_is_refused_at_once(tmp_path, study):
    with pytest.raises(InputError, match="mixed with the recordings"):
        Study(study, study).jobs()
    with pytest.raises(InputError, match="Did you mean 'parquet'"):
        next(Study(study, tmp_path / "out", formats=["parqet"]).run())
    (study / "ann/read.mov").touch()
    with pytest.raises(InputError, match="share its folder"):
        Study(study, tmp_path / "out").jobs()
