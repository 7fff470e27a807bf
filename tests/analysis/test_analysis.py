import json

import cv2
import numpy as np
import pytest

from bench.accuracy.scan_paths import gaze_at
from gazepipe import Event, InputError, Quality, SavedGaze
from gazepipe.operators.sinks.row import gaze_point
from gazepipe.pipeline import Missing, Stamp
from tests.scripted import operator
from tests.support import SAMPLE, gazepipe

TARGETS = (0.1, 0.1), (0.5, 0.5), (0.9, 0.8)
MARKUP = "</svg></td><script>document.title='ran'</script><img src=x>"


@pytest.fixture
def frames(tmp_path, write):
    """40 at each target: 10 mm to its right, with noise and a blink. The recording is `tmp_path`."""
    write("surface: {size_mm: [531, 299], size_px: [1920, 1080]}\ncameras: {main: {frames: x}}", "recording.yaml")
    write("\n".join(["frame,x,y", *("{},{},{}".format(n, *TARGETS[n // 40]) for n in range(120))]), "targets.csv")
    points = np.repeat(TARGETS, 40, 0) + np.random.default_rng(0).normal((10, 0), (4, 6), (120, 2)) / (531, 299)
    return [
        (Missing("blink") if n in (9, 10, 60) else gaze_at(*points[n].tolist()), Stamp(n, n / 30)) for n in range(120)
    ]


def saved(frames):
    return SavedGaze.of(gaze_point(*frame) for frame in frames)


@pytest.mark.parametrize(("distance_mm", "eyes_mm"), [(None, (265, 100, 600)), (500, (265.5, 149.5, 500))])
def test_quality_agrees_with_etdqualitizer(tmp_path, frames, distance_mm, eyes_mm):
    oracle = pytest.importorskip("ETDQualitizer", reason="needs `make everything`")
    gaze, screen = saved(frames), oracle.ScreenConfiguration(531, 299, 1920, 1080, eyes_mm[2])
    origin_px = screen.mm_to_pix(*eyes_mm[:2])
    quality = Quality.of(gaze, tmp_path, distance_mm=distance_mm)
    assert len(quality.looks) == 3
    for index, look in enumerate(quality.looks):
        x_px, y_px, t = (gaze[name][40 * index : 40 * index + 40] for name in ("x_px", "y_px", "t"))
        theirs = oracle.DataQuality(x_px - origin_px[0], y_px - origin_px[1], t, "pixels", screen)
        target_deg = screen.pix_to_deg(look.x * 1920 - origin_px[0], look.y * 1080 - origin_px[1])
        measures = (
            theirs.accuracy(*target_deg),
            theirs.precision_RMS_S2S(),
            theirs.precision_STD(),
            theirs.precision_BCEA(),
        )
        assert list(vars(look.deg).values()) == pytest.approx([measure[0] for measure in measures], rel=1e-9)
        assert 100 * look.lost / look.frames == pytest.approx(theirs.data_loss_from_invalid())


def test_millimetres_match_the_truth_and_dropped_frames_are_lost(tmp_path, frames):
    quality = Quality.of(saved(frames[:100] + frames[103:]), tmp_path)
    assert (quality.mm.accuracy, quality.mm.std, quality.mm.rms_s2s) == pytest.approx((10, 52**0.5, 104**0.5), rel=0.1)
    assert quality.data_loss_percent == 5
    with pytest.raises(InputError, match="ends at 49"):
        Quality.of(saved(frames[:50]), tmp_path)


def test_errors_at_a_target_that_is_shown_again_do_not_cancel(tmp_path, frames, write):
    shown = [*range(10), *range(15, 30), *range(90, 120)]
    write("\n".join(["frame,x,y", *(f"{n},0.5,0.5" for n in shown)]), "targets.csv")
    gaze = saved((gaze_at(0.5 + (20 if n < 60 else -20) / 531, 0.5), Stamp(n, n / 30)) for n in range(120))
    quality = Quality.of(gaze, tmp_path)
    assert [look.frames for look in quality.looks] == [25, 30]
    assert (quality.mm.accuracy, quality.mm.std) == pytest.approx((20, 0), abs=1e-6)


def test_validate_tracks_a_recording_and_spares_other_files(tmp_path, profile):
    validate = "validate", "--input", SAMPLE / "test", "--profile", profile, "--json"
    printed = gazepipe(*validate, tmp_path / "q.json").stdout
    figures = json.loads((tmp_path / "q.json").read_text())
    assert (len(figures["looks"]), figures["mm"]["accuracy"] < 24) == (24, True)
    assert f"{figures['deg']['rms_s2s']:.2f}" in printed
    assert "would be overwritten" in gazepipe(*validate, profile, status=2).stderr


def test_the_report_shows_the_gaze_loads_nothing_and_keeps_names_as_text(tmp_path, frames, write, browser):
    table = tmp_path / "g.csv"
    with operator("csv", path=table) as sink, operator("event_file", path=tmp_path / "g.events.csv") as events:
        for frame in frames:
            sink.process(*frame)
        events.process([Event("marker", 1, label=MARKUP), Event("marker", 2, label="-1")])
    areas = write(f"name,x,y,width,height\n{MARKUP},0.4,0.3,0.25,0.4\nunseen,0,0.8,0.2,0.2", "a.csv")
    cv2.imwrite(tmp_path / "s.png", np.full((299, 531, 3), (255, 0, 0), "u1"))
    gazepipe(
        "report", table, "--areas", areas, "--stimulus", tmp_path / "s.png", "--stimulus-at", "fit", "--input", tmp_path
    )
    with browser.new_page() as page:
        loaded = []
        page.on("request", lambda request: loaded.append(request.url))
        page.goto((tmp_path / "g.html").as_uri())
        assert (page.title(), page.locator("script, img").count()) == ("g.csv", 0)
        assert [url for url in loaded if not url.startswith("data:")] == [page.url]
        assert page.locator("#markers td").all_inner_texts() == [MARKUP, "1.000", "-1", "2.000"]
        cells = page.locator("#areas td").all_inner_texts()
        assert (cells[:5], cells[7:10]) == ([MARKUP, "1", "1.33", "33%", "1.33"], ["unseen", "0", "0.00"])
        assert "2.5%" in page.locator("#quality").inner_text()
        heat, path = (
            cv2.imdecode(np.frombuffer(page.locator(name).screenshot(), "u1"), 1) for name in ("#heat", "#path")
        )
    at = (heat.shape[0] * 0.8, heat.shape[1] * (0.9 + 10 / 531))
    assert heat[int(at[0]), int(at[1]), 2] > 150  # hot
    assert heat[50, -50].tolist() == path[50, -50].tolist() == [255, 0, 0]  # the stimulus
    assert "left alone" in gazepipe("report", table, "--output", areas, status=2).stderr


@pytest.mark.parametrize("gaze", [Missing("no_face"), gaze_at(0.5, 0.5)])
def test_one_frame_makes_a_report(tmp_path, gaze):
    from gazepipe.app.cli.report import report

    with operator("jsonl", path=tmp_path / "g.jsonl") as sink:
        sink.process(gaze, Stamp(0, 0))
    report(tmp_path / "g.jsonl")
    assert ("100.0%" in (tmp_path / "g.html").read_text()) == isinstance(gaze, Missing)
