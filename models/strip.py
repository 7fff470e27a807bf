"""The strip, a coarse view of both eyes, the brows and the nose. Training and tracking both read its layout here."""

import math

import numpy as np

from . import FOLDER

HEAD_WEIGHTS, SIGNATURE_WEIGHTS = FOLDER / "head.onnx", FOLDER / "signature.onnx"

# Like an eye's crop, the strip is BGR and level with the line through both eyes. It is never mirrored.
STRIP_SIZE_PX, STRIP_MM_PER_PX = (64, 48), 1.75
STRIP_EYES_PX = np.array([31.5, 16])  # the point between the eyes
# A pose has the point between the eyes, the step from the right eye to the left, the x and y of the direction in which
# the head faces, how far apart each eye's lids are, and how far apart the eyes are in space. Lengths are in pixels.
MIDDLE, EYE_LINE, FACING, OPENINGS = (slice(start, start + 2) for start in range(0, 8, 2))
APART = 8
MAX_FACING = 0.9  # the sine of the head's turn, past which the eye line says too little of its own depth
EVEN, ODD = 48, 32  # the numbers of a signature that a mirror keeps, and those whose sign it changes
MIRROR = np.r_[np.ones(EVEN), -np.ones(ODD)]

# A portrait to train on is laid out like a strip, but is finer and shows more, so that training can shift and turn it.
PORTRAIT_SIZE_PX, PORTRAIT_PX_PER_MM = (320, 256), 2.5
PORTRAIT_EYES_PX = np.array([159.5, 92])


def head_axes(eye_line: complex, facing: complex) -> tuple[list[float], list[float]]:
    """Returns the eye line with its depth, and the head's z axis, which is at right angles to it and points back."""
    facing /= max(1, abs(facing) / MAX_FACING)
    x, y, z = -facing.real, -facing.imag, math.sqrt(1 - abs(facing) ** 2)
    return [eye_line.real, eye_line.imag, -(eye_line.real * x + eye_line.imag * y) / z], [x, y, z]
