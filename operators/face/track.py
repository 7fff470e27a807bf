"""Follows one face from frame to frame, by the head network, and by the mesh where that is not enough."""

import math
from typing import NamedTuple

import numpy as np

from ...models.loader import Network
from ..geometry import Array, length
from ..geometry.camera import Lens
from ..geometry.head import Head, locate_head
from ..messages import Frame
from .blink import LANDMARKS
from .detector import Detector
from .eyes_only import is_eyes_only
from .keyframe import Keyframe
from .landmarks import TOLERANCE, UPRIGHT_PRESENCE, Mesh, Meshed
from .square import Square
from .strip import Reading, read_head, square_of_strip

MOMENTUM = 0.8  # the crop moves ahead by this share of the face's last step
# Past these, the head network has not made out the face: its disagreement with the mesh in strip widths, and its sigma.
MAX_DISAGREEMENT, LOST_SIGMA_MM = 0.25, 2.5
# After a jump the mesh may settle on a forehead, and be as sure as ever. So the detector checks it at this disagreement
# or, with no head network, when it ends this share of its square from where the face was expected.
JUMP_DISAGREEMENT, JUMP_DISTANCE = 0.17, 0.025
SURE_PRESENCE = 15  # the mesh gives up to 11 to clutter, and less than this to a fifth of real faces
RECHECK_FRAMES = 5  # after a burst of runs, the last of which may have seen a hand or a lid on its way
# The head network may miss the end of a blink, so a mesh is not carried while a lid is below this share of its widest.
NARROWED, WIDEST_DECAY = 0.7, 0.995
UPPER_LIDS, LOWER_LIDS = LANDMARKS[:, 1], LANDMARKS[:, 4]
STILL_S, STILL_AGAIN_S = 0.9, 10  # for a face to count as a picture: if it has never moved, and if it has
JUST_S = 2  # after a movement, for which no other is looked for


class Carrier(NamedTuple):
    """Holds what carries a mesh between its runs, which come on at least one of `mesh_every` frames."""

    network: Network
    mesh_every: int


class Track:
    """A track is one face over time. With no carrier, the mesh runs on every frame, and gives the head's pose too."""

    landmarks_px: Array
    square: Square
    _keyframe: Keyframe  # while there is a reading

    def __init__(
        self, mesh: Mesh, detector: Detector, carrier: Carrier | None, frame: Frame, found: Meshed, t: float
    ) -> None:
        self._mesh, self._detector, self._carrier, self._step_px = mesh, detector, carrier, 0j
        self._reading: Reading | None = None
        self._age, self._max_age = RECHECK_FRAMES, 0.0  # in frames since the mesh ran
        self._widest_mm = np.zeros(2)  # of each eye's recent openings
        self.likeness = 1.0  # to the calibrated face
        self.number = 0
        self._still_t = t + STILL_S
        self._take(frame, found)
        self.is_clutter = found.presence < SURE_PRESENCE and self._is_head_lost()  # as it was first seen

    def head(self, lens: Lens) -> Head:
        return self._reading.head if self._reading else locate_head(self.landmarks_px, lens)

    def is_still(self, t: float) -> bool:
        return t >= self._still_t

    def has_just_moved(self, t: float) -> bool:
        return self._still_t - t > STILL_AGAIN_S - JUST_S

    def note_motion(self, t: float) -> None:
        self._still_t = t + STILL_AGAIN_S

    def rescale(self, factor: float) -> None:
        """Allows for a picture with that many times as many pixels each way."""
        self.square, self._step_px, self._reading = self.square.scaled(factor), self._step_px * factor, None

    def follow(self, frame: Frame) -> bool:
        """Finds the face in the next frame, and tells whether it is still there."""
        last_px, step_px = self.square.centre_px, MOMENTUM * self._step_px
        if (before := self._reading) and self._carrier:
            self._reading = read_head(self._carrier.network, frame, before.square.moved(step_px))
            step_px = self._reading.square.centre_px - before.square.centre_px
        self.square, self._age = self.square.moved(step_px), self._age + 1
        if self._reading and self._age < self._max_age and not self._keyframe.is_stale(self._reading):
            self.landmarks_px = self._keyframe.landmarks_px(self._reading)
        elif not (found := self._mesh.settle(frame.image, self.square)):
            return False
        elif self._may_have_jumped(found) and (detected := self._detect(frame.image, found)):
            if not self.square.holds(detected.square):
                return False  # it may be a bystander, which the search can tell
            self._take(frame, detected)
            last_px = self.square.centre_px  # a jump does not go on
        else:
            self._take(frame, found)
        self._step_px = self.square.centre_px - last_px
        return True

    def _may_have_jumped(self, found: Meshed) -> bool:
        if self._reading is None:
            return found.square.distance_to(self.square) > JUMP_DISTANCE
        disagreement = square_of_strip(found.landmarks_px).distance_to(self._reading.square)
        return disagreement > JUMP_DISAGREEMENT or self._is_head_lost()

    def _is_head_lost(self) -> bool:
        return self._reading is not None and self._reading.sigma_mm > LOST_SIGMA_MM

    def _detect(self, image: Array, found: Meshed) -> Meshed | None:
        """Returns the nearest face that the detector sees, if that is a clear one and not what the mesh has found."""
        faces = self._detector.faces_in(image, self.square.surroundings)
        nearest = self._mesh.settle(image, min(faces, key=self.square.distance_to)) if faces else None
        if nearest and nearest.presence >= UPRIGHT_PRESENCE and nearest.square.distance_to(found.square) > TOLERANCE:
            return nearest
        return None

    def _take(self, frame: Frame, found: Meshed) -> None:
        self.landmarks_px, self.square = found.landmarks_px, found.square
        reading, self._reading = self._reading, None
        if self._carrier and not is_eyes_only(found.square, frame.image):
            # A reading that goes on from the last is kept, so that the pose does not depend on when the mesh ran.
            square = square_of_strip(found.landmarks_px)
            if not reading or square.distance_to(reading.square) > MAX_DISAGREEMENT:
                reading = read_head(self._carrier.network, frame, square)
            if square.distance_to(reading.square) <= MAX_DISAGREEMENT:
                self._reading, self._keyframe = reading, Keyframe(reading, found.landmarks_px)
                self._age, self._max_age = 0, min(self._wait_frames(reading), self._carrier.mesh_every)

    def _wait_frames(self, reading: Reading) -> float:
        """Returns for how long the new mesh may be carried."""
        if self._is_narrowed(reading.head.px_per_mm):
            return 1
        return RECHECK_FRAMES if self._age < RECHECK_FRAMES else math.inf

    def _is_narrowed(self, px_per_mm: float) -> bool:
        openings_mm = length(self.landmarks_px[UPPER_LIDS] - self.landmarks_px[LOWER_LIDS]) / px_per_mm
        self._widest_mm = np.maximum(openings_mm, WIDEST_DECAY * self._widest_mm)
        return bool((openings_mm < NARROWED * self._widest_mm).any())
