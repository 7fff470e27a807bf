"""What the person can change in the menu, and the file that remembers it."""

import json
import logging
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from ...pipeline import InputError
from ...pipeline.codec import MALFORMED
from ...pipeline.files import aside_of, replacing
from ...pipeline.versions import check_version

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
    """Sets a damaged file aside, and starts afresh."""
    if path is None:
        return Settings()
    try:
        document = json.loads(path.read_bytes())
        check_version(path, document.get("version"), VERSION)
        return Settings.model_validate(document)
    except FileNotFoundError:
        return Settings()
    except (AttributeError, *MALFORMED):
        path.rename(aside := aside_of(path))
        log.warning("The pointer's settings were damaged, so it starts afresh. They are kept as %s.", aside)
        return Settings()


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
