"""What the iris network takes and gives. Training and tracking both read it from here."""

import numpy as np

from . import FOLDER

IRIS_WEIGHTS = FOLDER / "iris.onnx"

# A close-up is the part of an eye's crop around the limbus, in grey and at a finer scale. It shows little of the lids,
# so the network reads the iris's shape and not its place in the eye.
CLOSE_UP_SIZE_PX, CLOSE_UP_MM_PER_PX = (64, 64), 0.25
CLOSE_UP_MIDDLE_PX = (np.array(CLOSE_UP_SIZE_PX) - 1) / 2

# The limbus's outline is an ellipse, given as its centre and two conjugate semi-diameters, which any affine map keeps.
# The sigmas are of the centre's x and y, the mean radius, and the flattening along the axes and along the diagonals.
IRIS_OUTPUTS = "scores", "outlines_px", "sigmas_px"

# A picture to train on is finer than a close-up and shows more, so that training can shift and turn it.
SOURCE_SIZE_PX, SOURCE_PX_PER_MM = (120, 120), 6
