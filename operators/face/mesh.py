from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from pydantic import PositiveInt

from ...models import CPU, FOLDER
from ...pipeline import Missing, Operator
from ..geometry.head import TEMPLATE_FILE, locate_head
from ..messages import Face, Frame
from .tracker import MESH_FILE, FaceTracker


class FaceMesh(Operator):
    """Finds one face and follows it, with MediaPipe's models on onnxruntime."""

    models: Path | None = None
    """A folder with `face_detector.onnx` and `face_mesh.onnx`, in place of the built-in ones."""
    provider: str = CPU
    """onnxruntime's execution provider."""
    mesh_every: PositiveInt = 6
    """The mesh runs on at least one of this many frames. Between, optical flow carries it while little changes."""

    while_calibrating: ClassVar[Mapping[str, Any]] = {"mesh_every": 1}

    def open(self) -> None:
        self._tracker = FaceTracker(self.models or FOLDER, self.provider, self.mesh_every)

    def reset(self) -> None:
        self._tracker.reset()

    def weights(self) -> list[Path]:
        return [(self.models or FOLDER) / MESH_FILE, TEMPLATE_FILE]

    def process(self, frame: Frame) -> Face | Missing:
        landmarks_px = self._tracker.landmarks_px(frame.image)
        if landmarks_px is None:
            return Missing("no_face")
        return Face(locate_head(landmarks_px, frame.lens), landmarks_px)
