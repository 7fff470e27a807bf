import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.accuracy.scan_paths import TRACE_PERIOD_S, gaze_at, matches, real_scores, scores, simulate
from gazepipe import InputError, Outputs, SavedGaze, Tracker
from gazepipe.operators.events.areas_file import MAX_AREAS, read_areas
from gazepipe.operators.events.clock import FrameClock, advance_all
from gazepipe.operators.sinks.row import gaze_point
from gazepipe.pipeline import Stamp
from gazepipe.pipeline.table import MAX_BYTES
from tests.scripted import NASTY, operator, script
from tests.support import gazepipe, lines, rows

AREAS = "name,x,y,width,height\nleft,0,0,0.5,1\n=right,0.5,0,0.5,1\n"


@pytest.mark.parametrize(("noise_deg", "least"), [(0.25, 0.97), (0.5, 0.95), (1.0, 0.9)])
def test_fixations_and_blinks_are_found_in_webcam_noise(noise_deg, least):
    assert min(scores([simulate(200, noise_deg, seed=1)]).values()) >= least


def test_pursuits_are_told_from_fixations():
    found = scores(simulate(300, 0.5, seed, pursuit_share=0.5) for seed in (1, 2, 3))
    assert found["fixation"] > 0.85
    assert found["pursuit"] > 0.65  # one seed alone gives from 0.66 to 0.76


@pytest.mark.parametrize("last_frame_s", [0, TRACE_PERIOD_S])
@pytest.mark.parametrize(("viewed", "least"), [("picture", 0.85), ("video", 0.6)])
def test_fixations_agree_with_a_persons_labels(shared, viewed, least, last_frame_s):
    assert real_scores(viewed, 0.5, last_frame_s)["fixation"] >= least


def test_the_score_punishes_merged_and_split_fixations():
    assert matches([(0, 2), (2, 2.4), (2.5, 2.9), (3, 4)], [(0, 1), (1, 2), (2, 3), (3, 4)]) == 1


def test_a_steady_pursuit_is_one_event_with_its_length():
    places = [0.2] * 15 + [0.2 + 0.01 * n for n in range(1, 31)] + [0.5] * 15
    events = SavedGaze.of(gaze_point(gaze_at(x, 0.5), Stamp(n, n / 30)) for n, x in enumerate(places)).events()
    assert [each.kind for each in events] == ["fixation", "pursuit", "fixation"]
    assert (events[1].t, events[1].duration_s, events[1].x) == pytest.approx((0.5, 1, 0.35), abs=0.07)
    assert events[1].amplitude_deg == pytest.approx(15.1, abs=1)


def test_frame_by_frame_gives_what_all_at_once_does(monkeypatch):
    monkeypatch.setattr("gazepipe.analysis.saved.ROWS_AT_ONCE", 777)
    frames = [each for each in simulate(120, 0.5, seed=4, pursuit_share=0.5).frames if each[1].frame % 400 > 9]
    with operator("fixations") as finder:
        live = [event for frame in frames for event in finder.process(*frame)] + finder.end_of_stream()
    assert {event.kind for event in live} == {"fixation", "saccade", "pursuit", "blink"}
    assert list(SavedGaze.of(gaze_point(*frame) for frame in frames).find_events()) == live


@given(st.lists(st.sampled_from([0, 0.01, 0.03, 0.035, 0.06, 0.1, 5]), max_size=40))
def test_the_clock_gives_the_same_for_a_whole_column(steps_s):
    clock = FrameClock()
    singly = [(clock.advance(step_s), clock.period_s) for step_s in steps_s]
    assert list(zip(*advance_all(np.array(steps_s, float)), strict=True)) == singly


def test_durations_are_the_same_in_parts(monkeypatch):
    frames = [each for each in simulate(40, 0.5, seed=4).frames if each[1].frame % 111 > 9]
    points = [gaze_point(gaze, Stamp(frame, stamp.t)) for frame, (gaze, stamp) in enumerate(frames)]
    whole_s = SavedGaze.of(points).durations_s
    monkeypatch.setattr("gazepipe.analysis.saved.ROWS_AT_ONCE", 101)
    assert SavedGaze.of(points).durations_s.tolist() == whole_s.tolist() == pytest.approx([1 / 30] * len(frames))


def test_saved_gaze_is_analysed_as_its_graph_was_set(tmp_path):
    tracker = Tracker(script(tmp_path, [(0.2, 0.5, 6), (0.7, 0.5, 20)]), settings={"fixations.min_fixation_s": 0.3})
    Outputs([tmp_path / "g.csv"], events=tmp_path / "e.csv").run(tracker)
    gaze = SavedGaze.load(tmp_path / "g.csv")
    assert [each.x for each in gaze.events()] == pytest.approx([0.7])
    assert len(gaze.events(settings={"fixations.min_fixation_s": 0.1})) == 3


def test_unlit_frames_do_not_cut_a_blink_into_pieces(tmp_path):
    steps = [(0.25, 0.5, 10), *[("blink", 1), ("unlit", 1)] * 3, (0.25, 0.5, 10)]
    Outputs([tmp_path / "g.csv"], events=tmp_path / "e.csv").run(Tracker(script(tmp_path, steps, rate_hz=25)))
    assert [float(row["duration_s"]) for row in rows(tmp_path / "e.csv") if row["kind"] == "blink"] == [0.24]


def test_live_events_are_right_and_saved_gaze_gives_the_same(tmp_path, write):
    steps = [
        (0.25, 0.5, 10),
        ("blink", 4),
        (0.25, 0.5, 6),
        (0.75, 0.5, 1),
        (0.25, 0.5, 4),
        (0.75, 0.5, 10),
        ("no_face", 9),
    ]
    files, areas = [tmp_path / f"g.{kind}" for kind in ("csv", "jsonl", "parquet")], write(AREAS, "areas.csv")
    Outputs(files, areas=areas).run(Tracker(script(tmp_path, steps, rate_hz=25)))
    table = tmp_path / "g.events.csv"
    assert sorted((float(row["t"]), row["kind"], float(row["duration_s"]), row["label"]) for row in rows(table)) == [
        (0, "enter", 0, "left"),
        (0, "fixation", 0.4, ""),
        (0.4, "blink", 0.16, ""),
        (0.56, "dwell", 0.56, "left"),
        (0.56, "fixation", 0.44, ""),
        (0.96, "saccade", 0.04, ""),
        (1, "enter", 0, "'=right"),
        (1, "fixation", 0.4, ""),
        (1, "leave", 1, "left"),
        (1.4, "leave", 0.4, "'=right"),
    ]
    assert [float(row["amplitude_deg"]) for row in rows(table) if row["amplitude_deg"]] == [pytest.approx(24.95, 0.01)]
    assert sorted(gazepipe("events", files[0], "--areas", areas).stdout.splitlines()) == sorted(lines(table))
    assert SavedGaze.load(files[1]).events(areas) == SavedGaze.load(files[2]).events(areas)
    assert "left alone" in gazepipe("events", files[0], "--output", table, status=2).stderr


def test_areas_as_a_spreadsheet_saves_them(write):
    messy = 'Areas\n\nName;X;Y;Width;Height\nleft;0;0;0,5;1\n;;;;\n"=right";0,5;0;0,5;1\n'
    assert read_areas(write(messy, "a.csv")) == read_areas(write(AREAS, "b.csv"))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("a,100,50,200,80", "a.csv:2.*divide pixels"),
        ("a,0.1,0.1,0,0.2", "empty"),
        (",0.1,0.1,0.1,0.2", "no name"),
        ("", "no areas"),
        ("a,0,0,1,1\n" * (MAX_AREAS + 1), "more than 1000"),
    ],
    ids=range(5),
)
def test_bad_areas(write, body, words):
    with pytest.raises(InputError, match=words):
        read_areas(write(f"name,x,y,width,height\n{body}", "a.csv"))


@pytest.fixture
def saved(tmp_path):
    with operator("csv", path=tmp_path / "g.csv") as sink:
        for frame in simulate(8, 0.5, seed=2).frames:
            sink.process(*frame)
    return tmp_path / "g.csv"


def test_gaze_as_a_spreadsheet_saves_it(saved, write):
    messy = f"{NASTY}\n\n" + saved.read_text().replace(",", ";").replace(".", ",").replace("frame;t;x", "Frame;T;X")
    assert SavedGaze.load(write(messy, "m.csv")).events() == SavedGaze.load(saved).events()


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda rows: rows[:1], "no rows"),
        (lambda rows: rows + rows[1:], "frame 0 is out of order"),
        (lambda rows: [rows[0], rows[1].replace("600", "nan")], "lacks a number"),
        (lambda rows: [*rows[:5], rows[5][:90]], "m.csv:6"),
        (lambda rows: ["frame,x,y", "0,1,1"], "needs a header"),
    ],
)
def test_bad_gaze(saved, write, edit, words):
    with pytest.raises(InputError, match=words):
        SavedGaze.load(write("\n".join(edit(lines(saved))), "m.csv"))


def test_a_table_past_the_limit_of_typed_ones_opens_however_it_was_saved(saved, tmp_path):
    header, first, *_ = lines(saved)
    count, rest = MAX_BYTES // 4000 + 1, f"{first.split(',', 2)[2]},{'x' * 3800}"
    body = "".join(f"{frame},{frame / 32},{rest}\n" for frame in range(count + 500))
    for name, text in (("clean.csv", f"{header},note\n{body}"), ("messy.csv", f"Gaze\n{header},note\n{body},,,\n")):
        (tmp_path / name).write_text(text)
        assert (tmp_path / name).stat().st_size > MAX_BYTES
        assert SavedGaze.load(tmp_path / name)["frame"].tolist() == list(range(count + 500))
