"""A steady squint, in the person who is made of geometry alone."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gazepipe import Tracker
from gazepipe.calibration.procedure import Calibration
from gazepipe.calibration.usable_eyes import with_usable_eyes
from gazepipe.operators.messages import Target
from gazepipe.pipeline import Stamp
from gazepipe.pipeline.packet import Packet
from tests.calibration.simulated_person import GRAPH, SCREEN, rays_at


@pytest.mark.parametrize(
    ("squints_deg", "kept"), [((0, 0), (True, True)), ((25, 0), (False, True)), ((0, -25), (True, False))]
)
def test_an_eye_that_follows_but_points_elsewhere_is_left_out(write, squints_deg, kept):
    rng, turns = np.random.default_rng(0), Rotation.from_rotvec(np.outer(squints_deg, (0, 1, 0)), degrees=True)
    targets = [Target(x, y, SCREEN) for x in (0.1, 0.5, 0.9) for y in (0.1, 0.5, 0.9)]
    looks = (rays_at(np.array([target.x, target.y]), 0, rng) for target in targets)
    frames = [Packet(Stamp(n, n), {"rays": replace(rays, axes=turns.apply(rays.axes))}) for n, rays in enumerate(looks)]
    usable = with_usable_eyes(Calibration(Tracker(write(GRAPH)).graph), frames, targets)
    assert {frame.values["rays"].open for frame in usable} == {kept}
