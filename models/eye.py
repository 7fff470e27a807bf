"""What the eye network takes and gives. Training and tracking both read it from here."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import FOLDER

WEIGHTS, STEEP_WEIGHTS = FOLDER / "eye.onnx", FOLDER / "eye_steep.onnx"
STEADY_WEIGHTS = FOLDER / "eye_steady.onnx"  # it also takes the x and y of where the head faces, in each crop's axes

# The input is BGR, shows a left eye (mirror a right one), is centred between the eye's corners,
# and is level with the line through both eyes.
CROP_SIZE_PX = 64, 48
CROP_MIDDLE_PX = (np.array(CROP_SIZE_PX) - 1) / 2
CROP_WIDTH_MM = 42.0
CROP_MM_PER_PX = CROP_WIDTH_MM / CROP_SIZE_PX[0]

OUTPUTS = "scores", "points_px", "spreads_px"  # the last holds the expected error of each point, called sigma here
BACKGROUND, SCLERA, IRIS = range(3)
# The centres of the limbus and the eyeball, the eye's corners, and the middle of each lid's edge.
POINTS = "limbus", "eyeball", "inner", "outer", "upper", "lower"
LIMBUS, EYEBALL, INNER, OUTER, UPPER, LOWER = range(len(POINTS))

# A patch to train on is laid out like a crop, but shows more, so that training can shift and turn it.
PATCH_SIZE_PX, PATCH_WIDTH_MM = (176, 132), 64


def centred_crop(patch_size_px: tuple[int, int]) -> NDArray[Any]:
    """Returns the affine map from a patch of any size to the crop at its middle."""
    zoom = PATCH_WIDTH_MM / patch_size_px[0] / CROP_MM_PER_PX
    return np.asarray(
        np.c_[zoom * np.eye(2), (np.subtract(CROP_SIZE_PX, 1) - zoom * np.subtract(patch_size_px, 1)) / 2]
    )
