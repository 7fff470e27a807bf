"""What the eye network takes and gives. Training and tracking both read it from here."""

from . import FOLDER

WEIGHTS = FOLDER / "eye.onnx"

# The input is BGR, shows a left eye (mirror a right one), is centred between the eye's corners,
# and is level with the line through both eyes.
CROP_SIZE_PX = 64, 48
CROP_WIDTH_MM = 42.0

BACKGROUND, SCLERA, IRIS = range(3)
# The centres of the limbus and the eyeball, the eye's corners, and the middle of each lid's edge.
POINTS = "limbus", "eyeball", "inner", "outer", "upper", "lower"
LIMBUS, EYEBALL, INNER, OUTER, UPPER, LOWER = range(len(POINTS))
