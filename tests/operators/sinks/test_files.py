import csv
import json
import shutil
import subprocess
import zlib
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest

from bench.accuracy.scan_paths import gaze_at
from gazepipe import Event, InputError, Outputs, SavedGaze, Tracker
from gazepipe.operators.sources.media import read_video
from gazepipe.pipeline import Missing, Stamp
from gazepipe.pipeline.files import earlier_versions
from tests.scripted import NASTY, on_a_small_disk, operator, script
from tests.support import COMMAND, SAMPLE, gazepipe, lines, rows, sample_frames, started, wait_until

BIDS = "study/sub-01/beh/sub-01_task-read_recording-eye1_physio.tsv.gz"
NAMES = {"csv": "g.csv", "jsonl": "g.jsonl", "parquet": "g.parquet", "bids": BIDS}


def unzipped(path):
    whole = zlib.decompressobj(31)
    text = whole.decompress(path.read_bytes()).decode()
    assert whole.eof
    assert not whole.unused_data
    rows = [line.split("\t") for line in text.splitlines()]
    assert rows == list(csv.reader(text.splitlines(), delimiter="\t"))  # with quotes heeded or not
    return rows


def times_s(path):
    """Of each frame in a file, which must be whole. Frames that were dropped are left out."""
    match path.suffix:
        case ".csv":
            assert all(row["surface"] is not None for row in rows(path))
            return [float(row["t"]) for row in rows(path) if row["status"] != "dropped"]
        case ".jsonl":
            return [row["t"] for row in map(json.loads, lines(path)) if row["status"] != "dropped"]
        case ".parquet":
            return [row["t"] for row in pyarrow.parquet.read_table(path).to_pylist() if row["status"] != "dropped"]
        case ".gz":
            return [float(row[5]) for row in unzipped(path) if row[8] != "dropped"]
    return [time_s for _, time_s in read_video(path)]


def test_each_format_holds_the_same_points_and_says_what_made_them(tmp_path, profile):
    paths = [tmp_path / name for name in NAMES.values()]
    tracker = Tracker(profile=profile, settings={"smooth.memory_s": 0.2})
    assert Outputs(paths).run(tracker, SAMPLE / "test") == 96
    points = [json.loads(line) for line in lines(paths[1])]
    assert pyarrow.parquet.read_table(paths[2]).to_pylist() == points
    assert list(points[0]) == list(rows(paths[0])[0])
    for written in ([row["x_px"] for row in rows(paths[0])], [row[1] for row in unzipped(paths[3])]):
        assert written == [f"{point['x_px']:.6f}" for point in points]

    record = json.loads((tmp_path / "g.parquet.run.json").read_text())
    assert record["graph"]["nodes"]["smooth"].items() >= {"op": "smooth", "memory_s": 0.2}.items()
    assert record["versions"]["numpy"] == np.__version__
    assert record["profile"]["path"] == str(profile)
    assert record["profile"]["nodes"] == json.loads(profile.read_text())["nodes"]
    assert json.loads(Path(str(paths[3]).replace(".tsv.gz", ".json")).read_text())["GazepipeRun"] == record


@pytest.mark.parametrize(
    ("source", "kept"),
    [
        ("rtsp://me:hunter2@camera.invalid:554/hunter2?key=hunter2", "rtsp://camera.invalid:554"),
        ("rtsp://me:12/hunter2@camera.invalid", "rtsp://<hidden>"),
        ("http://camera.invalid?user=me@home&password=hunter2", "http://<hidden>"),
    ],
)
def test_the_record_holds_no_credentials(tmp_path, source, kept):
    record = Outputs([tmp_path / "g.csv"]).prepare(Tracker(), source).nodes["csv"].parameters["run"]
    assert "hunter2" not in record
    assert json.loads(record)["graph"]["nodes"]["camera"]["url"] == kept


def test_the_record_holds_no_frames(tmp_path):
    Outputs([tmp_path / "g.csv"]).run(Tracker(), sample_frames(count=1))
    assert "frames" not in json.loads((tmp_path / "g.csv.run.json").read_text())["graph"]["nodes"]["camera"]


def test_no_output_overwrites_an_input_or_another(tmp_path, write):
    areas = write("name,x,y,width,height\na,0,0,1,1", "g.events.csv")
    for outputs in (
        Outputs([tmp_path / "g.csv"], areas=areas),
        Outputs([tmp_path / "e.csv"], events=tmp_path / "e.csv"),
    ):
        with pytest.raises(InputError, match="overwritten"):
            outputs.prepare(Tracker())


@pytest.fixture
def dataset(tmp_path):
    """From a camera with jitter, which drops frames 40 and 41."""
    jitter_s = np.random.default_rng(0).uniform(-0.004, 0.004, 90)
    with operator("bids", path=tmp_path / BIDS) as sink:
        for frame in (*range(40), *range(42, 90)):
            events = [Event("marker", 0.5, label=NASTY), Event("fixation", 0.1, 0.3)] if frame == 20 else []
            gaze = Missing("blink") if frame == 50 else gaze_at(frame / 100, 0.25)
            sink.process(gaze, Stamp(frame, frame / 30 + jitter_s[frame] * bool(frame)), events)
    return tmp_path / "study"


def test_the_bids_validator_passes(dataset):
    pytest.importorskip("bids_validator_deno", reason="needs `make everything`")
    command = [COMMAND.with_name("bids-validator-deno"), dataset, "--json", "--max-rows", "-1"]
    result = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    assert [issue for issue in result["issues"]["issues"] if issue["severity"] == "error"] == []
    assert result["summary"]["totalFiles"] == 7
    assert unzipped(next(dataset.rglob("*_physioevents.tsv.gz")))[0] == ["0.500000", "0.000000", "marker", f"'{NASTY}"]


def test_pymovements_loads_regular_steps_with_gaps(dataset):
    pymovements = pytest.importorskip("pymovements", reason="needs `make everything`")
    sidecar = json.loads(next(dataset.rglob("*_physio.json")).read_text())
    reading = {"separator": "\t", "has_header": False, "new_columns": sidecar["Columns"], "null_values": "n/a"}
    gaze = pymovements.gaze.from_csv(
        dataset.parent / BIDS,
        pymovements.Experiment(1920, 1080, 53.1, 29.9, 60, "upper left", sidecar["SamplingFrequency"]),
        time_column="timestamp",
        time_unit="s",
        pixel_columns=["x_coordinate", "y_coordinate"],
        read_csv_kwargs=reading,
    )
    gaze.pix2deg()
    gaze.pos2vel()
    steps = np.diff(gaze.samples["time"].to_numpy()).astype(float)
    assert (sidecar["SamplingFrequency"], len(steps), steps.max() / steps.min()) == (30, 89, pytest.approx(1, abs=1e-3))
    xs_px = [x for x, _ in gaze.samples["pixel"].to_list()]
    assert xs_px == [None if frame in (40, 41, 50) else pytest.approx(frame * 19.2) for frame in range(90)]


def test_bids_leaves_the_experiments_own_files_alone(dataset):
    own = [dataset / "dataset_description.json", *dataset.rglob("*_events.*")]
    for path in own:
        path.write_text("precious")
    with operator("bids", path=dataset.parent / BIDS) as sink:
        sink.process(gaze_at(0, 0), Stamp(0, 0))
    assert [path.read_text() for path in own] == ["precious"] * 3
    with pytest.raises(InputError, match="not a BIDS name"), operator("bids", path=dataset / "me_physio.tsv.gz"):
        pass


@pytest.fixture(scope="module")
def killed(tmp_path_factory, profile):
    folder = tmp_path_factory.mktemp("killed")
    outputs = [word for name in (*NAMES.values(), "g.mp4") for word in ("--output", folder / name)]

    def tracked_s():
        return [float(line.split(",")[1]) for line in lines(folder / "g.csv")[1:] if "dropped" not in line]

    with started("run", "webcam", "--input", SAMPLE / "test", "--profile", profile, "--realtime", *outputs) as process:
        wait_until(lambda: len(so_far_s := tracked_s()) > 3 and so_far_s[-1] > 2.5)  # a busy machine drops frames
        process.kill()
    return folder


@pytest.mark.parametrize("name", [*NAMES.values(), "g.mp4"])
def test_a_killed_run_leaves_all_but_the_last_second(killed, name):
    kept_s, all_s = times_s(killed / name), times_s(killed / "g.csv")
    early_s = [t for t in all_s[:-2] if t < all_s[-1] - 1.2]
    assert kept_s[: len(early_s)] == pytest.approx(early_s, abs=1e-3)


@pytest.mark.parametrize("op", NAMES)
def test_a_sink_carries_on_after_its_process_was_killed(killed, op, tmp_path):
    path = shutil.copytree(killed, tmp_path / "copy") / NAMES[op]
    before_s = times_s(path)
    with operator(op, resuming=True, path=path) as sink:
        sink.process(gaze_at(0, 0), Stamp(200, 20.0))
    assert path.is_file()
    assert times_s(path) == [*before_s, 20]
    if op != "bids":
        assert SavedGaze.load(path)["frame"].tolist() == list(range(201))


def test_parquet_keeps_every_row_while_another_program_holds_a_part_open(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("gazepipe.operators.sinks.parquet_file.SAVE_EVERY_S", -1)
    with ExitStack() as reader, operator("parquet", path=(path := tmp_path / "g.parquet")) as sink:
        sink.process(gaze_at(0, 0), Stamp(0, 0))
        reader.enter_context(wait_until(lambda: list(path.iterdir()))[0].open("rb"))
        for frame in range(1, 9):
            sink.process(gaze_at(0, 0), Stamp(frame, frame))
    assert times_s(path) == SavedGaze.load(path)["t"].tolist() == list(range(9))
    assert path.is_dir() == ("stays a folder" in caplog.text)


def test_a_dropped_frame_has_a_row_and_changes_no_event(tmp_path):
    stamps = [Stamp(frame, frame / 30) for frame in range(60) if not 20 <= frame < 22 and frame % 9 != 8]
    with operator("csv", path=tmp_path / "g.csv") as sink:
        for stamp in stamps:
            sink.process(gaze_at(0.2, 0.2), stamp)
    saved = SavedGaze.load(tmp_path / "g.csv")
    assert saved["t"] == pytest.approx(np.arange(60) / 30, abs=1e-5)
    assert (saved["frame"][19:21].tolist(), saved.on("main")[19:21].tolist()) == ([19, 20], [True, False])
    assert list(saved.data_loss()) == ["dropped"]
    assert [event.kind for event in saved.events()] == ["fixation"]


@pytest.mark.parametrize("name", [*NAMES.values(), "g.mp4"])
def test_what_a_killed_run_left_is_kept_by_the_next(killed, name, tmp_path):
    path = shutil.copytree(killed, tmp_path / "copy") / name
    before_s = times_s(path)
    Outputs([path]).run(Tracker(), np.zeros((2, 48, 64), "u1"))
    assert (times_s(earlier_versions(path)[0]), len(times_s(path))) == (before_s, 2)


@pytest.mark.parametrize(
    ("times", "most_hz"),
    [
        (np.r_[np.arange(30) / 15, 2 + np.arange(90) / 30], 30),  # a light is switched on
        (np.arange(300) / 30.3, 31),
        (np.r_[np.arange(45) / 30, 1.5, 1.5, 1.5 + np.arange(90) / 30], 36),  # the camera's clock jumped back
    ],
)
def test_bids_has_a_step_for_every_frame(tmp_path, times, most_hz):
    with operator("bids", path=tmp_path / BIDS) as sink:
        for frame, t in enumerate(times.tolist()):
            sink.process(gaze_at(frame / 1920, 0), Stamp(frame, t))
    steps, frames = unzipped(tmp_path / BIDS), [row for row in unzipped(tmp_path / BIDS) if row[8] == "ok"]
    rate_hz = json.loads(next(tmp_path.rglob("*_physio.json")).read_text())["SamplingFrequency"]
    assert 30 <= rate_hz <= most_hz
    assert [float(row[0]) for row in steps] == pytest.approx(np.arange(len(steps)) / rate_hz, abs=1e-6)
    assert [float(row[1]) for row in frames] == pytest.approx(range(len(times)))
    assert float(frames[-1][0]) == pytest.approx(times[-1], abs=1 / rate_hz)


def test_quotation_marks_leave_the_bids_events_whole(tmp_path):
    labels = {'say "go" now': 'say "go" now', '"go"': "”go”", '15" screen': "15” screen", "last": "last"}
    with operator("bids", path=tmp_path / BIDS) as sink:
        sink.process(gaze_at(0, 0), Stamp(0, 0), [Event("marker", 0, label=label) for label in labels])
    assert [row[3] for row in unzipped(next(tmp_path.rglob("*_physioevents.tsv.gz")))] == list(labels.values())


@pytest.mark.parametrize("name", [*NAMES.values(), "g.mp4"])
def test_a_full_disk_ends_the_run_and_leaves_a_whole_file(tmp_path, name):
    if name == "g.mp4":
        run, size_kib = ("webcam", "--input", SAMPLE / "test"), 300
    else:
        run = (script(tmp_path, [(0.3, 0.7, 9), ("blink", 1)], endless=True),)
        size_kib = 48 if name in (BIDS, "g.parquet") else 24  # room for their headers, and for a part beside its draft
    disk, witness = tmp_path / "disk", tmp_path / "witness.jsonl"
    prefix = on_a_small_disk(disk, size_kib)
    more = ("--realtime", "--set", "script.rate_hz=300") if name == "g.parquet" else ()
    done = gazepipe("run", *run, *more, "--output", witness, "--output", disk / name, prefix=prefix, status=1)
    assert "No space left" in done.stderr
    kept_s, all_s = times_s(tmp_path / "kept" / name), times_s(witness)
    assert len(kept_s) > 5
    assert kept_s == pytest.approx(all_s[: len(kept_s)], abs=1e-3)
    assert kept_s[-1] > all_s[-1] - 1.5
