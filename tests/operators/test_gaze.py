"""The geometry, on ideal eyes whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gazepipe import InputError
from gazepipe.operators.gaze.mapper import Mapper
from gazepipe.operators.gaze.smooth import Smooth
from gazepipe.operators.geometry import unit
from gazepipe.operators.geometry.camera import Lens, camera_from_view
from gazepipe.operators.messages import Gaze, Rays, Surface, Target
from gazepipe.pipeline import Missing, Stamp

SCREEN = Surface((500, 300), (1000, 600))
GRID = [(x, y) for x in (0.1, 0.5, 0.9) for y in (0.1, 0.5, 0.9)]
KAPPA_DEG = 6, 2


def rays_to(point, head_mm=(250, 100, -550), turn_deg=(0, 0, 0), camera_mm=(250, -10, 0), tilt_deg=0, at_mm=None):
    """Built in the surface's frame, with rotations, so that it shares no formula with the code under test."""
    facing = np.diag([-1.0, 1, -1])
    camera_from_surface = Rotation.from_euler("x", tilt_deg, degrees=True).as_matrix() @ facing
    surface_from_head = Rotation.from_euler("yxz", turn_deg, degrees=True).as_matrix() @ facing
    origins_mm = head_mm + np.array([[31, 0, 0], [-31, 0, 0]]) @ surface_from_head.T
    ahead, (inward, upward), axes = np.array([0, 0, -1.0]), np.tan(np.radians(KAPPA_DEG)), []
    for origin_mm, outward in zip(origins_mm, (1, -1), strict=True):
        axis = wanted = (
            unit((np.r_[np.multiply(point, SCREEN.size_mm), 0] if at_mm is None else at_mm) - origin_mm)
            @ surface_from_head
        )
        for _ in range(8):
            turned = Rotation.align_vectors(axis, ahead)[0].apply(unit(np.array([-outward * inward, -upward, -1])))
            axis = unit(axis + wanted - turned)
        axes.append(camera_from_surface @ surface_from_head @ axis)
    in_camera_mm = (origins_mm - camera_mm) @ camera_from_surface.T
    return Rays(
        Lens.guess((640, 480)),
        camera_from_surface @ surface_from_head,
        in_camera_mm,
        np.array(axes),
        np.full(2, 0.004),
        (True, True),
    )


def fitted(wrong=(), **setup):
    mapper = Mapper()
    looks = [rays_to((0.8, 0.3) if point in wrong else point, **setup) for point in GRID]
    mapper.fit(looks, [Target(*point, SCREEN) for point in GRID])
    return mapper


@pytest.mark.parametrize("setup", [{}, {"camera_mm": (200, 330, 0), "tilt_deg": 25}], ids=["above", "below and tilted"])
def test_the_mapper_holds_when_the_head_moves(setup):
    gaze = fitted(**setup).process(rays_to((0.3, 0.7), head_mm=(330, 60, -480), turn_deg=(15, 0, 0), **setup))
    assert np.multiply(gaze.point, SCREEN.size_mm) == pytest.approx((150, 210), abs=2)
    assert gaze.head_mm == pytest.approx((330, 60, -480), abs=12)


@pytest.mark.parametrize(("turn_deg", "reported_deg"), [((10, 0, 0),) * 2, ((0, 10, 0),) * 2, ((0, 0, 10),) * 2])
def test_head_angles_are_right_up_and_leaning_right(turn_deg, reported_deg):
    assert fitted().process(rays_to((0.5, 0.5), turn_deg=turn_deg)).head_deg == pytest.approx(reported_deg, abs=1)


def test_a_wrong_look_is_ignored():
    gaze = fitted(wrong=[(0.1, 0.9)]).process(rays_to((0.2, 0.8)))
    assert np.multiply(gaze.point, SCREEN.size_mm) == pytest.approx((100, 240), abs=2)


def test_one_eye_is_enough_but_less_sure():
    mapper, rays = fitted(), rays_to((0.6, 0.4))
    both = mapper.process(rays)
    one = mapper.process(replace(rays, axes=np.array([[0.5, 0, -0.866], rays.axes[1]]), open=(False, True)))
    assert one.point == one.eye_points[1] == pytest.approx((0.6, 0.4), abs=0.005)
    assert one.eye_points[0] is None
    assert one.error_mm > both.error_mm


@pytest.mark.parametrize("axis", [(0.6, 0, 0.8), (np.nan, 0, -1)])
def test_a_ray_that_misses_the_plane_is_no_point(axis):
    assert fitted().process(replace(rays_to((0.5, 0.5)), axes=np.array([axis] * 2))) == Missing("looking_away")


@pytest.mark.parametrize(
    ("points", "words"), [(GRID[::4], "Too few"), ([(x / 5, x / 5) for x in range(5)], "one line")]
)
def test_targets_that_fix_no_surface_are_refused(points, words):
    with pytest.raises(InputError, match=words):
        Mapper().fit([rays_to(point) for point in points], [Target(*point, SCREEN) for point in points])


def test_a_lens_undoes_its_own_projection():
    lens, points_mm = (
        Lens((640, 480), 600, 610, 320, 230, (-0.1, 0.02, 0, 0)),
        np.array([[100, -80, 500.0], [0, 0, 300]]),
    )
    np.testing.assert_allclose(lens.rays(lens.project(points_mm)), unit(points_mm), atol=1e-5)
    np.testing.assert_allclose(lens.resized((320, 240)).project(points_mm), lens.project(points_mm) / 2 - 0.25)
    ray = unit(points_mm[0])
    np.testing.assert_allclose(camera_from_view(ray), Rotation.align_vectors(ray, [0, 0, 1])[0].as_matrix(), atol=1e-9)


def test_smoothing_calms_a_fixation_and_does_not_lag_a_saccade():
    truth_mm = np.repeat([(100, 100), (160, 100)], 60, axis=0)
    raw_mm = truth_mm + np.random.default_rng(0).normal(0, 4, truth_mm.shape)
    smooth = Smooth()
    smooth.reset()
    gazes = (
        Gaze(SCREEN, point, point, 25, (None, None), (0, 0, -500), (0, 0, 0))
        for point in map(tuple, raw_mm / SCREEN.size_mm)
    )
    smooth_mm = (
        np.array([smooth.process(gaze, Stamp(n, n / 30)).point for n, gaze in enumerate(gazes)]) * SCREEN.size_mm
    )
    assert abs(smooth_mm - truth_mm).mean() < 0.6 * abs(raw_mm - truth_mm).mean()
    assert smooth_mm[60] == pytest.approx(raw_mm[60], abs=0.1)


def test_one_profile_tells_several_surfaces_apart():
    shelf = Surface((600, 400), (600, 400), "shelf", beside_camera=False)
    turn = Rotation.from_euler("y", 40, degrees=True)

    def rays_to_shelf(point):
        return rays_to((0, 0), at_mm=turn.apply([point[0] * 600, point[1] * 400, 0]) + np.array([640, -50, 250]))

    mapper, corners = Mapper(), [(0, 0), (1, 0), (1, 1), (0, 1)]
    targets = [Target(*point, shelf) for point in corners] + [Target(*point, SCREEN) for point in GRID]
    mapper.fit([*map(rays_to_shelf, corners), *map(rays_to, GRID)], targets)
    on_shelf, on_screen = mapper.process(rays_to_shelf((0.3, 0.6))), mapper.process(rays_to((0.9, 0.2)))
    assert (on_shelf.surface.name, on_screen.surface.name) == ("shelf", "main")
    assert on_shelf.point == pytest.approx((0.3, 0.6), abs=0.015)
    assert on_screen.point == pytest.approx((0.9, 0.2), abs=0.005)


def test_the_papers_mapper_needs_a_parallel_camera():
    def error_mm(**setup):
        mapper, corners = Mapper(method="parallel"), [(0, 0), (1, 0), (1, 1), (0, 1)] * 3
        mapper.fit([rays_to(point, **setup) for point in corners], [Target(*point, SCREEN) for point in corners])
        return np.hypot(*np.subtract(mapper.process(rays_to((0.9, 0.1), **setup)).point, (0.9, 0.1)) * SCREEN.size_mm)

    assert error_mm() < 8
    assert error_mm(camera_mm=(250, 330, 0), tilt_deg=30) > 25
