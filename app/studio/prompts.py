"""What passes between a lesson and the page that shows it."""

from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import BaseModel, ConfigDict

from ...pipeline.packet import Packet
from .patterns import Point

Choice = Literal["keep", "redo", "discard"]


@dataclass(frozen=True)
class Miss:
    target: Point
    gaze: Point | None  # on average, for a dot that was only checked
    error_mm: float
    error_deg: float | None = None
    worst: bool = False  # it would be redone


@dataclass(frozen=True)
class Result:
    mean_mm: float
    mean_deg: float
    poor: bool
    size_mm: tuple[float, float]
    checked: list[Miss]
    fitted: list[Miss]  # each as scored by a fit that left it out
    default: Choice  # what happens if the person does nothing


@dataclass
class Prompt:
    """With no point, path or result, there is only the caption. The page replies once it has shown and said it all."""

    caption: str = ""
    speech: str = ""
    point: Point | None = None
    path: list[Point] | None = None  # evenly spaced in time
    path_s: float = 0
    result: Result | None = None
    done: float = 0  # the share of the dots that came before
    progress: float = 0  # of the look at this one


class Reply(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    area: tuple[float, float, float, float] = (0, 0, 1, 1)  # left, top, width and height, in fractions of the screen
    choice: Choice = "keep"

    def on_screen(self, point: Point) -> Point:
        left, top, width, height = self.area
        return left + point[0] * width, top + point[1] * height


class Audience(Protocol):
    async def ask(self, prompt: Prompt) -> Reply: ...

    async def next_packet(self) -> Packet: ...
