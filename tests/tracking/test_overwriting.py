"""The rule for writing a file, as a run and a profile follow it."""

import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gazepipe import InputError, Outputs, SavedGaze, Tracker
from gazepipe.calibration.drift import shifted
from gazepipe.formats.profile import Profile, ProfileFile
from gazepipe.pipeline.edges import tapped
from gazepipe.pipeline.files import earlier_versions
from gazepipe.pipeline.sockets import make_keys
from tests.scripted import script
from tests.support import ROOT, SAMPLE, contents, free_port, gazepipe, rows, started, wait_until

BIDS = "study/sub-01/beh/sub-01_task-read_recording-eye1_physio.tsv.gz"
NAMES = "p.01.csv", "p.01.jsonl", "p.01.parquet", "p.01.mp4", BIDS
STORED = ROOT / "tests/stored/0.2.0"


def run(folder, source, names=NAMES, profile=None, **options):
    tracker, outputs = Tracker(profile=profile), Outputs([folder / name for name in names], **options)
    graph = outputs.prepare(tracker, source, lambda graph: tapped(graph, "face", "record", path=folder / "p.01.edge"))
    return sum(1 for _ in tracker.packets(graph))


def blank(count):
    return np.zeros((count, 48, 64), "u1")


def test_an_earlier_run_is_kept_whole_under_one_number(tmp_path, caplog):
    run(tmp_path, blank(3), areas=STORED / "areas.csv")
    first = contents(tmp_path)
    run(tmp_path, blank(2))
    run(tmp_path, blank(1))
    assert set(contents(tmp_path).values()) > set(first.values())
    for name in ("csv", "csv.run.json", "events.csv", "events.csv.run.json", "parquet", "mp4", "edge"):
        assert (tmp_path / f"p.01.old1.{name}").read_bytes() == first[Path(f"p.01.{name}")]
    assert [len(rows(tmp_path / f"p.01{number}.csv")) for number in (".old1", ".old2", "")] == [3, 2, 1]
    assert f"Kept the earlier {tmp_path / 'p.01.csv'} as p.01.old2.csv." in caplog.messages
    assert not (tmp_path / "p.01.events.csv").exists()
    assert [path.name for path in tmp_path.rglob(".*")] == [".bidsignore"]


def test_overwrite_replaces_an_earlier_run_with_its_companions(tmp_path):
    run(tmp_path, blank(2))
    names = set(contents(tmp_path))
    run(tmp_path, blank(3), areas=STORED / "areas.csv", overwrite=True)
    run(tmp_path, blank(1), overwrite=True)
    assert (set(contents(tmp_path)), len(rows(tmp_path / "p.01.csv"))) == (names, 1)


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(
    ("name", "original"),
    [
        ("p.01.csv", "areas.csv"),
        ("p.01.csv", "recording/main.times.csv"),
        ("p.01.csv", "gaze.events.csv"),
        ("p.01.csv", "profile.json"),
        ("p.01.csv.run.json", "profile.json"),
        ("p.01.jsonl", "events.jsonl"),
        ("p.01.parquet", "gaze.csv"),
        ("p.01.mp4", "recording/main.mp4"),  # in fragments, as some cameras' are
        ("p.01.edge", "key"),
        (BIDS, "gaze.csv"),
        (BIDS.replace(".tsv.gz", ".json"), "lens.yaml"),
    ],
)
def test_any_other_file_is_refused_and_nothing_changes(tmp_path, name, original, overwrite):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(make_keys(tmp_path, "me")[1] if original == "key" else STORED / original, tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="left alone"):
        run(tmp_path, blank(1), overwrite=overwrite)
    assert contents(tmp_path) == before


def test_a_table_with_a_column_of_the_users_is_the_users(tmp_path):
    (tmp_path / "all.csv").write_text((STORED / "gaze.csv").read_text().replace("surface", "surface,participant", 1))
    with pytest.raises(InputError, match="left alone"):
        run(tmp_path, blank(1), ["all.csv"], overwrite=True)


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_run_that_is_refused_after_some_frames_leaves_all_as_it_was(tmp_path, earlier, overwrite):
    times = shutil.copytree(STORED / "recording", tmp_path / "cut") / "main.times.csv"
    times.write_text("".join(times.read_text().splitlines(keepends=True)[:5]))
    if earlier:
        run(tmp_path, blank(2), areas=STORED / "areas.csv")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="no time for frame 4"):
        run(tmp_path, tmp_path / "cut", overwrite=overwrite)
    assert contents(tmp_path) == before


def test_a_file_that_another_program_holds_costs_nothing(tmp_path, monkeypatch):
    def rename(path, target, rename=Path.rename):
        if path.name == "p.01.jsonl":  # as Windows does while a spreadsheet has it open
            raise PermissionError(13, "Permission denied")
        return rename(path, target)

    run(tmp_path, blank(2))
    before = contents(tmp_path)
    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(InputError, match="Close any program"):
        run(tmp_path, blank(1))
    assert contents(tmp_path) == before


def test_a_file_that_takes_the_numbered_name_meanwhile_is_left_alone(tmp_path):
    def frames():
        (tmp_path / "g.old1.csv").write_text("precious")
        yield from blank(1)

    run(tmp_path, blank(2), ["g.csv"])
    before = contents(tmp_path)
    with pytest.raises(InputError, match="has appeared"):
        run(tmp_path, frames(), ["g.csv"], overwrite=True)
    assert contents(tmp_path) == before | {Path("g.old1.csv"): b"precious"}


def test_a_second_run_on_one_output_is_refused(tmp_path):
    tracker, outputs = Tracker(script(tmp_path, [(0.5, 0.5, 9)])), Outputs([tmp_path / "g.csv"], overwrite=True)
    with closing(tracker.packets(outputs.prepare(tracker))) as first:
        next(first)
        with pytest.raises(InputError, match="Another run is writing"):
            outputs.run(tracker)
        assert len(list(first)) == 8
    assert len(SavedGaze.load(tmp_path / "g.csv")) == 9


def test_a_run_that_waits_for_its_first_frame_holds_its_output_but_has_not_touched_it(tmp_path):
    table = Path(shutil.copy(STORED / "gaze.csv", tmp_path))
    with started("run", "webcam", "--input", f"zmq+tcp://127.0.0.1:{free_port()}", "--output", table) as waiting:
        wait_until((tmp_path / ".gaze.csv.lock").exists)
        assert (
            "Another run" in gazepipe("run", "webcam", "--input", SAMPLE / "test", "--output", table, status=2).stderr
        )
        waiting.kill()
        waiting.wait()
    assert table.read_bytes() == (STORED / "gaze.csv").read_bytes()
    run(tmp_path, blank(1), ["gaze.csv"])
    assert (tmp_path / "gaze.old1.csv").read_bytes() == (STORED / "gaze.csv").read_bytes()


def test_sinks_that_a_graph_names_follow_the_rule_in_any_process(tmp_path, write):
    source = "{op: tests.scripted:Script, steps: [[0.5, 0.5, 3]]}"
    graph = write(f"nodes:\n  gaze: {source}\n  csv: {{op: csv, in: gaze, path: {tmp_path / 'g.csv'}}}")
    for placement in (None, "each"):
        assert len(list(Tracker(graph, placement=placement).track())) == 3
    assert len(rows(tmp_path / "g.old1.csv")) == len(rows(tmp_path / "g.csv")) == 3


def test_saving_a_profile_keeps_each_one_before_it(tmp_path):
    path, first = tmp_path / "me.json", Profile.load(STORED / "profile.json")
    for weights in ("a", "b", "b", "c"):
        replace(first, weights={weights: ""}).save(path)
    assert [next(iter(Profile.load(each).weights)) for each in (*earlier_versions(path), path)] == ["a", "b", "c"]


def test_improving_a_profile_keeps_the_original_and_never_undoes_a_new_calibration(tmp_path):
    path, first = Path(shutil.copy(STORED / "profile.json", tmp_path)), Profile.load(STORED / "profile.json")
    file = ProfileFile(path)
    for weights in "ab":
        file.update(replace(first, weights={weights: ""}))
    assert [each.read_bytes() for each in earlier_versions(path)] == [(STORED / "profile.json").read_bytes()]
    replace(first, weights={"new": ""}).save(path)
    with pytest.raises(InputError, match="has changed since"):
        file.update(first)
    assert list(Profile.load(path).weights) == ["new"]


def test_daily_corrections_keep_every_calibration_and_the_last_step_and_no_more(tmp_path):
    path, graph = tmp_path / "me.json", Tracker().graph
    expected = []
    for number in (1, 2):
        replace(shifted(Profile.load(STORED / "profile.json"), graph, "main", (number, 0)), origin="").save(path)
        days = [path.read_bytes()]
        for _ in range(5):
            ProfileFile(path).update(shifted(Profile.load(path), graph, "main", (0, 0.01)))
            days.append(path.read_bytes())
        assert [each.read_bytes() for each in earlier_versions(path)] == [*expected, days[0], days[-2]]
        expected += [days[0], *days[-2:]]
