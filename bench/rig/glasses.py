"""Spectacles, painted over a finished picture: thin lenses that magnify and reflect, in a frame."""

import cv2
import numpy as np

from .arrays import Array, unit
from .light import Light
from .person import Person
from .pose import OUTWARD, Pose
from .view import View

SUBPIXEL_BITS = 4


class Glasses:
    def __init__(self, person: Person, rng: np.random.Generator) -> None:
        self.power_per_mm = rng.uniform(-5, 2) / 1000
        self.standoff_mm = rng.uniform(25, 30)  # from the eyeball's centre
        self.centres_mm = person.eye_centres_mm + np.array([0, rng.uniform(-4, 0), self.standoff_mm])
        turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        circle = np.c_[np.cos(turn), np.sin(turn)]
        rim_mm = np.sign(circle) * abs(circle) ** rng.uniform(0.45, 1) * [rng.uniform(22, 26), rng.uniform(13, 21)]
        self.rim_mm = np.c_[rim_mm, np.zeros(len(rim_mm))]
        self.rim_width_mm = rng.choice([0.8, 1.5, 3, 4.5])
        self.rim_colour = rng.choice([0.01, 0.03, 0.25]) * rng.uniform(0.5, 1, 3)
        self.curvature_radius_mm = rng.uniform(90, 260)
        self.reflectance = rng.choice([0.012, 0.025, 0.07]) * rng.uniform(0.4, 1.3, 3)

    @property
    def rotation_gain(self) -> float:
        return float(1 / (1 - self.power_per_mm * self.standoff_mm))

    def seen_px(self, pose: Pose, view: View, eye: int, points_mm: Array) -> Array:
        """Where points near the front of the eye appear through the lens."""
        centre_px = view.project(pose.posture.to_world(self.centres_mm[eye]))
        return np.asarray(centre_px + (view.project(points_mm) - centre_px) * self._magnification)

    @property
    def _magnification(self) -> float:
        return float(1 / (1 - self.power_per_mm * (self.standoff_mm - 10)))

    def paint(self, pose: Pose, light: Light, view: View, picture: Array, labels: Array) -> None:
        """Draws on `picture` (linear RGB) and `labels` in place."""
        to_world, forward = pose.posture.to_world, pose.posture.world_from_head[:, 2]
        rays = view.rays(step_px=4)
        frame_mm = [self.centres_mm + np.array([[-self.rim_mm[0, 0], 5, 0], [self.rim_mm[0, 0], 5, 0]])]
        for outward, centre_mm in zip(OUTWARD, self.centres_mm, strict=True):
            rim_mm = centre_mm + self.rim_mm
            frame_mm.append(np.r_[rim_mm, rim_mm[:1]])
            hinge_mm = centre_mm + np.array([outward * self.rim_mm[0, 0], 5, 0])
            frame_mm.append(hinge_mm + np.array([[0, 0, 0], [outward * 12, 0, -4], [outward * 18, 0, -40]]))
            inside = cv2.fillPoly(
                np.zeros_like(labels), [_fixed(view.project(to_world(rim_mm)))], (1,), shift=SUBPIXEL_BITS
            )
            lens = inside.astype(bool)
            if not lens.any():
                continue
            middle_mm = to_world(centre_mm)
            warp = cv2.getRotationMatrix2D(view.project(middle_mm).tolist(), 0, self._magnification)
            behind = cv2.warpAffine(picture, warp, view.size_px, borderMode=cv2.BORDER_REPLICATE)
            labels[lens] = cv2.warpAffine(labels, warp, view.size_px, flags=cv2.INTER_NEAREST)[lens]
            reach_mm = (middle_mm - view.position_mm) @ forward / (rays @ forward)
            normals = unit(
                view.position_mm + rays * reach_mm[..., None] - middle_mm + forward * self.curvature_radius_mm
            )
            mirrored = rays - 2 * normals * (rays * normals).sum(-1, keepdims=True)
            glare = cv2.resize(light.seen_along(mirrored).clip(0, 40), view.size_px) * self.reflectance
            picture[lens] = (0.93 * behind + glare)[lens]

        px_per_mm = view.matrix[0, 0] / view.to_camera(pose.eye_centres_mm.mean(0))[2]
        lines = [_fixed(view.project(to_world(line_mm))) for line_mm in frame_mm]
        width_px = max(1, round(self.rim_width_mm * px_per_mm))
        cover = cv2.polylines(np.zeros_like(labels), lines, False, (255,), width_px, cv2.LINE_AA, SUBPIXEL_BITS)
        picture += (self.rim_colour - picture) * (cover[..., None] / 255)
        labels[cover > 127] = 0


def _fixed(points_px: Array) -> Array:
    return np.asarray(np.rint(points_px * 2**SUBPIXEL_BITS), "i4")
