"""How an operator asks the run to calibrate, and what it gets back. `Session` makes the same requests."""

from collections import deque
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ..pipeline import InputError, Operator
from ..pipeline.codec import from_plain, to_plain
from .messages import Surface

LOOK_TIMEOUT_S, FIT_TIMEOUT_S, MAX_WAIT_S = 10.0, 120.0, 60.0
SLACK_S = 3  # for a request and its reply to travel
EDGE_MARGIN = 0.1
NO_FRAMES = "No frames came. Check the camera."
Point = tuple[float, float]
Seconds = Annotated[float, Field(ge=0, le=MAX_WAIT_S)]


class CalibrationError(InputError):
    """A look could not be measured, or a fit or a correction was refused. The calibration in use has not changed."""


class Request(BaseModel):
    """A request is one step of a calibration. All but `fit` and `clear` are about a look at `x`, `y`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True)

    do: Literal["collect", "fit", "validate", "drift", "clear"]
    x: float | None = None
    y: float | None = None
    surface: str | Surface = "main"  # a name, if the run knows its size
    timeout_s: Seconds = LOOK_TIMEOUT_S
    window_s: tuple[Seconds, Seconds] | None = None  # a delay and a duration, in place of waiting for the eyes to rest

    @model_validator(mode="after")
    def _has_a_point(self) -> Self:
        if self.do not in ("fit", "clear") and not all(
            value is not None and abs(value - 0.5) <= 0.5 + EDGE_MARGIN for value in (self.x, self.y)
        ):
            raise ValueError("give x and y as fractions from the surface's top left corner, from 0 to 1")
        return self

    @classmethod
    def of(cls, fields: object) -> "Request":
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = ": ".join([*map(str, problem["loc"][:1]), problem["msg"].removeprefix("Value error, ")])
            raise InputError(f"That request cannot be made: {cause:.200}.") from error

    @property
    def patience_s(self) -> float:
        """This is the longest that an answer can take."""
        return SLACK_S + (FIT_TIMEOUT_S if self.do == "fit" else self.timeout_s + sum(self.window_s or ()))


@dataclass(frozen=True)
class Residual:
    """A residual is how far the gaze fell from one target. What could not be measured is None."""

    target: Point
    gaze: Point | None = None  # the median, in fractions of the surface
    eyes: tuple[Point | None, Point | None] = (None, None)  # the same for the left eye and the right
    error_mm: float | None = None
    error_deg: float | None = None


@dataclass(frozen=True)
class Outcome:
    """An outcome holds the errors of a fit, of a validation, or of the look that corrected drift."""

    mean_mm: float
    mean_deg: float
    residuals: list[Residual]
    surface: Surface
    unseen: str = "points"  # as in `Accuracy`


class Requester(Operator):
    """A requester is an operator that can calibrate the run that it is part of, from any thread."""

    def __post_init__(self) -> None:
        self._numbers, self._unsent = count(), deque[tuple[int, Request]]()
        self._pending: dict[int, Future[Outcome | None]] = {}

    def request(self, request: Request) -> Future[Outcome | None]:
        """Sends it with the next frame, unless the future is cancelled first. A refusal is a `CalibrationError`."""
        number, future = next(self._numbers), Future[Outcome | None]()
        self._pending[number] = future
        future.add_done_callback(lambda _: self._pending.pop(number))
        self._unsent.append((number, request))
        return future

    async def ask(self, request: Request) -> Outcome | None:
        """Waits for the answer. Requests travel with frames, so a silent camera shows only as a long wait."""
        import asyncio  # slow to import, and only servers need it

        try:
            return await asyncio.wait_for(asyncio.wrap_future(self.request(request)), request.patience_s)
        except TimeoutError:
            raise CalibrationError(NO_FRAMES) from None

    async def reply_to(self, fields: object) -> dict[str, Any]:
        """Answers a client that spells out a request, with the fields of the outcome or with `error`."""
        try:
            return dict(to_plain(Outcome | None, await self.ask(Request.of(fields))) or {})
        except InputError as error:
            return {"error": str(error)}

    def outgoing(self) -> list[Any]:
        unsent = [self._unsent.popleft() for _ in range(len(self._unsent))]
        return [(number, request.model_dump()) for number, request in unsent if number in self._pending]

    def receive(self, message: Any) -> None:
        number, outcome, error = message
        if future := self._pending.get(number):
            settle(future, CalibrationError(error) if error else from_plain(Outcome | None, outcome))


def settle(future: Future[Any], result: Any) -> None:
    """Gives the future its result or its exception, unless it has one or has been cancelled."""
    with suppress(InvalidStateError):
        if isinstance(result, Exception):
            future.set_exception(result)
        else:
            future.set_result(result)
