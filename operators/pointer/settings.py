"""What the person can change in the menu, and the file that remembers it."""

import json
import logging
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from ...formats.settings import read_settings
from ...pipeline import InputError
from ...pipeline.files import replacing

VERSION = 1
DwellS = Annotated[float, Field(ge=0.2, le=4)]
log = logging.getLogger("gazepipe")


class Settings(BaseModel, frozen=True):
    dwell_s: DwellS = 0.9
    zoom: bool = True
    every_dwell: bool = False
    blink: bool = False
    on_left: bool = False  # where the tabs are


def recall(path: Path | None) -> Settings:
    return read_settings(path, Settings, VERSION, "pointer") if path else Settings()


def remember(path: Path | None, changes: dict[str, object]) -> None:
    """Stores only these changes, so that what was set for one run stays out of the file."""
    if path is None:
        return
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        document = {"version": VERSION} | recall(path).model_dump() | changes
        with replacing(path) as draft:
            draft.write_text(json.dumps(document, indent=2), encoding="utf-8")
    except (InputError, OSError) as error:  # the person needs the pointer all the same
        log.warning("The pointer's settings are in use, but were not saved. %s", error)
