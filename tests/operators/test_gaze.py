"""The geometry, on ideal eyes whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gazepipe import InputError
from gazepipe.operators.gaze.mapper import Mapper
from gazepipe.operators.gaze.smooth import Smooth
from gazepipe.operators.geometry import lids, unit
from gazepipe.operators.geometry.camera import Lens, camera_from_view
from gazepipe.operators.geometry.eyeball import CUES
from gazepipe.operators.geometry.uncertainty import OPINION_CORRELATION, blended_sigma
from gazepipe.operators.messages import Gaze, Rays, Surface, Target
from gazepipe.pipeline import Missing, Stamp

SCREEN = Surface((500, 300), (1000, 600))
GRID = [(x, y) for x in (0.1, 0.5, 0.9) for y in (0.1, 0.5, 0.9)]
KAPPA_DEG = 6, 2
START = Stamp(0, 0)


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
    gaze = fitted(**setup).process(rays_to((0.3, 0.7), head_mm=(330, 60, -480), turn_deg=(15, 0, 0), **setup), START)
    assert np.multiply(gaze.point, SCREEN.size_mm) == pytest.approx((150, 210), abs=2)
    assert gaze.head_mm == pytest.approx((330, 60, -480), abs=12)


@pytest.mark.parametrize(("turn_deg", "reported_deg"), [((10, 0, 0),) * 2, ((0, 10, 0),) * 2, ((0, 0, 10),) * 2])
def test_head_angles_are_right_up_and_leaning_right(turn_deg, reported_deg):
    assert fitted().process(rays_to((0.5, 0.5), turn_deg=turn_deg), START).head_deg == pytest.approx(
        reported_deg, abs=1
    )


def test_a_wrong_look_is_ignored():
    gaze = fitted(wrong=[(0.1, 0.9)]).process(rays_to((0.2, 0.8)), START)
    assert np.multiply(gaze.point, SCREEN.size_mm) == pytest.approx((100, 240), abs=2)


def test_one_eye_is_enough_but_less_sure():
    mapper, rays = fitted(), rays_to((0.6, 0.4))
    both = mapper.process(rays, START)
    one = mapper.process(replace(rays, axes=np.array([[0.5, 0, -0.866], rays.axes[1]]), open=(False, True)), START)
    assert one.point == one.eye_points[1] == pytest.approx((0.6, 0.4), abs=0.005)
    assert one.eye_points[0] is None
    assert one.error_mm > both.error_mm


def test_the_error_grows_when_the_head_stays_away_and_not_when_it_passes_by():
    def error_mm(places_mm):
        mapper = fitted()
        rays = (rays_to((0.5, 0.5), head_mm=(250 + x_mm, 100, -550)) for x_mm in places_mm)
        return [mapper.process(each, Stamp(n, n / 10)) for n, each in enumerate(rays)][-1].error_mm

    assert error_mm([40] * 20) > 40  # a camera that moved by 40 mm would look the same
    assert error_mm([-40, 40] * 10) < 1.1 * error_mm([0] * 20) < 10


def test_the_error_holds_an_eye_that_strays():
    mapper, rays, astray = fitted(), rays_to((0.3, 0.5)), rays_to((0.7, 0.5))
    gaze = mapper.process(replace(rays, axes=np.array([astray.axes[0], rays.axes[1]])), START)
    assert gaze.error_mm > abs(gaze.point[0] - 0.3) * SCREEN.size_mm[0] > 90


@pytest.mark.parametrize("axis", [(0.6, 0, 0.8), (np.nan, 0, -1)])
def test_a_ray_that_misses_the_plane_is_no_point(axis):
    assert fitted().process(replace(rays_to((0.5, 0.5)), axes=np.array([axis] * 2)), START) == Missing("looking_away")


@pytest.mark.parametrize(
    ("points", "words"), [(GRID[::4], "Too few"), ([(x / 5, x / 5) for x in range(5)], "one line")]
)
def test_targets_that_fix_no_surface_are_refused(points, words):
    with pytest.raises(InputError, match=words):
        Mapper().fit([rays_to(point) for point in points], [Target(*point, SCREEN) for point in points])


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_the_sigma_of_a_blend_is_that_of_blended_samples(share):
    covariance = [[1, OPINION_CORRELATION], [OPINION_CORRELATION, 1]]
    errors = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 100_000) * [1, np.sqrt(1 / share - 1)]
    assert blended_sigma(share) == pytest.approx((errors @ [1 - share, share]).std(), rel=0.01)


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


@pytest.mark.parametrize(("memory_s", "followed_after_s"), [(0.3, 0.4), (0, 0)])
def test_smoothing_holds_the_point_as_the_lids_come_down_but_follows_a_look_that_stays(memory_s, followed_after_s):
    smooth, ahead, down = Smooth(memory_s=memory_s), (0.5, 0.3), (0.5, 1)
    smooth.reset()
    wide = Gaze(SCREEN, ahead, ahead, 25, (None, None), (0, 0, -500), (0, 0, 0), openness_mm=(9, 9))
    narrow = replace(wide, point=down, raw_point=down, error_mm=200, openness_mm=(4, 5))
    ys = [smooth.process(gaze, Stamp(n, n / 30)).point[1] for n, gaze in enumerate([wide] * 30 + [narrow] * 30)]
    assert (np.argmax(np.array(ys) > 0.35) - 30) / 30 == pytest.approx(followed_after_s, abs=1.5 / 30)
    assert ys[-1] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("limbus_mm", "openings_mm", "blinking"),
    [(0, (1, 4), True), (0, (0, 9), False), (5, (3, 3), False)],
    ids=["a slit", "a wink", "a look far down"],
)
def test_narrow_eyes_are_a_blink_unless_the_look_explains_them(limbus_mm, openings_mm, blinking):
    def cues_mm(limbus_mm, openings_mm):
        cues_mm = np.zeros((2, CUES))
        cues_mm[:, lids.LIMBUS], cues_mm[:, lids.LOWER] = limbus_mm, openings_mm
        return cues_mm

    person = lids.Lids.fit(np.array([cues_mm(down_mm, 9 - down_mm) for down_mm in range(-2, 3)]))
    assert person.are_blinking(cues_mm(limbus_mm, openings_mm)) == blinking


def test_one_profile_tells_several_surfaces_apart():
    shelf = Surface((600, 400), (600, 400), "shelf", beside_camera=False)
    turn = Rotation.from_euler("y", 40, degrees=True)

    def rays_to_shelf(point):
        return rays_to((0, 0), at_mm=turn.apply([point[0] * 600, point[1] * 400, 0]) + np.array([640, -50, 250]))

    mapper, corners = Mapper(), [(0, 0), (1, 0), (1, 1), (0, 1)]
    targets = [Target(*point, shelf) for point in corners] + [Target(*point, SCREEN) for point in GRID]
    mapper.fit([*map(rays_to_shelf, corners), *map(rays_to, GRID)], targets)
    on_shelf, on_screen = mapper.process(rays_to_shelf((0.3, 0.6)), START), mapper.process(rays_to((0.9, 0.2)), START)
    assert (on_shelf.surface.name, on_screen.surface.name) == ("shelf", "main")
    assert on_shelf.point == pytest.approx((0.3, 0.6), abs=0.015)
    assert on_screen.point == pytest.approx((0.9, 0.2), abs=0.005)


def test_the_papers_mapper_needs_a_parallel_camera():
    def error_mm(**setup):
        mapper, corners = Mapper(method="parallel"), [(0, 0), (1, 0), (1, 1), (0, 1)] * 3
        mapper.fit([rays_to(point, **setup) for point in corners], [Target(*point, SCREEN) for point in corners])
        return np.hypot(
            *np.subtract(mapper.process(rays_to((0.9, 0.1), **setup), START).point, (0.9, 0.1)) * SCREEN.size_mm
        )

    assert error_mm() < 8
    assert error_mm(camera_mm=(250, 330, 0), tilt_deg=30) > 25


def biased_rays(point, **setup):
    """Rays that err by up to 20 mm in a way that no pose explains, of eyes whose looks give the point away."""
    x, y = point
    rays = rays_to((x + 0.04 * np.sin(9 * y), y + 0.06 * np.sin(9 * x)), **setup)
    return replace(rays, appearance=np.array([5 * x, 3 * y, x * y]))


@pytest.mark.parametrize(
    ("head_mm", "most"), [((250, 100, -550), 0.3), ((400, 100, -550), 1.05)], ids=["still", "after a move"]
)
def test_how_the_eyes_look_corrects_the_point_and_gives_way_when_the_head_moves(head_mm, most):
    seen, unseen = np.random.default_rng(0).random((2, 60, 2))

    def error_mm(rays):
        (mapper := Mapper()).fit([rays(point) for point in seen], [Target(*point, SCREEN) for point in seen])
        # After a move, the same looks mean a point that lies further along by as much.
        step = (head_mm[0] - 250) / SCREEN.size_mm[0], 0
        moved = (replace(rays(point + step, head_mm=head_mm), appearance=rays(point).appearance) for point in unseen)
        points = [mapper.process(each, START).point for each in moved]
        return np.hypot(*((points - unseen - step) * SCREEN.size_mm).T).mean()

    assert error_mm(biased_rays) < most * error_mm(
        lambda *at, **setup: replace(biased_rays(*at, **setup), appearance=None)
    )
