"""What every source of frames shares."""

from typing import Self

from pydantic import BaseModel, ConfigDict, FiniteFloat, PositiveFloat, model_validator

from ...pipeline import Capture, Missing, Source
from ..geometry import Array
from ..geometry.camera import Lens
from ..messages import Frame

UNREADABLE, NO_CAMERA = Missing("unreadable"), Missing("no_camera")
RETRY_S = 0.5


class Intrinsics(BaseModel):
    """A lens, as OpenCV describes one."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    fx: PositiveFloat
    fy: PositiveFloat
    cx: FiniteFloat
    cy: FiniteFloat
    distortion: tuple[FiniteFloat, ...] = ()

    @model_validator(mode="after")
    def _whole_model(self) -> Self:
        if len(self.distortion) not in (0, 4, 5, 8):
            raise ValueError("distortion has 4, 5 or 8 numbers, in OpenCV's order")
        return self


class FrameSource(Source[Frame]):
    intrinsics: Intrinsics | None = None
    """`{fx, fy, cx, cy}` in pixels, and optionally `distortion`. Without them, calibration finds the focal length."""

    def capture(self, image: Array | None, time_s: float, unix_time: float | None = None) -> Capture[Frame]:
        if image is None:
            return Capture(UNREADABLE, time_s, unix_time)
        size_px = image.shape[1], image.shape[0]
        lens = Lens(size_px, **dict(self.intrinsics)) if self.intrinsics else Lens.guess(size_px)
        return Capture(Frame(image, lens), time_s, unix_time)
