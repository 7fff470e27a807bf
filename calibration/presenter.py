"""What passes between a guided calibration and whatever shows its targets, such as the studio's page."""

from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import BaseModel, ConfigDict

from ..operators.requests import Residual
from ..pipeline.packet import Packet
from .accuracy import Grade
from .patterns import Point

Choice = Literal["keep", "redo", "discard"]


@dataclass(frozen=True)
class Result:
    """A result is what a person sees before they keep, redo or discard a calibration."""

    mean_mm: float
    mean_deg: float
    grade: Grade
    advice: list[str]  # only on causes that were measured
    size_mm: tuple[float, float]
    checked: list[Residual]
    fitted: list[Residual]  # each as scored by a fit that left it out
    worst: list[Point]  # the targets that would be redone
    default: Choice  # what happens if the person does nothing


@dataclass
class Prompt:
    """A prompt is one thing to show: a point, a path, a result, or else only the caption."""

    caption: str = ""
    speech: str = ""
    point: Point | None = None
    path: list[Point] | None = None  # evenly spaced in time
    path_s: float = 0
    result: Result | None = None
    done: float = 0  # the share of the dots that came before
    progress: float = 0  # of the look at this one


class Reply(BaseModel):
    """A reply says where the prompt was drawn and, for a result, what the person chose."""

    model_config = ConfigDict(allow_inf_nan=False)

    area: tuple[float, float, float, float] = (0, 0, 1, 1)  # left, top, width and height, in fractions of the screen
    choice: Choice = "keep"

    def on_screen(self, point: Point) -> Point:
        left, top, width, height = self.area
        return left + point[0] * width, top + point[1] * height


class Presenter(Protocol):
    """A presenter stands between a calibration and the person."""

    async def ask(self, prompt: Prompt) -> Reply:
        """Returns once the prompt has been shown and spoken."""

    async def next_packet(self) -> Packet:
        """Waits for the running graph's next frame."""
