from pathlib import Path

import cv2
import numpy as np

from ...pipeline import InputError, Missing, Operator
from ..geometry.head import TEMPLATE_FILE, locate_head
from ..messages import Face, Frame

MESH_POINTS = 468  # newer models add ten for the irises


class MediapipeFace(Operator):
    """Finds a face with the `mediapipe` package, which is an extra. That package sends usage metrics to Google."""

    task: Path
    """MediaPipe's `face_landmarker.task` file."""

    def open(self) -> None:
        try:
            import mediapipe
        except ImportError as error:
            raise InputError(
                f"mediapipe cannot be imported ({error}). Install gazepipe's `mediapipe` extra."
            ) from error
        if not self.task.is_file():
            raise InputError(f"There is no file {self.task}. Give the path of MediaPipe's face_landmarker.task.")
        vision, self._mediapipe = mediapipe.tasks.vision, mediapipe
        model = mediapipe.tasks.BaseOptions(model_asset_buffer=self.task.read_bytes())
        options = vision.FaceLandmarkerOptions(base_options=model, running_mode=vision.RunningMode.VIDEO)
        self._landmarker = vision.FaceLandmarker.create_from_options(options)
        self._time_ms = -1

    def close(self) -> None:
        self._landmarker.close()

    def weights(self) -> list[Path]:
        return [self.task, TEMPLATE_FILE]

    def process(self, frame: Frame) -> Face | Missing:
        # MediaPipe smooths by these times, which would make the head lag behind the eyes. Long steps turn that off.
        self._time_ms += 1_000_000
        picture = self._mediapipe.Image(self._mediapipe.ImageFormat.SRGB, cv2.cvtColor(frame.image, cv2.COLOR_BGR2RGB))
        faces = self._landmarker.detect_for_video(picture, self._time_ms).face_landmarks
        if not faces:
            return Missing("no_face")
        width_px, height_px = frame.lens.size_px
        points = np.array([(point.x, point.y, point.z) for point in faces[0][:MESH_POINTS]])
        landmarks_px = points * (width_px, height_px, width_px)
        return Face(locate_head(landmarks_px, frame.lens), landmarks_px)
