"""The studio's settings, which it remembers between runs so that a restart needs no hands."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from ...calibration.profiles import config_folder
from ...formats.settings import read_settings
from ...pipeline.files import locked, replacing

VERSION = 1
DiagonalMm = Annotated[float, Field(ge=50, le=10_000)]


class Setup(BaseModel):
    """A set-up is the graph and the cameras that a profile was made with."""

    graph: str = "webcam"
    cameras: dict[str, str] = {}  # the identity of each source's camera


class Preferences(BaseModel, extra="allow"):
    """The preferences are what `studio.json` holds. Several studios may share that file."""

    version: int = VERSION
    profile: str | None = None  # the last one used
    setups: dict[str, Setup] = {}  # by the stem of a profile's file
    diagonals_mm: dict[str, DiagonalMm] = {}  # by a screen's size in pixels, as in 1920x1080

    @classmethod
    def load(cls) -> "Preferences":
        return read_settings(_path(), cls, VERSION, "studio")

    @classmethod
    @contextmanager
    def editing(cls) -> Iterator["Preferences"]:
        """Gives what the file holds now, so that nobody else's change is undone, and then saves it."""
        _path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(_path()):
            yield (preferences := cls.load())
            with replacing(_path()) as draft:
                draft.write_text(preferences.model_dump_json(indent=2), encoding="utf-8")


def _path() -> Path:
    return config_folder() / "studio.json"
