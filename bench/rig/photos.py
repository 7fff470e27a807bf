"""Real faces as skin for a simulated head, so that a rendered eyeball of known gaze sits among real lids and brows.

The photos come with no landmarks, so all that is said of them here is model-labelled, by the face mesh.
"""

import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator

from gazepipe.models import CPU, FOLDER
from gazepipe.operators.face.tracker import FaceTracker
from gazepipe.operators.geometry.camera import Lens
from gazepipe.operators.geometry.head import Head, locate_head
from gazepipe.operators.messages import Frame

from .arrays import Array
from .light import Light
from .person import Person, Skin
from .pose import Pose, Posture
from .sensor import develop, exposure_for, quantise
from .textures import LUMINANCE
from .view import View
from .workers import equipment

BORDER_PX = 64  # the detector wants room around a face
UPPER_LIDS, LOWER_LIDS = [384, 385, 386, 387, 388, 157, 158, 159, 160, 161], [381, 380, 374, 373, 154, 153, 145, 144]
CHEEKS = [50, 101, 118, 280, 330, 347, 197]
MAX_TURN_DEG, MIN_OPENING_MM, MIN_LUMINANCE = 17, 6, 0.035
LID_CLEARANCE_MM = 0.45  # the mesh errs by about this much, and the photo's own iris must not end up on a lid
MEAN_TINT = np.array([1.35, 0.88, 0.7])
LINEAR_LEVELS = np.linspace(0, 1, 256, dtype="f4") ** 2.2
REFERENCE_SEED = 1000


def is_held_out(path: Path) -> bool:
    """Whether a photo is in the tenth that is never trained on."""
    return zlib.crc32(path.name.encode()) % 10 == 0


def bordered(path: Path) -> Array:
    return np.pad(np.asarray(cv2.imread(path)), np.array([[BORDER_PX], [BORDER_PX], [0]]), "edge")


@dataclass(frozen=True)
class Photo:
    image: Array  # BGR
    landmarks_px: Array
    head: Head

    @classmethod
    def read(cls, path: Path) -> "Photo | None":
        image = bordered(path)
        if (landmarks_px := _landmarks_px(image)) is None:
            return None
        return cls(image, landmarks_px, locate_head(landmarks_px, Lens.guess(image.shape[1::-1])))

    def skin(self, assets_folder: Path) -> Skin | None:
        """The photo, laid over the head's vertices. None if it is turned away, dark or has narrowed eyes."""
        linear = cv2.LUT(self.image, LINEAR_LEVELS)[..., ::-1]
        points_px, px_per_mm = self.landmarks_px[:, :2].copy(), self.head.px_per_mm
        columns, rows = points_px[CHEEKS].astype(int).clip(0, len(linear) - 1).T
        colour = np.median(linear[rows, columns], axis=0) + 1e-4
        luminance, down = float(colour @ LUMINANCE), self.head.view_from_head[:2, 1]
        opening_mm = (points_px[LOWER_LIDS].mean(0) - points_px[UPPER_LIDS].mean(0)) @ down / px_per_mm
        turned = self.head.view_from_head[2, 2] < np.cos(np.radians(MAX_TURN_DEG))
        if turned or opening_mm < MIN_OPENING_MM or luminance < MIN_LUMINANCE:
            return None
        points_px[UPPER_LIDS] -= down * LID_CLEARANCE_MM * px_per_mm
        points_px[LOWER_LIDS] += down * LID_CLEARANCE_MM * px_per_mm
        # A photo's exposure and white balance are unknown, so its colour is believed only in part.
        albedo = 0.24 * (luminance / 0.3) ** 0.7 * np.sqrt(colour / luminance * MEAN_TINT)
        uvs = (_vertices_from_landmarks(assets_folder) @ points_px + 0.5) / self.head.lens.size_px
        # The renderer adds shading of its own, so the photo's is softened.
        shades = (linear / colour) ** 0.8
        return Skin((shades * albedo).clip(0, 0.9), albedo, (uvs * [1, -1] + [0, 1]).clip(0.01, 0.99))


@cache
def _tracker() -> FaceTracker:
    return FaceTracker(FOLDER, CPU)


def _landmarks_px(image: Array) -> Array | None:
    _tracker().reset()
    return _tracker().landmarks_px(Frame(image, Lens.guess(image.shape[1::-1])))


@cache
def _vertices_from_landmarks(assets_folder: Path) -> Array:
    """The weights of a thin-plate spline from the mesh's landmarks to the vertices, found on one rendered face."""
    renderer, assets, rooms = equipment(assets_folder)
    person, light = Person(assets, REFERENCE_SEED), Light(rooms[0], 0, screen=6)
    view = View.aimed([0, 20, 800], [0, 20, 0], 1500, (640, 640))
    pose = Pose(person, Posture(), view.position_mm)
    renderer.stage(pose, light)
    picture = renderer.draw(view)[0]
    image = quantise(develop(picture[..., :3] * exposure_for(person.skin_colour) + 0.3 * (1 - picture[..., 3:])))
    landmarks_px = _landmarks_px(np.ascontiguousarray(image[..., ::-1]))
    assert landmarks_px is not None
    spline = RBFInterpolator(landmarks_px[:, :2], np.eye(len(landmarks_px)), smoothing=3)
    return np.asarray(spline(view.project(pose.vertices_mm[assets.drawn_vertices])), "f4")
