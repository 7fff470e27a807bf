"""What a page may ask of the studio. Each is one JSON message on its socket."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from ...calibration.patterns import PATTERNS
from ...calibration.presenter import Reply
from ...operators.face.region import Fraction
from ...operators.messages import Surface
from .views import Part


class Show(BaseModel):
    """The next view. A page asks again only once it has drawn the last, so a stalled one costs nothing."""

    do: Literal["show"]
    parts: list[Part] = []
    screen: Surface | None = None  # that the page is on, if its size is known


class ChooseGraph(BaseModel):
    do: Literal["choose"]
    graph: str


class Pick(BaseModel):
    do: Literal["pick"]
    camera: str
    source: str | None  # None puts it out of use


class ChooseFace(BaseModel):
    do: Literal["choose_face"]
    camera: str
    point: tuple[Fraction, Fraction] | None  # in its picture. None takes any face.


class OnProfile(BaseModel):
    do: Literal["use_profile", "delete_profile", "restore_profile"]
    name: str


class RenameProfile(BaseModel):
    do: Literal["rename_profile"]
    name: str
    new_name: str


class Preview(BaseModel):
    do: Literal["preview"]
    wanted: bool


class Record(BaseModel):
    do: Literal["record"]
    surface: Surface | None  # None stops
    guessed: bool = False  # its size in millimetres


class Calibrate(BaseModel):
    do: Literal["calibrate"]
    name: str
    replace: bool = False
    pattern: Literal[*PATTERNS]  # type: ignore[valid-type]
    surface: Surface
    guessed: bool = False


class Drift(BaseModel):
    do: Literal["drift"]
    screen: Surface | None = None


class Answer(Reply):
    do: Literal["reply"]
    number: int


class Simple(BaseModel):
    do: Literal["add_phone", "cancel"]


Request = (
    Show
    | ChooseGraph
    | ChooseFace
    | Pick
    | OnProfile
    | RenameProfile
    | Preview
    | Record
    | Calibrate
    | Drift
    | Answer
    | Simple
)
REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="do")])
