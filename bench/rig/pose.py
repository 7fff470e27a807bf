"""A person at one instant: where the head, lids and eyeballs are."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from .arrays import Array, ramp, unit
from .person import CORNEA_RADIUS_MM, Person

NECK_MM = np.array([0, -45, 5.0])
OUTWARD = 1, -1  # the sign of x away from the nose, for each eye


@dataclass(frozen=True)
class Posture:
    turn_deg: Array = field(default_factory=lambda: np.zeros(3))  # yaw, pitch, roll
    shift_mm: Array = field(default_factory=lambda: np.zeros(3))
    blink: float = 0
    pupil_radius_mm: float = 1.8
    expression: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def world_from_head(self) -> Array:
        return np.asarray(Rotation.from_euler("YXZ", self.turn_deg, degrees=True).as_matrix())

    def to_world(self, points_mm: Array) -> Array:
        return np.asarray((points_mm - NECK_MM) @ self.world_from_head.T + NECK_MM + self.shift_mm)

    def to_head(self, points_mm: Array) -> Array:
        return np.asarray((points_mm - NECK_MM - self.shift_mm) @ self.world_from_head + NECK_MM)


class Pose:
    """Both visual axes pass through `target_mm`. Glasses that magnify make the eyes turn `rotation_gain` as far."""

    def __init__(self, person: Person, posture: Posture, target_mm: Array, rotation_gain: float = 1) -> None:
        self.person, self.posture = person, posture
        seen_mm = posture.to_head(target_mm)
        head_from_eyes = [_aim(person, eye, seen_mm, rotation_gain) for eye in (0, 1)]
        shape_mm = person.vertices_mm.copy()
        for name, weight in _expression(person, posture, head_from_eyes).items():
            if weight > 0:
                shape_mm += np.float32(weight) * person.assets.expressions_mm[name]
        for eye, head_from_eye in enumerate(head_from_eyes):
            _drape_lids(person, eye, head_from_eye[:, 2], shape_mm)

        _, y_mm, z_mm = person.assets.neutral_mm.T
        turns = ramp(-135, -55, y_mm + 0.45 * np.maximum(z_mm - 25, 0))[:, None]  # the shoulders do not
        self.vertices_mm = (posture.to_world(shape_mm) * turns + (shape_mm + posture.shift_mm) * (1 - turns)).astype(
            "f4"
        )
        self.lashes_mm = [posture.to_world(lid.curves_mm(shape_mm, person.eye_centres_mm)) for lid in person.lashes]
        self.eye_centres_mm = posture.to_world(person.eye_centres_mm)
        self.world_from_eyes = posture.world_from_head @ np.array(head_from_eyes)
        self.optical_axes = self.world_from_eyes[:, :, 2]
        self.limbus_centres_mm = self.eye_centres_mm + self.optical_axes * person.limbus_depth_mm
        self.lid_margins_mm = self.vertices_mm[person.assets.lid_margins]


def _aim(person: Person, eye: int, target_mm: Array, rotation_gain: float) -> Array:
    """The eyeball's rotation by Listing's law. The visual axis starts at the cornea's centre."""
    sideways, upward = np.tan(person.kappa_rad[eye])
    visual_axis = unit([-OUTWARD[eye] * sideways, upward, 1])
    offset_mm = (target_mm - person.eye_centres_mm[eye]) * [rotation_gain, rotation_gain, 1]
    axis = unit(offset_mm)
    for _ in range(5):
        rotation = Rotation.from_rotvec(unit(np.cross([0, 0, 1], axis)) * np.arccos(axis[2])).as_matrix()
        axis = unit(axis + unit(offset_mm - person.cornea_centre_mm * axis) - rotation @ visual_axis)
    return np.asarray(rotation)


def _expression(person: Person, posture: Posture, head_from_eyes: list[Array]) -> dict[str, float]:
    weights = defaultdict(float, posture.expression)
    up, down, sideways = person.lid_gains
    opened = 1 - posture.blink
    for side, outward, rotation in zip("LR", OUTWARD, head_from_eyes, strict=True):
        x, y, z = rotation[:, 2]
        pitch_deg, out_deg = np.degrees([np.arcsin(y), outward * np.arctan2(x, z)])
        for name, weight in {
            "eyeLookUp": up * pitch_deg / 25 * opened,
            "eyeLookDown": -down * pitch_deg / 42 * opened,
            "eyeLookOut": sideways * out_deg / 40,
            "eyeLookIn": -sideways * out_deg / 40,
            "eyeBlink": posture.blink * person.full_blink + max(person.lid_droop, 0) * opened,
            "eyeWide": -2 * person.lid_droop * opened,
            "eyeSquint": person.squint * opened,
        }.items():
            weights[f"{name}_{side}"] += max(weight, 0)
    return weights


def _reach_mm(directions: Array, centre_mm: Array, radius_mm: float) -> Array:
    """How far from the origin each direction leaves a sphere; 0 where it misses."""
    along = directions @ centre_mm
    square = along**2 - centre_mm @ centre_mm + radius_mm**2
    return np.where(square > 0, along + np.sqrt(abs(square)), 0)


def _drape_lids(person: Person, eye: int, optical_axis: Array, shape_mm: Array) -> None:
    """Moves the skin along rays from the eyeball's centre until it rests on the ball and its cornea."""
    near, centre_mm, radius_mm = person.around_eyes[eye], person.eye_centres_mm[eye], person.eyeball_radius_mm
    ring = person.assets.eye_ring[near]
    distance_mm = np.linalg.norm(shape_mm[near] - centre_mm, axis=1)
    rays = unit(shape_mm[near] - centre_mm)
    nasal = -OUTWARD[eye] * rays[:, 0]
    socket_centre_mm, socket_radius_mm = person.sockets_mm[eye]
    socket_mm = _reach_mm(rays, socket_centre_mm - centre_mm, socket_radius_mm)
    surface_mm = np.maximum(radius_mm, _reach_mm(rays, optical_axis * person.cornea_centre_mm, CORNEA_RADIUS_MM))

    follows = ramp(9, 1, distance_mm - socket_mm) * (0.85 - 0.5 * ramp(0.5, 0.85, nasal)) * ramp(-0.3, 0.1, rays[:, 2])
    distance_mm = distance_mm + (radius_mm - socket_mm) * follows
    floor_mm = surface_mm + np.interp(ring, [1, 2, 3, 4, 5], [-9, -0.15, 0.12, 0.45, 0.8])
    distance_mm = floor_mm + np.logaddexp(0, (distance_mm - floor_mm) * 10) / 10
    gap_mm = np.maximum(distance_mm - surface_mm + 0.1, 0)
    distance_mm -= gap_mm * (ring == 2) * ramp(0.75, 0.55, nasal)  # the innermost ring seals against the ball
    shape_mm[near] = centre_mm + rays * distance_mm[:, None]
