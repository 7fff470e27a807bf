"""The strip, a coarse view of both eyes, the brows and the nose. Training and tracking both read its layout here."""

import numpy as np

from . import FOLDER

SIGNATURE_WEIGHTS = FOLDER / "signature.onnx"

# Like an eye's crop, the strip is BGR and level with the line through both eyes. It is never mirrored.
STRIP_SIZE_PX, STRIP_MM_PER_PX = (64, 48), 1.75
STRIP_EYES_PX = np.array([31.5, 16])  # the point between the eyes
EVEN, ODD = 48, 32  # the numbers of a signature that a mirror keeps, and those whose sign it changes
MIRROR = np.r_[np.ones(EVEN), -np.ones(ODD)]

# A portrait to train on is laid out like a strip, but is finer and shows more, so that training can shift and turn it.
PORTRAIT_SIZE_PX, PORTRAIT_PX_PER_MM = (320, 256), 2.5
PORTRAIT_EYES_PX = np.array([159.5, 92])
