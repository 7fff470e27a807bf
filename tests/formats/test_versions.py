"""Every file that 0.2.0 wrote opens whole, and one from a newer version is refused by name.

Never regenerate the files in `tests/stored`. They were made from the rendered sample.
"""

import json
import shutil

import msgpack
import pytest

from gazepipe import InputError, Outputs, Quality, SavedGaze, Tracker
from gazepipe.app.cli.page.page import REPORT
from gazepipe.app.cli.tables import RESULT, read_result
from gazepipe.app.cli.validate import FIGURES
from gazepipe.app.studio.masks import Masks
from gazepipe.formats.profile import Profile
from gazepipe.operators.sources.recording_format import read_description, read_targets
from gazepipe.pipeline.distributed.placement import Placement
from gazepipe.pipeline.edges import replaying
from gazepipe.pipeline.files import earlier_versions
from gazepipe.tracking.live.preferences import Preferences
from tests.scripted import operator
from tests.support import ROOT, rows

STORED = ROOT / "tests/stored/0.2.0"
MARKER = 'trial 1 "start"'


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEPIPE_CONFIG", str(tmp_path / "copy"))
    return shutil.copytree(STORED, tmp_path / "copy")


def replayed(edge):
    tracker = Tracker(STORED / "graph.yaml", STORED / "profile.json")
    return list(tracker.packets(tracker.prepare(edit=lambda graph: replaying(graph, {"limbus": edge}))))


def lens_of(path):
    with operator("video", path=STORED / "recording/main.mp4", intrinsics=path) as source:
        return source.intrinsics


def test_the_graph_the_profile_and_the_edge_give_the_points_that_they_gave():
    points = [number for packet in replayed(STORED / "limbus.edge") for number in packet.values["smooth"].raw_point]
    stored = [float(row[name]) for row in rows(STORED / "gaze.csv") for name in ("x_raw", "y_raw")]
    assert points == pytest.approx(stored, abs=1e-5)


def test_the_profile_keeps_every_measurement():
    profile, document = Profile.load(STORED / "profile.json"), json.loads((STORED / "profile.json").read_text())
    assert (profile.targets, profile.weights) == (document["targets"], document["weights"])
    assert len(profile.measurements["limbus"]) == len(profile.targets) == 78


def test_the_recording_has_its_frames_times_and_targets():
    with operator("recording", path=STORED / "recording") as source:
        captures = [(each.time_s, each.unix_time, each.value.image.shape) for each in source.read()]
    times = rows(STORED / "recording/main.times.csv")
    assert captures == [(float(row["t"]), float(row["unix_time"]), (360, 640, 3)) for row in times]
    assert [target.surface.size_mm for target in read_targets(STORED / "recording").values()] == [(598, 336.4)] * 8


@pytest.mark.parametrize("name", ["gaze.csv", "gaze.parquet", "lines.jsonl"])
def test_a_table_has_its_rows_its_markers_and_its_record(name):
    gaze = SavedGaze.load(STORED / name)
    assert gaze["x"] == pytest.approx([float(row["x"]) for row in rows(STORED / "gaze.csv")], abs=1e-6)
    assert [marker.label for marker in gaze.markers] == [MARKER]
    assert gaze.record["versions"]["gazepipe"] == "0.2.0"
    measured = json.loads((STORED / "quality.json").read_text())["mm"]
    assert vars(Quality.of(gaze, STORED / "recording").mm) == pytest.approx(measured, rel=1e-4)


def test_a_renamed_table_does_not_take_the_markers_of_a_later_run_with_the_same_record(copy):
    for suffix in ("csv", "csv.run.json"):
        shutil.copy(copy / f"gaze.{suffix}", copy / f"p01.{suffix}")
    assert SavedGaze.load(copy / "p01.csv").markers == []


def test_the_small_files_have_their_values(copy):
    placement, lens = Placement.load(STORED / "placement.yaml"), lens_of(STORED / "lens.yaml")
    assert (placement.processes["capture"].nodes, placement.jpeg_quality) == (["camera", "csv"], 90)
    assert (lens.fx, lens.size_px, len(lens.distortion)) == (819.95, (960, 720), 4)
    assert Preferences.load().model_dump(exclude={"version"}) == json.loads((STORED / "studio.json").read_text())
    assert len(read_result(STORED / "bench.json")["operators"]) == 9


def test_the_labels_open_to_correct_and_to_train():
    pytest.importorskip("torch", reason="needs `make everything`")
    from gazepipe.models.training.eye.dataset import read_eyes

    assert len(Masks(STORED / "labels")._pictures) == 2
    assert [set(eye.mask.flat) for eye in read_eyes(STORED / "labels")] == [{0, 1, 2}] * 2


def test_its_outputs_count_as_gazepipes_own(copy):
    paths = [
        *(copy / name for name in ("gaze.csv", "gaze.parquet", "gaze.mp4", "lines.jsonl")),
        *copy.rglob("*_physio.*gz"),
    ]
    Outputs(paths, events=copy / "events.jsonl").run(Tracker(), copy / "recording")
    for path in paths:
        assert earlier_versions(path)[0].read_bytes() == (STORED / path.relative_to(copy)).read_bytes()
    assert [marker.label for marker in SavedGaze.load(copy / "gaze.old1.csv").markers] == [MARKER]
    assert [marker.label for marker in SavedGaze.load(copy / "gaze.old1.parquet").markers] == [MARKER]
    assert [marker.label for marker in SavedGaze.load(copy / "lines.old1.jsonl").markers] == [MARKER]
    kinds = {"report.html": REPORT, "bench.json": RESULT, "quality.json": FIGURES}
    assert all(kind.recognises(copy / name) for name, kind in kinds.items())


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("profile.json", Profile.load),
        ("limbus.edge", replayed),
        ("recording/recording.yaml", lambda path: read_description(path.parent)),
        ("graph.yaml", Tracker),
        ("placement.yaml", Placement.load),
        ("lens.yaml", lens_of),
        ("gaze.csv.run.json", lambda path: SavedGaze.load(path.with_name("gaze.csv"))),
        ("gaze.events.csv.run.json", lambda path: SavedGaze.load(path.with_name("gaze.csv"))),
        ("labels/labels.yaml", lambda path: Masks(path.parent)),
        ("studio.json", lambda path: Preferences.load()),
        ("bench.json", read_result),
    ],
)
def test_a_newer_version_is_refused_by_name(copy, name, read):
    path = copy / name
    for version in (1, newer := 3 if name in ("profile.json", "limbus.edge") else 2):
        if path.suffix == ".json":
            path.write_text(json.dumps(json.loads(path.read_text()) | {"version": version}))
        elif path.suffix == ".yaml":
            path.write_text(f"{(STORED / name).read_text() if (STORED / name).exists() else ''}version: {version}\n")
        else:
            path.write_bytes(path.read_bytes().replace(b"version\x01", b"version" + msgpack.packb(version), 1))
        if version == 1:
            read(path)
    with pytest.raises(InputError, match=f"{path.name} has format version {newer}"):
        read(path)


def test_an_edge_that_was_cut_short_says_so(copy, caplog):
    edge = copy / "limbus.edge"
    edge.write_bytes(edge.read_bytes()[:-100])
    assert len(replayed(edge)) == 7
    assert "cut short: it breaks off after 7 whole frames" in caplog.text
