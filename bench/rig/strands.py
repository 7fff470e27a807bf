"""Hair and eyelashes, as thin curves."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from .arrays import Array, ramp, unit
from .assets import SKIN_END, Assets

SKULL_CENTRE_MM = np.array([0, 45, 10.0])


def scalp_cover(assets: Assets, rng: np.random.Generator) -> Array:
    """For each vertex, how far it lies under hair, from 0 to 1."""
    x_mm, y_mm, z_mm = assets.neutral_mm.T
    bearing_deg = abs(np.degrees(np.arctan2(x_mm, z_mm - 10)))
    hairline_mm = np.interp(bearing_deg, [0, 30, 45, 62, 76, 84, 108, 125], [100, 101, 92, 58, 20, 48, 46, -20])
    return np.asarray(ramp(-3, 7, y_mm - hairline_mm - rng.uniform(-5, 6)) * (np.arange(len(x_mm)) < SKIN_END))


def grow_hair(assets: Assets, rng: np.random.Generator, vertices_mm: Array, scalp: Array, count: int = 1200) -> Array:
    """Strands combed back from a parting, which lie on the skull and then fall."""
    skull_mm = vertices_mm[:SKIN_END][assets.neutral_mm[:SKIN_END, 1] > -60] - SKULL_CENTRE_MM
    bearings = KDTree(unit(skull_mm))
    patches = assets.triangles[(scalp[assets.triangles] > 0.15).all(1)]
    point_mm = np.einsum("nc,ncx->nx", rng.dirichlet([1, 1, 1], count), vertices_mm[rng.choice(patches, count)])
    side = np.sign(point_mm[:, 0] - rng.uniform(-35, 35))
    lift_mm, stray = rng.uniform(2, 12, count), rng.normal(0, 0.12, (count, 3))
    step_mm = rng.choice([8, 30]) * rng.uniform(0.6, 1.1, (count, 1))
    points_mm = [point_mm]
    for _ in range(6):
        front = ramp(25, 70, point_mm[:, 2])
        comb = np.c_[side * ramp(40, 110, point_mm[:, 1]), 0.85 * front - 0.8, -0.1 - 0.7 * front]
        offset_mm = point_mm + step_mm * unit(comb + stray) - SKULL_CENTRE_MM
        resting_mm = np.linalg.norm(skull_mm[bearings.query(unit(offset_mm))[1]], axis=1) + lift_mm
        hanging_mm = np.maximum(resting_mm, np.linalg.norm(offset_mm, axis=1))
        point_mm = SKULL_CENTRE_MM + unit(offset_mm) * np.where(offset_mm[:, 1] > -10, resting_mm, hanging_mm)[:, None]
        points_mm.append(point_mm)
    return np.stack(points_mm, axis=1)


@dataclass(frozen=True)
class Lashes:
    """One lid's lashes, each rooted between two vertices so that it moves with the lid."""

    eye: int
    upward: int
    roots: Array
    root_weights: Array
    lengths_mm: Array
    stray: Array
    width_mm: float

    def curves_mm(self, vertices_mm: Array, eye_centres_mm: Array) -> Array:
        roots_mm = np.einsum("nc,ncx->nx", self.root_weights, vertices_mm[self.roots])
        droop = [0, -0.42 if self.upward > 0 else -0.15, 0.55]
        heading = unit(unit(roots_mm - eye_centres_mm[self.eye]) + droop + self.stray)[:, None]
        curl = unit(np.cross(np.cross(heading, [0, self.upward, 0]), heading))
        along = np.linspace(0, 1, 4)[:, None]
        shape = heading * (along - 0.15 * along**3) + curl * 0.42 * along**2
        return np.asarray((roots_mm + self.stray)[:, None] + self.lengths_mm[:, None, None] * shape)


def grow_lashes(assets: Assets, rng: np.random.Generator, mascara: float) -> list[Lashes]:
    longest_mm, fullness = rng.uniform(4.5, 8.5) + 3 * mascara, rng.uniform(0.6, 1.3) + mascara
    rest_mm, lids = assets.neutral_mm, []
    root_ring = np.flatnonzero(assets.eye_ring == 5)
    for eye, margin in enumerate(assets.lid_margins):
        roots = root_ring[KDTree(rest_mm[root_ring]).query(rest_mm[margin])[1]]
        outer = int(abs(rest_mm[margin, 0]).argmax())
        for upward, row, count, size in ((1, roots[: outer + 1], 120, 1.0), (-1, roots[: outer - 1 : -1], 50, 0.55)):
            arc_mm = np.r_[0, np.linalg.norm(np.diff(rest_mm[row], axis=0), axis=1).cumsum()]
            along = rng.uniform(0.17, 0.99, count)
            before, share = np.divmod(np.interp(along, arc_mm / arc_mm[-1], np.arange(len(row))), 1)
            lengths_mm = longest_mm * size * rng.uniform(0.6, 1.1, count) * (0.5 + 0.5 * np.sin(2.7 * along**1.4))
            pairs = row[before.astype(int)[:, None] + [0, 1]]
            stray = rng.normal(0, 0.12, (count, 3))
            lids.append(Lashes(eye, upward, pairs, np.c_[1 - share, share], lengths_mm, stray, 0.13 * size * fullness))
    return lids
