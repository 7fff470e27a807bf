"""Dwell, trial by trial, from gaze whose truth is known."""

import csv
import io
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.accuracy.scan_paths import SCREEN, gaze_at, simulate
from gazepipe import InputError, Outputs, ParticipantQuality, SavedGaze, Tracker, Trials
from gazepipe.analysis.participants import find_runs
from gazepipe.operators.events.areas import Areas
from gazepipe.operators.events.areas_file import Area, read_areas
from gazepipe.operators.sinks.row import gaze_point
from gazepipe.pipeline import Missing, Stamp
from tests.scripted import HALVES, MARKED, operator, saved_run, script
from tests.support import contents, gazepipe, lines, rows

PATTERNS = "trial * start", "trial * end"
LEFT, RIGHT = (0.25, 0.5), (0.75, 0.5)
# In trial 1: right for 0.5 s, left for 1 s with a blink of 0.2 s, and right for 0.5 s. In trial 2: left for 1 s.
STEPS = [(*RIGHT, 45), (*LEFT, 12), ("blink", 6), (*LEFT, 12), (*RIGHT, 45), (*LEFT, 60)]
MARKERS = [(1, "trial 1 start"), (3, "trial 1 end"), (4.5, "Trial 2 start"), (5.5, "trial 2 end")]


@pytest.fixture
def areas(write):
    return write(HALVES, "areas.csv")


def dwell(gaze, areas, *patterns):
    found = Trials(gaze, *(patterns or PATTERNS), areas=areas).dwell()
    return {(row.trial, row.area): row.dwell_s and round(row.dwell_s, 3) for row in found}


def test_each_measure_is_right(tmp_path, areas):
    printed = gazepipe("trials", saved_run(tmp_path / "p01.csv", STEPS, MARKERS), *MARKED, "--areas", areas).stdout
    assert printed.startswith("participant,trial,area,dwell_s,dwell_share,visits,fixations,first_visit_s,first_fixa")
    table = [[float(cell) if cell else None for cell in row[3:12]] for row in csv.reader(printed.splitlines()[1:])]
    assert table[0] == pytest.approx([0.8, 0.8 / 1.8, 1, 2, 0.5, 0.5, 0.9, 1, 2], abs=1e-4)
    assert table[1] == pytest.approx([1, 1 / 1.8, 2, 2, 0, 0, 0.9, 1, 2], abs=1e-4)
    assert table[3] == pytest.approx([0, 0, 0, 0, None, None, 1, 4.5, 1], abs=1e-4)


def test_twelve_people_with_markers_between_frames_are_within_two_frames(tmp_path, areas):
    random, truth = np.random.default_rng(0), {}
    for person in range(1, 13):
        turns_s, edges_s = np.cumsum(random.uniform(0.1, 1.2, 60)), np.cumsum(random.uniform(0.5, 2, 8))
        is_left = lambda times_s, turns_s=turns_s: np.searchsorted(turns_s, times_s) % 2 == 0  # noqa: E731
        steps = [(*(LEFT if left else RIGHT), 1) for left in is_left(np.arange(510) / 30)]
        markers = [(t, f"trial {n // 2} {('start', 'end')[n % 2]}") for n, t in enumerate(edges_s)]
        saved_run(tmp_path / f"p{person}.csv", steps, markers)
        for trial, (start_s, end_s) in enumerate(edges_s.reshape(-1, 2)):
            truth[f"p{person}", str(trial)] = is_left(np.arange(start_s, end_s, 1e-4)).sum() * 1e-4
    for _ in range(2):  # the pattern also takes in the events, the areas and, the second time, the result
        gazepipe("trials", *tmp_path.glob("*.csv"), *MARKED, "--areas", areas, "--output", tmp_path / "dwell.csv")
    found = [row for row in rows(tmp_path / "dwell.csv") if row["area"] == "left"]
    assert [(row["participant"], row["trial"]) for row in found] == list(truth)
    assert [float(row["dwell_s"]) for row in found] == pytest.approx(list(truth.values()), abs=2 / 30)
    assert (tmp_path / "dwell.old1.csv").read_bytes() == (tmp_path / "dwell.csv").read_bytes()


def test_a_result_that_speaks_of_a_frame_is_not_taken_for_gaze(tmp_path, write):
    saved_run(tmp_path / "p.csv", STEPS, MARKERS)
    write("participant,trial,area,dwell_s,valid_share\np,1,picture frame,1,1", "dwell.csv")
    assert [run.participant for run in find_runs(tmp_path)] == ["p"]


def test_bins_follow_the_gaze_and_add_up_to_the_dwell(tmp_path, areas):
    gaze = saved_run(tmp_path / "p.csv", STEPS, MARKERS)
    gazepipe("trials", gaze, *MARKED, "--areas", areas, "--bins", tmp_path / "b.csv", "--bin-s", 0.3, "--trial", 1)
    left = [row for row in rows(tmp_path / "b.csv") if row["area"] == "left"]
    columns = {name: [float(row[name]) for row in left] for name in ("bin_start_s", "dwell_s", "valid_s")}
    assert columns["bin_start_s"] == pytest.approx(np.arange(7) * 0.3)
    assert columns["dwell_s"] == pytest.approx([0, 0.1, 0.3, 0.1, 0.3, 0, 0], abs=1e-4)
    assert columns["valid_s"] == pytest.approx([0.3, 0.3, 0.3, 0.1, 0.3, 0.3, 0.2], abs=1e-4)
    assert [each.dwell_share for each in Trials(gaze, *PATTERNS, areas).bins(0.1)[8:12]] == [1, None, None, 1]


def test_a_trial_that_never_ended_is_reported_and_has_no_figures(tmp_path, areas):
    markers = [MARKERS[0], *MARKERS[2:], (5.7, "trial 7 end"), (5.8, "trial 3 start")]
    markers += [(50, "trial 4 start"), (51, "trial 4 end")]
    done = gazepipe("trials", saved_run(tmp_path / "p.csv", STEPS, markers), *MARKED, "--areas", areas)
    assert all(words in done.stderr for words in ("p: trial '1', from 1 s, never ended", "'trial 7 end' ends a"))
    assert [(row["dwell_s"][:4], row["status"]) for row in csv.DictReader(io.StringIO(done.stdout))][::2] == [
        ("", "never_ended"),
        ("1.00", "ok"),
        ("", "never_ended"),
        ("", "outside"),
    ]


@pytest.mark.parametrize(
    ("labels", "patterns", "expected"),
    [
        (["go a", "stop", "go b", "stop"], ("go *", "stop"), [("a", 1, 1), ("b", 1, 1)]),
        (["go", "stop", "go", "stop"], ("go", "stop"), [("1", 1, 1), ("2", 1, 1)]),
        (["go a", "", "go b", ""], ("go *", None), [("a", 1, 2), ("b", 1, 4)]),
        (["a", "a end", "a", "a end"], ("*", "* end"), [("a", 1, 1), ("a", 2, 1)]),
        (["in a", "in b", "out a", "out b"], ("in *", "out *"), [("a", 1, 2), ("b", 1, 2)]),
        (["(a) in easy", "(a) out", "", ""], ("(*) in *", "(*) out"), [("a", 1, 1)]),
        (["go a", "go a", "stop", ""], ("go *", "stop"), [("a", 1, None), ("a", 2, 1)]),
    ],
)
def test_ways_to_mark_trials(tmp_path, areas, labels, patterns, expected):
    gaze = saved_run(tmp_path / "p.csv", STEPS, [(t, label) for t, label in enumerate(labels) if label])
    found = Trials(gaze, *patterns, areas).dwell()[::2]
    assert [(row.trial, row.repeat, row.duration_s and round(row.duration_s, 3)) for row in found] == expected


def test_a_pause_in_a_trial_is_neither_dwell_nor_valid(tmp_path, areas, write):
    with operator("csv", path=tmp_path / "p.csv") as sink:
        for frame in range(60):
            sink.process(gaze_at(*LEFT), Stamp(frame, frame / 30 + 8 * (frame >= 30)))
    write("kind,t,label\nmarker,0,trial 1 start\nmarker,10,trial 1 end", "p.events.csv")
    row = Trials(tmp_path / "p.csv", *PATTERNS, areas).dwell()[0]
    assert (row.dwell_s, row.valid_share, row.visits) == pytest.approx((2, 0.2, 2), abs=1e-4)


def test_an_area_holds_in_its_trial_and_its_span_alone(tmp_path, write):
    gaze = saved_run(tmp_path / "p.csv", STEPS, MARKERS)
    areas = write(
        """
        name,trial,start_s,end_s,x,y,width,height
        target,1,,,0.5,0,0.5,1
        target,02,,,0,0,0.5,1
        late,1,1.5,,0,0,1,1
        clock,,5,5.2,0,0,1,1
        """,
        "a.csv",
    )
    assert dwell(gaze, areas) == {
        ("1", "target"): 1,
        ("1", "late"): 0.5,
        ("1", "clock"): 0,
        ("2", "target"): 1,
        ("2", "clock"): 0.2,
    }
    for command in (("events", gaze), ("report", gaze), ("run", script(tmp_path, STEPS))):
        assert "belongs to a trial" in gazepipe(*command, "--areas", areas, status=2).stderr
    gazepipe("report", gaze, "--areas", areas, *MARKED, "--trial", 1)
    assert "<td>late</td><td>1</td><td>0.50</td>" in (tmp_path / "p.html").read_text()


SHAPES = """
name,shape,x_px,y_px,width_px,height_px,points,note
box,,0,0,960,540,,top left
oval,ellipse,0,0,1920,1080,,
wedge,polygon,,,,,0 0; 1 0; 0.5 0.5; 0 1,
"""


def test_shapes_have_their_areas(write):
    x, y = np.mgrid[0.001:1:0.002, 0.001:1:0.002]
    shapes = read_areas(write(SHAPES, "a.csv"))
    assert [each.contains(x, y, SCREEN).mean() for each in shapes] == pytest.approx([0.25, np.pi / 4, 0.5], abs=0.002)
    assert [each.contains(0.02, 0.02, SCREEN) for each in shapes] == [True, False, True]


@pytest.mark.parametrize(
    "points", ['"0,0; 1,0; 0.5,0.5; 0,1"', '"(0, 0), (1, 0), (.5, .5), (0, 1)"', '"0 0;1 0;0,5 0,5;0 1"']
)
def test_areas_and_markers_as_people_save_them(tmp_path, write, points):
    messy = (
        "Areas\r\n\r\nName;Shape;X (px);Y (px);Width (px);Height (px);Points;Note\r\nbox;Rectangle;0;0;960,0;540;;\r\n"
    )
    messy += f";;;;;;;\r\noval;Circle;0;0;1920;1080\r\nwedge;;;;;;{points}\r\n"
    assert read_areas(write(f"\ufeff{messy}", "m.csv")) == read_areas(write(SHAPES, "a.csv"))
    gaze = saved_run(tmp_path / "p.csv", STEPS, MARKERS)
    clean = dwell(gaze, tmp_path / "a.csv")
    log = "".join(f"{label} ; {str(t).replace('.', ',')};Marker\n;;\n" for t, label in reversed(MARKERS))
    write(f"Log\n\nLabel;T;Kind\n{log}", "p.events.csv")
    assert dwell(gaze, tmp_path / "m.csv") == clean


@pytest.mark.parametrize(
    ("last", "names"),
    [
        ("Total,0.5,0.1,0.75,1", "ab"),
        ("SUM:,,,0.75,", "ab"),
        ("Total,,,,", "ab"),
        ("Total,0.7,0.8,0.2,0.1", [*"ab", "Total"]),  # as on a bill
    ],
)
def test_a_row_of_sums_is_no_area(write, last, names):
    areas = write(f"name,x,y,width,height\na,0,0,0.5,0.5\nb,0.5,0.1,0.25,0.5\n{last}", "a.csv")
    assert [area.name for area in read_areas(areas)] == list(names)


def test_an_area_called_total_may_lie_in_one_place_in_each_trial(write):
    areas = write("name,trial,x,y,width,height\nTotal,1,0.7,0.8,0.2,0.1\nTotal,2,0.7,0.8,0.2,0.1", "a.csv")
    assert [area.trial for area in read_areas(areas, by_trial=True)] == ["1", "2"]


def test_names_match_whichever_spaces_and_accents_they_were_typed_with(tmp_path, write):
    gaze = saved_run(tmp_path / "p.csv", STEPS, [(1, "de\u0301but le cafe\u0301"), (3, "fin")])
    areas = write("name,trial,x,y,width,height\nthe\xa0cup,le\xa0café,0,0,0.5,1\nthe cup,,0.5,0,0.5,1", "a.csv")
    assert dwell(gaze, areas, "début *", "fin") == {("le café", "the cup"): 1.8}


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("name,x,y,width,height,trail\na,0,0,1,1,1", "no column 'trail'. Did you mean 'trial'"),
        ("name,x,y,width_px,height_px\na,0,0,100,100", "or name, x_px, y_px, width_px, height_px"),
        ("name,shape,x,y,width,height\na,elipse,0,0,1,1", "Did you mean 'ellipse'"),
        ("name,points\na,0 0; 1 1", "three corners"),
        ("name,points\na,0 0; 100 0; 0 100", "name the columns points_px"),
        ("name,x_px,y_px,width_px,height_px\na,0,0,0.5,1", "about one pixel"),
        ('name,x_px,y_px,width_px,height_px\na,0,0,"1,200",900', "over a thousand"),
        ("name;x_px;y_px;width_px;height_px\na;1.200;0;500;900", "over a thousand"),
        ("name,x,y,width,height,start_s,end_s\na,0,0,1,1,2,1", "ends before it starts"),
        ("name,x,y,width,height,trial\na,0,0,1,1,trial 1", "names no trial that anybody has"),
    ],
)
def test_bad_areas_are_refused(tmp_path, write, table, words):
    with pytest.raises(InputError, match=words):
        dwell(saved_run(tmp_path / "p.csv", STEPS, MARKERS), write(table, "a.csv"))


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (("--start", "begin *"), "no marker is like 'begin *'. Its first are 'trial 1 start'"),
        (("--trial", "9"), "Nobody has a trial '9'"),
        (("--heat-map", "heat.jpg"), ".png or .svg"),
        (("--scan-path", "{trial}.png", "--stimulus", "{trial}.jpg"), "Cannot read 1.jpg"),
        (("--bins", "areas.csv"), "overwritten"),
        (("--bins", "p.csv"), "left alone"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, areas, more, words):
    gaze, before = saved_run(tmp_path / "p.csv", STEPS, MARKERS), contents(tmp_path)
    arguments = "trials", gaze, *MARKED, "--areas", areas, "--output", "dwell.csv", *more
    assert words in gazepipe(*arguments, cwd=tmp_path, status=2).stderr
    assert contents(tmp_path) == before


def test_the_results_of_a_batch_are_taken_as_they_are(tmp_path):
    for name in ("ann/read", "ann/read.old1", "ann/search", "p10", "p9", ".p8.draft-1"):
        (folder := tmp_path / "results" / name).mkdir(parents=True)
        files = [folder / f"gaze.{suffix}" for suffix in ("csv", "parquet")]
        Outputs(files, events=folder / "gaze.events.csv").run(Tracker(script(tmp_path, STEPS[:1])))
    expected = [("ann", "read"), ("ann", "search"), ("p9", ""), ("p10", "")]
    assert [run[:2] for run in find_runs(tmp_path / "results")] == expected
    assert [run[:2] for run in find_runs([*tmp_path.glob("results/p*/gaze.csv")])] == expected[2:]


def test_several_cores_give_the_same_and_pass_on_a_refusal(tmp_path, areas, monkeypatch):
    monkeypatch.setattr("gazepipe.analysis.participants.BYTES_A_WORKER", 1)
    for name in "ab":
        saved_run(tmp_path / f"{name}.csv", STEPS, MARKERS)
    assert Trials(tmp_path, *PATTERNS, areas, workers=2).dwell() == Trials(tmp_path, *PATTERNS, areas).dwell()
    shutil.copy(tmp_path / "b.csv", tmp_path / "c.csv").write_text(lines(tmp_path / "b.csv")[0])
    with pytest.raises(InputError, match="has no rows"):
        Trials(tmp_path, *PATTERNS, areas, workers=2).dwell()


def test_names_stay_text_in_a_spreadsheet(tmp_path, write):
    gaze = saved_run(tmp_path / "@p.csv", STEPS, [(0, "trial =1+1 start"), (1, "trial =1+1 end")])
    printed = gazepipe("trials", gaze, *MARKED, "--areas", write("name,x,y,width,height\n+a,0,0,1,1", "a.csv")).stdout
    assert printed.splitlines()[1].startswith("'@p,'=1+1,'+a,1.0")


@given(
    st.lists(st.tuples(st.booleans(), st.integers(1, 12), st.sampled_from([1, 1, 1, 4, 40])), min_size=1, max_size=12)
)
def test_visits_are_those_of_the_live_operator(stays):
    inside = [True] * 10 + [within for within, count, _ in stays for _ in range(count)]
    steps = [1] * 10 + [step if n == 0 else 1 for _, count, step in stays for n in range(count)]
    frames = enumerate(zip(inside, np.cumsum(steps) / 30, strict=True))
    gaze = SavedGaze.of(gaze_point(gaze_at(*LEFT) if on else Missing("blink"), Stamp(n, t)) for n, (on, t) in frames)
    events = gaze.find_events([Area("all", "rectangle", ((0, 0), (1, 1)))])
    live_s = [each.t for each in events if each.kind == "enter"]
    assert Areas(path=None).visits_in(gaze["t"], gaze.durations_s, gaze.valid) == live_s


def test_quality_gives_each_participants_noise_and_loss(tmp_path):
    for name, noise_deg in (("calm", 0.25), ("noisy", 0.5)):
        with operator("csv", path=tmp_path / f"{name}.csv") as sink:
            for frame in simulate(60, noise_deg, seed=1).frames:
                sink.process(*frame)
    saved_run(tmp_path / "absent.csv", [("no_face", 30), (*LEFT, 10)])
    absent, calm, noisy = ParticipantQuality.of(tmp_path)
    assert (absent.data_loss_percent, absent.accuracy_deg, absent.rate_hz) == pytest.approx((75, None, 30), abs=0.01)
    assert (calm.rms_s2s_deg, noisy.rms_s2s_deg, noisy.std_deg) == pytest.approx((0.5, 1, 0.5 * 2**0.5), rel=0.1)
    gazepipe("quality", tmp_path, "--output", tmp_path / "quality.csv")
    assert [row["participant"] for row in rows(tmp_path / "quality.csv")] == ["absent", "calm", "noisy"]
