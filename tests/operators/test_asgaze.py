"""ASGaze's chain, on ideal eyes whose truth is known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy import stats

from bench.accuracy.gate import right_shares, sequence, sighted
from gazepipe import Tracker
from gazepipe.models.eye import CROP_MM_PER_PX
from gazepipe.operators.gaze.ambiguity import Ambiguity
from gazepipe.operators.gaze.blend import Blend
from gazepipe.operators.gaze.cone import Cone, LimbusShape
from gazepipe.operators.geometry import length, unit
from gazepipe.operators.geometry.boundary import DIRECTIONS
from gazepipe.operators.geometry.ellipse import EllipsePrior, fit_ellipse, outlined_ellipse, shape_matrix
from gazepipe.operators.geometry.head import EYEBALLS_MM
from gazepipe.operators.geometry.parallel import frames_needed, rectangle_offset_mm
from gazepipe.operators.iris.ellipse import Ellipse
from gazepipe.operators.iris.refine import Refine
from gazepipe.operators.messages import Eyes, Rays, Segments, Surface, Target
from gazepipe.pipeline import Missing
from gazepipe.tracking.inputs import with_input
from tests.support import sample_frames

EYES_MM = np.array([10, -120, 400]) + EYEBALLS_MM
CENTRE_PX, RADIUS_PX = np.array([30.3, 23.6]), 9.2


def ready(operator):
    operator.reset()
    return operator


def looking_at(point_mm, **eye):
    axes = unit(point_mm - EYES_MM)
    boundaries, centres_mm = sighted(EYES_MM, axes, **eye)
    return ready(Ellipse()).process(boundaries), axes, centres_mm


def drawn_eye(drawn_px=RADIUS_PX, blot=False):
    """A disc behind lids. The network's scores put its edge at RADIUS_PX, and the picture at `drawn_px`."""
    y, x = np.mgrid[:48, :64]
    inside = 3 * (RADIUS_PX - np.hypot(x - CENTRE_PX[0], y - CENTRE_PX[1]))
    scores = np.array([6 * (abs(y - 24) - 6.5), -inside.clip(0), inside.clip(None, 0)], "f4")
    y, x = (np.mgrid[:192, :256] + 0.5) / 4 - 0.5
    radii_px = np.hypot(x - CENTRE_PX[0], y - CENTRE_PX[1]) - 0.5 * (blot & (x > 35) & (abs(y - 24) < 1.5))
    fine = cv2.GaussianBlur(130 + 80 * np.tanh(4 * (radii_px - drawn_px)), (0, 0), 0.5).astype("u1")
    eyes = Eyes(None, (True, False), None, np.array([np.eye(2, 3)] * 2), np.array([fine] * 2))
    return Segments(eyes, np.array([scores] * 2), np.tile(CENTRE_PX, (2, 6, 1)), None)


def test_the_entropy_gives_the_limbus_and_not_the_lids():
    rims_px = ready(Refine(edges=False)).process(drawn_eye()).rims_px
    found = np.isfinite(rims_px[0, :, 0])
    assert found[abs(DIRECTIONS[:, 1]) < 0.4].all()
    assert not found[abs(DIRECTIONS[:, 1]) > 0.8].any()
    assert length(rims_px[0, found] - CENTRE_PX) == pytest.approx(RADIUS_PX, abs=0.12)
    assert np.isnan(rims_px[1]).all()


def test_the_edge_in_the_picture_corrects_the_network():
    radii_px = length(ready(Refine()).process(drawn_eye(8.7)).rims_px[0] - CENTRE_PX)
    assert radii_px[np.isfinite(radii_px)] == pytest.approx(8.7, abs=0.04)


@pytest.mark.parametrize("matching", [True, False])
def test_points_that_the_last_frame_does_not_bear_out_are_dropped(matching):
    refine = ready(Refine(matching=matching))
    refine.process(drawn_eye())
    radii_px = length(refine.process(drawn_eye(blot=True)).rims_px[0] - CENTRE_PX)
    assert (np.nanmax(radii_px) < RADIUS_PX + 0.45) == matching


def test_an_ellipse_is_found_despite_outliers_and_knows_its_uncertainty():
    rng, truth = np.random.default_rng(0), np.array([3, -2, 0.105, 0.008, 0.125])
    points = truth[:2] + DIRECTIONS @ np.linalg.inv(shape_matrix(truth)) + rng.normal(0, 0.03, DIRECTIONS.shape)
    points[:8] += 1.5
    expected = EllipsePrior(np.array([3.2, -2.1]), 0.4, 10, 0.5)
    (ellipse, whole), (_, part) = fit_ellipse(points, expected), fit_ellipse(points[36:60], expected)
    assert (abs(ellipse - truth) < 3 * np.sqrt(whole.diagonal())).all()
    assert ellipse == pytest.approx(truth, abs=0.02)
    assert np.trace(part) > 10 * np.trace(whole)


def test_an_outline_of_any_two_conjugate_diameters_is_the_same_ellipse():
    truth = np.array([3, -2, 0.105, 0.008, 0.125])
    ends = truth[:2] + DIRECTIONS[[7, 31]] @ np.linalg.inv(shape_matrix(truth))  # a quarter turn apart
    assert outlined_ellipse(np.r_[[truth[:2]], ends], np.full(5, 0.01))[0] == pytest.approx(truth, abs=1e-6)


def test_an_outline_and_a_short_arc_together_beat_either_alone():
    rng, truth = np.random.default_rng(0), np.array([0, 0, 0.1, 0.01, 0.125])
    rim, expected = DIRECTIONS @ np.linalg.inv(shape_matrix(truth)), EllipsePrior(np.zeros(2), 0.4, 10, 0.5)
    errors = []
    for _ in range(30):
        arc = rim[30:62] + rng.normal(0, 0.03, (32, 2))
        outlined = outlined_ellipse(np.r_[[[0, 0]], rim[[0, 24]]] + rng.normal(0, 0.12, (3, 2)), np.full(5, 0.012))
        fits = outlined, fit_ellipse(arc, expected), fit_ellipse(arc, expected, outlined)
        errors.append([length(ellipse[2:] - truth[2:]) for ellipse, _ in fits])
    by_outline, by_arc, by_both = np.mean(errors, axis=0)
    assert by_both < min(by_outline, by_arc)


@pytest.mark.parametrize(("zoom", "looks_closer"), [(1, False), (2.5, True)])
def test_only_a_large_iris_gets_a_close_up_and_both_networks_agree_on_it(zoom, looks_closer):
    image = cv2.resize(sample_frames("calibration", 1)[0][:540, 400:940], None, fx=zoom, fy=zoom)
    found = []
    for model in ("large", "steep"):
        tracker = Tracker("asgaze", settings={"segment.model": model})
        (packet,) = tracker.packets(with_input(tracker.graph, [image]).up_to("segment"))
        found.append(packet.values["segment"])
    large, steep = found
    assert bool(large.close_ups) == looks_closer
    assert length(large.points_px - steep.points_px).max() * CROP_MM_PER_PX < 1


@pytest.mark.parametrize("point_mm", [(-250, -300, 0), (0, -250, 0), (240, -40, 0)])
def test_a_projected_circle_comes_back_from_the_cone(point_mm):
    irises, axes, centres_mm = looking_at(point_mm, ovality=1, lids_mm=9)
    rays = ready(Ambiguity()).process(Cone(state=LimbusShape(5.9, 1)).process(irises))
    assert np.degrees(length(rays.axes - axes)).max() < 0.2
    assert length(rays.origins_mm - centres_mm).max() < 1


def test_the_cone_learns_how_oval_the_limbus_is():
    screen, grid = Surface((500, 300), (1, 1)), [(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1)]
    learned = []
    for ovality in (1.01, 1.09):
        cone, looks = (
            Cone(),
            [looking_at((250 - 500 * x, 300 * y - 330, 0), ovality=ovality, lids_mm=9)[0] for x, y in grid],
        )
        cone.fit(looks, [Target(x, y, screen) for x, y in grid])
        learned.append(cone.state.ovality)
    assert learned == pytest.approx([1.01, 1.09], abs=0.015)


def test_the_gate_is_right_where_the_other_rules_are_not():
    rng = np.random.default_rng(1)
    sequences = [list(sequence(rng, starts_still=number % 2 == 0)) for number in range(4)]
    gate, two_circle = (np.mean([right_shares(each, rule)[0] for each in sequences]) for rule in ("gate", "two_circle"))
    assert gate > 0.99
    assert two_circle < 0.9


def test_the_papers_rule_follows_the_circle_that_does_not_turn_whatever_their_order():
    axes, gate = unit(np.array([[0.1, -0.4, -1]] * 2)), ready(Ambiguity(rule="rotation"))
    for frame in range(12):
        circles = Cone().process(
            ready(Ellipse()).process(sighted(EYES_MM + np.array([4 * frame, 0, 0]), axes, lids_mm=9)[0])
        )
        rays = gate.process(replace(circles, normals=circles.normals[:, :: (-1) ** frame]))
        assert frame == 0 or length(rays.axes - axes).max() < 0.05


def test_a_small_iris_is_refused_with_advice(caplog):
    boundaries, _ = sighted(EYES_MM * [1, 1, 3], unit(-EYES_MM))
    assert ready(Ellipse()).process(boundaries) == Missing("iris_too_small")
    assert "Zoom in" in caplog.text


def test_the_blend_weighs_by_precision_and_survives_without_the_shape():
    def rays(x, sigma_rad):
        return Rays(None, None, None, unit(np.array([[x, 0, -1]] * 2)), np.full(2, sigma_rad), (True, True))

    blend, position = Blend(shape_doubt=1), rays(0, 0.02)
    assert blend.process(position, rays(0.01, 0.01)).axes[0, 0] == pytest.approx(0.008, abs=1e-4)
    assert blend.process(position, rays(0.5, 0.01)).axes[0, 0] == pytest.approx(0, abs=1e-3)
    assert blend.process(position, Missing("no_iris")) is position


def test_a_look_is_long_enough_when_the_t_interval_is_narrow_enough():
    points_mm = np.random.default_rng(0).normal(50, 12, (200, 2))
    count = frames_needed(points_mm, tolerance_mm=4)

    def half_width_mm(count):
        low, high = stats.t.interval(0.95, count - 1, scale=stats.sem(points_mm[:count]))
        return (high - low).max() / 2

    assert half_width_mm(count) <= 4 < half_width_mm(count - 1)
    assert frames_needed(points_mm[:5], tolerance_mm=4) is None


def test_the_papers_rectangle_leaves_out_the_worst_corner_and_keeps_the_sign():
    true_mm = np.array([(0, 0), (500, 0), (500, 300), (0, 300.0)])
    seen_mm = true_mm + np.array([(0, 0), (0, 0), (45, -30), (0, 0)]) - (240, -70)
    assert rectangle_offset_mm(seen_mm, true_mm) == pytest.approx([240, -70])
