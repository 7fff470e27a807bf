"""The base classes of operators, and the values that the engine exchanges with them."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import get_annotations, isfunction
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Missing:
    """An operator answers this when it has nothing. The engine carries the reason to the end of the graph."""

    reason: str


@dataclass(frozen=True, slots=True)
class Stamp:
    """A stamp says which frame this is. The engine fills in any argument of `process` that has this type."""

    frame: int
    t: float  # seconds from the first frame; never goes back
    unix_time: float | None = None
    live: bool = False  # the run keeps pace with the clock, so an operator that waits costs frames


@dataclass(frozen=True, slots=True)
class Capture(Generic[T]):
    """A capture is one item from a source, with its time."""

    value: T | Missing
    time_s: float  # on a clock that all the sources of a graph share
    unix_time: float | None = None
    dropped: int = 0  # frames that a live source passed over just before this one


@dataclass(frozen=True, slots=True)
class StateUpdate:
    """An update holds new states for learning nodes, by name. Each takes its own before it answers that frame."""

    states: dict[str, Any]


@dataclass_transform(kw_only_default=True)
class Operator:
    """An operator is a step of a graph. Its fields are its parameters, and the arguments of `process` are its inputs.

    `process` is skipped for a frame when one of its inputs is missing, unless that input's type
    admits `None` or `Missing`. An operator learns if it overrides `fit`, and then annotates `state`
    with the type of what it learns.
    """

    state: Any = None  # what `fit` learned, which a profile stores
    resuming = False  # true when this operator replaces one whose process died in a live run
    is_sink: ClassVar[bool] = False  # true for an output that also gives a value, such as what its clients send
    while_calibrating: ClassVar[Mapping[str, Any]] = {}  # parameters that then replace those which save time
    smooths: ClassVar[bool] = False  # true for a filter over time, whose change to a value is no correction of it
    retired: ClassVar[tuple[str, ...]] = ()  # parameters that stored graphs may name, and that are no longer needed
    built_in_weights: ClassVar[Sequence[Mapping[str, Any]]] = ()  # the parameters that choose each set which it ships

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in get_annotations(cls).keys() - vars(cls).keys():
            if isfunction(getattr(cls, name, None)):  # an inherited method, such as `shift`, is no default
                setattr(cls, name, field())
        dataclass(kw_only=True, eq=False)(cls)

    def open(self) -> None:
        """Takes what is costly or can fail, such as models and sockets, before the first frame."""

    def reset(self) -> None:
        """Forgets earlier frames. Runs after `open`, and before each further pass over a recording."""

    def process(self, *inputs: Any, **named_inputs: Any) -> Any:
        """Answers one frame. An override's annotations are the types of its ports."""
        raise NotImplementedError

    def end_of_stream(self, **last: Any) -> Any:
        """Gives what it still holds after the last frame, or None. `last` has what its inputs gave here."""

    def outgoing(self) -> list[Any]:
        """Returns messages for whoever runs the graph, as plain data. Runs once a frame, even if `process` does not."""
        raise NotImplementedError

    def receive(self, message: Any) -> None:
        """Takes a message from whoever runs the graph. Runs between frames."""
        raise NotImplementedError

    def close(self) -> None:
        """Flushes and lets go, however the run ends."""

    def fit(self, inputs: Sequence[Any], targets: Sequence[Any]) -> None:
        """Sets `state`. Each input is the one argument of `process`, or a dict of them if there are several."""
        raise NotImplementedError

    def settings_from(self, answers: Sequence[Any]) -> Mapping[str, Any]:
        """Returns parameters for the profile, from some of this operator's own answers during calibration.

        It serves an operator that takes pictures, which are too large to keep for `fit`.
        """
        raise NotImplementedError

    def shift(self, surface_name: str, by: tuple[float, float]) -> None:
        """Changes `state` so that later answers on that surface move by these fractions of it, to correct drift."""
        raise NotImplementedError

    def weights(self) -> list[Path]:
        """Returns the files that its answers depend on. A profile is used only with those that made it.

        A parameter that names a file such as `model.onnx` or `model.pt` counts without this.
        """
        return []


def overrides(kind: type[Operator], method: str) -> bool:
    """Returns whether the class has a method of its own in place of the one that `Operator` declares."""
    return callable(own := getattr(kind, method)) and own is not getattr(Operator, method)


class Source(Operator, Generic[T]):
    """A source is where frames enter a graph."""

    live = False  # a live source does not wait, so its frames may be dropped
    read_ahead = True  # whether `read` may run on another thread
    remote = False  # whether its frames come by way of another process, and so later than they were captured
    stopping = False  # set when the run ends, for a `read` that may wait long between frames

    def read(self) -> Iterator[Capture[T]]:
        raise NotImplementedError

    def length(self) -> int | None:
        """Returns how many frames there are, if that is known. Only progress bars use it."""
        return None


class Feed(Operator, Generic[T]):
    """A feed is a side input, such as clicks or markers. Each frame gets the events that came up to its time."""

    def reset(self) -> None:
        self._waiting: deque[tuple[float, T]] = deque()

    def post(self, event: T, t: float = 0) -> None:
        """Holds an event until the first frame at or after `t`. Any thread may call this, in order of time."""
        self._waiting.append((t, event))

    def process(self, stamp: Stamp) -> list[T]:
        due = []
        while self._waiting and self._waiting[0][0] <= stamp.t:
            due.append(self._waiting.popleft()[1])
        return due
