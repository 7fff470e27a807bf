"""Shows where a user's own code raised, without the engine's frames around it."""

import logging
import traceback

from .errors import without_secrets

CALLERS = "gazepipe.pipeline.", "gazepipe.calibration.", "contextlib", "importlib", "pkgutil"
log = logging.getLogger("gazepipe")
_shown: set[tuple[object, ...]] = set()


def show_traceback(error: Exception) -> None:
    """Logs it only the first time that this type of error comes from this line, in however many runs."""
    first = error.__traceback__
    while first and first.tb_frame.f_globals.get("__name__", "").startswith(CALLERS):
        first = first.tb_next
    place = type(error), *((frame.f_code, line) for frame, line in traceback.walk_tb(first))
    if first and place not in _shown:
        _shown.add(place)
        log.warning(without_secrets("".join(traceback.format_exception(type(error), error, first)).rstrip()))
