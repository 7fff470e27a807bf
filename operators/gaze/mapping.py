"""What calibration learns of one surface, and how that turns the eyes' rays into a point with its expected error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Annotated

import numpy as np

from ...pipeline import InputError, Missing
from ...pipeline.codec import formerly
from ..geometry import Array, length, surface
from ..geometry.fitting import PRIOR_NOISE, Fixations
from ..geometry.normalisation import angles_of
from ..geometry.readout import Readout
from ..geometry.uncertainty import MAX_GAP_RATIO, Displacement, HeadRange, blended_sigma, disagreement_error_mm
from ..messages import BOTH_EYES, EyePair, Gaze, Rays, Surface, with_eyes
from .eye_choice import MIN_GAP_RAD, EyeChoice, SquintMonitor, chosen_eyes

LOOKING_AWAY = Missing("looking_away")
MIN_OPEN_SHARE = 0.1  # of calibration's frames, for an eye to count as calibrated
LEAST_GAP = 2.4  # what the noise alone parts the eyes by, however well a short calibration was fitted
# From simulated people: the radius that holds nine errors in ten, and the head turn that adds as much again.
# That turn grows with the sway that calibration saw.
ERROR_PER_NOISE, MIN_TURN_SCALE_DEG, TURN_PER_SWAY = 3.1, 3, 2.6
# The fewest places that cost nothing, and the parameters for each axis that places must fix.
NOMINAL_PLACES, FITTED = 9, 10


@dataclass(frozen=True)
class Mapping:
    surface: Surface
    pose: Array  # as geometry/surface.py lays it out
    mirrored: bool
    noise: float  # how the calibration's errors compared with the sigmas that came with the rays
    mean_head_deg: Annotated[tuple[float, float, float], formerly("usual_head_deg")] = (0, 0, 0)  # during calibration
    head_sway_deg: float = 10
    head_range: HeadRange | None = None
    median_gap: float = 3  # between the eyes' points, in the noise of their blend
    looseness: float = 1  # how much more a fit to few places errs between them
    readout: Readout | None = None  # of the point as measured from the camera, so that drift correction moves it too
    eyes: EyePair | None = None  # which of the picture's eyes were calibrated, if that is known

    def with_statistics(self, inputs: Sequence[Rays], fixations: Fixations, places: Array) -> "Mapping":
        """Adds what the frames of calibration say of the head, of the gap between the eyes, and of how they look."""
        origins_mm, axes, camera_from_head = geometry_of(inputs)
        turn, camera_mm = surface.surface_from_camera(self.pose), self.pose[surface.SHIFT][:2]
        heads_deg = np.array([surface.head_angles_deg(each) for each in turn @ camera_from_head])
        points_mm = surface.points_on_surface_mm(self.pose, origins_mm, axes, camera_from_head)
        open_eyes, sure = np.array([rays.open for rays in inputs]), fixations.target_sigmas_mm == 0
        left, right = (open_eyes[sure if sure.any() else ~sure].mean(0) >= MIN_OPEN_SHARE).tolist()
        both_open = open_eyes.all(1)
        gaps = (length(points_mm[:, 0] - points_mm[:, 1]) / (self.noise * fixations.sigmas_mm))[both_open]
        usable = fixations.settled & sure & both_open & [rays.appearance is not None for rays in inputs]
        readout = Readout.fit(
            np.array([rays.appearance for rays in compress(inputs, usable)]),
            fixations.targets_mm[usable] - camera_mm,
            np.vecmat(fixations.shares, points_mm)[usable] - camera_mm,
            places[usable],
        )
        return replace(
            self,
            mean_head_deg=tuple(heads_deg.mean(0).tolist()),
            head_sway_deg=float(length(heads_deg.std(0))),
            head_range=HeadRange.of(origins_mm.mean(1) @ turn.T),
            median_gap=max(float(np.median(gaps)), LEAST_GAP) if len(gaps) else self.median_gap,
            readout=readout,
            eyes=(left, right),
            looseness=self._looseness(places.max() + 1),
        )

    def _looseness(self, places: int) -> float:
        # A few places can be fitted almost exactly, so a small residual there is no sign of a small error.
        unproven = max(1, PRIOR_NOISE / self.noise) if places < NOMINAL_PLACES else 1
        return unproven * math.sqrt(max(1, (1 + FITTED / places) / (1 + FITTED / NOMINAL_PLACES)))


def geometry_of(inputs: Sequence[Rays]) -> tuple[Array, Array, Array]:
    """Stacks the frames' origins, axes and rotations of the head."""
    origins_mm, axes, turns = zip(
        *((rays.origins_mm, rays.axes, rays.camera_from_head) for rays in inputs), strict=True
    )
    return np.array(origins_mm), np.array(axes), np.array(turns)


class Plane:
    """Meets rays with one calibrated surface."""

    def __init__(self, mapping: Mapping, choice: EyeChoice) -> None:
        self._mapping, self._eyes = mapping, _eyes_to_use(mapping, choice)
        self._monitor = SquintMonitor(mirrored=mapping.mirrored) if mapping.eyes and choice == "auto" else None
        self._displacement = Displacement(mapping.head_range, mapping.head_sway_deg) if mapping.head_range else None
        self._turn, self._kappa = surface.surface_from_camera(mapping.pose), surface.kappa_in_head(mapping.pose)

    def meet(self, given: Rays, t: float) -> Gaze | Missing:
        if isinstance(rays := with_eyes(given, self._eyes), Missing):
            return rays
        mapping, turn = self._mapping, self._turn
        origins_mm = rays.origins_mm @ turn.T + mapping.pose[surface.SHIFT]
        directions = surface.visual_axes(rays.axes, rays.camera_from_head, self._kappa) @ turn.T
        points_mm = surface.hit_surface(origins_mm, directions)
        head_mm = (origins_mm[0] + origins_mm[1]) / 2
        if not (mm_per_rad := -mapping.noise * float(head_mm[2])) > 0:
            return LOOKING_AWAY
        used, shares, stray_mm = self._weigh_eyes(rays, points_mm, mm_per_rad, t)
        head_deg = surface.head_angles_deg(turn @ rays.camera_from_head)
        turned_deg = math.dist(head_deg, mapping.mean_head_deg)
        point_mm = shares @ points_mm
        appearance = rays.appearance if all(used) else None
        correction_mm, share = self._correction_mm(appearance, point_mm, head_mm, turned_deg)
        turn_ratio = turned_deg / (MIN_TURN_SCALE_DEG + TURN_PER_SWAY * mapping.head_sway_deg)
        growth = math.hypot(1, turn_ratio) * blended_sigma(share)
        growth, camera_error_mm = self._displaced(point_mm, head_mm, head_deg[2], t, growth)
        noise_mm = ERROR_PER_NOISE * mm_per_rad * float(length(shares * rays.sigmas_rad)) * mapping.looseness
        error_mm = math.hypot(noise_mm * growth, camera_error_mm, stray_mm)
        points = (points_mm + correction_mm) / mapping.surface.size_mm
        yaw_deg, pitch_deg = map(math.degrees, angles_of((np.append(point_mm + correction_mm, 0) - head_mm) @ turn))
        if mapping.mirrored:
            points[:, 0] = 1 - points[:, 0]
            head_mm[0] = mapping.surface.size_mm[0] - head_mm[0]
            head_deg, yaw_deg = (-head_deg[0], head_deg[1], -head_deg[2]), -yaw_deg
        x, y = (shares @ points).tolist()
        if not (shares @ directions[:, 2] > surface.GRAZING and math.isfinite(x + y + error_mm) and noise_mm > 0):
            return LOOKING_AWAY
        left, right = (
            (point[0], point[1]) if seen else None for point, seen in zip(points.tolist(), used, strict=True)
        )
        openness_mm = rays.openness_mm
        if mapping.mirrored:
            left, right, openness_mm = right, left, openness_mm and (openness_mm[1], openness_mm[0])
        return Gaze(
            mapping.surface, (x, y), (x, y), error_mm, (left, right), tuple(head_mm.tolist()), head_deg, noise_mm,
            (yaw_deg, pitch_deg), openness_mm,
        )  # fmt: skip

    def _weigh_eyes(self, rays: Rays, points_mm: Array, mm_per_rad: float, t: float) -> tuple[EyePair, Array, float]:
        """Returns the eyes to use, their shares of the point, and the error if the wrong one has strayed."""
        mapping, shares = self._mapping, surface.eye_shares(rays.sigmas_rad, np.array(rays.open))
        if not all(rays.open):
            return rays.open, shares, 0
        gap_mm = math.dist(*points_mm.tolist())
        usual_gap_mm = mapping.median_gap * mm_per_rad * float(length(shares * rays.sigmas_rad))
        if self._monitor:
            gap = gap_mm / max(MAX_GAP_RATIO * usual_gap_mm, MIN_GAP_RAD * mm_per_rad / mapping.noise)
            points, in_head = points_mm / mapping.surface.size_mm, rays.axes @ rays.camera_from_head
            eye = self._monitor.looking_eye(points, in_head, t, gap, int(shares.argmax()))
            if eye is not None:
                stray_mm = 0 if self._monitor.is_sure else disagreement_error_mm(gap_mm, usual_gap_mm, 1)
                return (eye == 0, eye == 1), np.eye(2)[eye], stray_mm
        return BOTH_EYES, shares, disagreement_error_mm(gap_mm, usual_gap_mm, max(shares.tolist()))

    def _correction_mm(
        self, appearance: Array | None, point_mm: Array, head_mm: Array, turned_deg: float
    ) -> tuple[Array, float]:
        """Returns the step toward the readout's point, and that point's share."""
        mapping, camera_mm = self._mapping, self._mapping.pose[surface.SHIFT]
        if not (mapping.readout and mapping.head_range) or appearance is None:
            return np.zeros(2), 0
        # The sway that calibration saw is in the readout's own error already.
        turned_mm = math.radians(max(turned_deg - mapping.head_sway_deg, 0)) * head_mm[2]
        moved_mm = math.dist((head_mm - camera_mm).tolist()[:2], mapping.head_range.mean_mm[:2])
        opinion_mm, share = mapping.readout.opinion(appearance, math.hypot(turned_mm, moved_mm))
        return share * (opinion_mm + camera_mm[:2] - point_mm), share

    def _displaced(
        self, point_mm: Array, head_mm: Array, roll_deg: float, t: float, growth: float
    ) -> tuple[float, float]:
        if self._displacement is None:
            return growth, 0
        camera_mm, rolled_deg = self._mapping.pose[surface.SHIFT], roll_deg - self._mapping.mean_head_deg[2]
        reach_mm = float(length(point_mm - camera_mm[:2]))
        return self._displacement.update(head_mm - camera_mm, reach_mm, t, growth, math.remainder(rolled_deg, 360))


def _eyes_to_use(mapping: Mapping, choice: EyeChoice) -> EyePair:
    chosen, calibrated = chosen_eyes(choice, mirrored=mapping.mirrored), mapping.eyes or BOTH_EYES
    left, right = chosen[0] and calibrated[0], chosen[1] and calibrated[1]
    if not (left or right):
        raise InputError(
            f"The profile was calibrated without the {choice} eye. Calibrate with --set mapper.eye={choice}."
        )
    return left, right
