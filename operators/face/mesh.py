import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeFloat, PositiveInt

from ...models import CPU, FOLDER
from ...models.loader import Network
from ...models.strip import HEAD_WEIGHTS, MIRROR
from ...pipeline import Missing, Operator, Stamp
from ..geometry import Array
from ..geometry.head import TEMPLATE_FILE
from ..messages import UNLIT, Face, Frame
from .lamp import Lamp
from .landmarks import MESH_FILE
from .place import Place
from .region import CheckedRegion
from .strip import cut_strip, square_of_strip
from .track import Carrier
from .tracker import FacesInTurn, FaceTracker
from .verification import MAX_TURN_RAD, SURE_ABOVE, Verdict, Verifier

Signature = Annotated[list[FiniteFloat], Field(min_length=len(MIRROR), max_length=len(MIRROR))]


class FaceMesh(Operator):
    """Finds one face, anywhere in the picture and any way up, and follows it, with MediaPipe's models and ours.

    With a profile, it takes the calibrated face and no stranger's, and flips a picture that has been mirrored since.
    """

    models: Path | None = None
    """A folder with `face_detector.onnx` and `face_mesh.onnx`, in place of the built-in ones."""
    provider: str = CPU
    """onnxruntime's execution provider."""
    head: Literal["network", "mesh"] = "network"
    """What gives the head's pose. With `mesh`, the mesh runs on every frame, for twice the CPU time."""
    mesh_every: PositiveInt = 30
    """The mesh runs on at least one of this many frames. Between, it moves with the head, while little changes."""
    region: CheckedRegion | None = None
    """`[left, top, right, bottom]`, in fractions of the picture. Only a face that is there is taken up."""
    verify_period_s: NonNegativeFloat = 0.3
    """How often the face is compared with `signature`. With 0, every face is given its own signature."""
    signature: Signature | None = None
    """The calibrated face, which the profile gives. Set it to null to track anyone with that profile."""

    place: Place | None = None
    """Where the calibrated face was, which the profile gives: its middle's x and y and its crop's side, over the
    picture's width, and its roll in degrees. The search starts there, and at that quarter turn."""
    in_turn: bool = False
    """Gives each frame to the next face in view, unless `region` is set. Calibration does that to find the person."""

    built_in_weights: ClassVar[Sequence[Mapping[str, Any]]] = [{"head": "network"}, {"head": "mesh"}]
    while_calibrating: ClassVar[Mapping[str, Any]] = {
        "mesh_every": 1,
        "verify_period_s": 0,
        "signature": None,
        "place": None,
    }

    def open(self) -> None:
        kind = FacesInTurn if self.in_turn and not self.region else FaceTracker
        carrier = Carrier(Network(HEAD_WEIGHTS, self.provider), self.mesh_every) if self.head == "network" else None
        self._tracker = kind(self.models or FOLDER, self.provider, carrier)
        self._verifier = Verifier(self.signature, self.provider)
        self.reset()

    def reset(self) -> None:
        self._mirrored, self._lamp = False, Lamp()
        self._start_tracking()

    def _start_tracking(self) -> None:
        region = self.region.mirrored() if self.region and self._mirrored else self.region
        self._tracker.reset(region, self.place and self.place.square)
        self._forget_face()

    def _forget_face(self) -> None:
        self._verifier.reset()
        self._verdict = Verdict.SAME
        self._verified_t = -math.inf

    def weights(self) -> list[Path]:
        return [(self.models or FOLDER) / MESH_FILE, TEMPLATE_FILE] + [HEAD_WEIGHTS] * (self.head == "network")

    def settings_from(self, answers: Sequence[Face]) -> dict[str, Any]:
        signatures = [face.signature for face in answers if face.signature is not None]
        signed = {"signature": np.mean(signatures, axis=0).round(4).tolist()} if signatures else {}
        return signed | {"place": list(Place.of(answers))}

    def process(self, frame: Frame, stamp: Stamp) -> Face | Missing:
        if self._lamp.is_off(frame.image):
            return UNLIT
        self._tracker.live = stamp.live
        face = self._find(frame, stamp.t)
        if self._verdict is Verdict.MIRRORED:
            self._mirrored = not self._mirrored
            self._start_tracking()
            face = self._find(frame, stamp.t)
        return face if self._verdict is Verdict.SAME else Missing("other_person")

    def _find(self, frame: Frame, t: float) -> Face | Missing:
        def sign(landmarks_px: Array) -> Array:
            return self._verifier.sign(cut_strip(frame, square_of_strip(landmarks_px))[0])

        frame, before = frame.mirrored() if self._mirrored else frame, self._tracker.track
        likeness = (lambda landmarks_px: self._verifier.likeness(sign(landmarks_px))) if self.signature else None
        self._tracker.landmarks_px(frame, t, likeness)
        if (track := self._tracker.track) is not before:
            self._forget_face()
        if track is None:
            return Missing("no_face")
        landmarks_px, head, signature = track.landmarks_px, track.head(frame.lens), None
        turned = bool(head.view_from_head[2, 2] < math.cos(MAX_TURN_RAD))
        if self._is_due(t, excused=turned and track.likeness >= SURE_ABOVE):
            signature = sign(landmarks_px)
            (self._verdict, track.likeness), self._verified_t = self._verifier.judge(signature, turned=turned), t
        return Face(head, landmarks_px, mirrored=self._mirrored, signature=signature, number=track.number)

    def _is_due(self, t: float, *, excused: bool) -> bool:
        """Tells whether to sign the face now. One that was recognised is excused while it is turned away."""
        if not (self.signature and self.verify_period_s):
            return not self.verify_period_s
        if excused and math.isfinite(self._verified_t):
            return False
        return abs(t - self._verified_t) >= self.verify_period_s or self._verdict is Verdict.STRANGER
