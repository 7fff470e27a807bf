"""The settings that the studio and the pointer remember between runs."""

import json
import logging
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from ..pipeline.codec import MALFORMED
from ..pipeline.files import aside_of
from ..pipeline.versions import check_version

T = TypeVar("T", bound=BaseModel)
log = logging.getLogger("gazepipe")


def read_settings(path: Path, kind: type[T], version: int, program: str) -> T:
    """Sets a damaged file aside and starts afresh, since the program's user may have no hands to mend it."""
    try:
        document = json.loads(path.read_bytes())
        check_version(path, document.get("version"), version)
        return kind.model_validate(document)
    except FileNotFoundError:
        return kind()
    except (AttributeError, *MALFORMED):
        path.rename(aside := aside_of(path))
        log.warning("The %s's settings were damaged, so it starts afresh. They are kept as %s.", program, aside)
        return kind()
