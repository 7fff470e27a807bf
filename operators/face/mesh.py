import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeFloat, PositiveInt

from ...models import CPU, FOLDER
from ...models.strip import MIRROR
from ...pipeline import Missing, Operator, Stamp
from ..geometry.head import TEMPLATE_FILE, eye_middles_px, locate_head
from ..messages import Face, Frame
from .eye_crop import cut_strip
from .region import CheckedRegion
from .tracker import MESH_FILE, FaceTracker
from .verification import Verdict, Verifier

Signature = Annotated[list[FiniteFloat], Field(min_length=len(MIRROR), max_length=len(MIRROR))]


class FaceMesh(Operator):
    """Finds one face and follows it, with MediaPipe's models on onnxruntime.

    With a profile, it flips a picture that has been mirrored since calibration, and gives no face for a stranger.
    """

    models: Path | None = None
    """A folder with `face_detector.onnx` and `face_mesh.onnx`, in place of the built-in ones."""
    provider: str = CPU
    """onnxruntime's execution provider."""
    mesh_every: PositiveInt = 6
    """The mesh runs on at least one of this many frames. Between, optical flow carries it while little changes."""
    region: CheckedRegion | None = None
    """`[left, top, right, bottom]`, in fractions of the picture. Only a face that is there is taken up."""
    verify_period_s: NonNegativeFloat = 0.3
    """How often the face is compared with `signature`. With 0, every face is given its own signature."""
    signature: Signature | None = None
    """The calibrated face, which the profile gives. Set it to null to track anyone with that profile."""

    while_calibrating: ClassVar[Mapping[str, Any]] = {"mesh_every": 1, "verify_period_s": 0, "signature": None}

    def open(self) -> None:
        self._tracker = FaceTracker(self.models or FOLDER, self.provider, self.mesh_every)
        self._verifier = Verifier(self.signature, self.provider)
        self.reset()

    def reset(self) -> None:
        self._mirrored = False
        self._tracker.reset(self.region)
        self._forget_face()

    def _forget_face(self) -> None:
        self._verifier.reset()
        self._verdict = Verdict.SAME
        self._verified_t = -math.inf

    def weights(self) -> list[Path]:
        return [(self.models or FOLDER) / MESH_FILE, TEMPLATE_FILE]

    def settings_from(self, answers: Sequence[Face]) -> dict[str, Any]:
        signatures = [face.signature for face in answers if face.signature is not None]
        return {"signature": np.mean(signatures, axis=0).round(4).tolist()} if signatures else {}

    def process(self, frame: Frame, stamp: Stamp) -> Face | Missing:
        face = self._find(frame, stamp.t)
        if self._verdict is Verdict.MIRRORED:
            self._mirrored = not self._mirrored
            self._tracker.reset(self.region and (self.region.mirrored() if self._mirrored else self.region))
            self._forget_face()
            face = self._find(frame, stamp.t)
        return face if self._verdict is Verdict.SAME else Missing("other_person")

    def _find(self, frame: Frame, t: float) -> Face | Missing:
        frame = frame.mirrored() if self._mirrored else frame
        if (landmarks_px := self._tracker.landmarks_px(frame.image)) is None:
            self._forget_face()
            return Missing("no_face")
        head, signature = locate_head(landmarks_px, frame.lens), None
        due = abs(t - self._verified_t) >= self.verify_period_s or self._verdict is Verdict.STRANGER
        if due and (self.signature or not self.verify_period_s):
            signature = self._verifier.sign(cut_strip(frame.image, head, eye_middles_px(landmarks_px)))
            self._verdict, self._verified_t = self._verifier.judge(signature), t
        return Face(head, landmarks_px, mirrored=self._mirrored, signature=signature)
