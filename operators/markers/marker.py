"""What a marker is, however it arrives."""

import logging
import math
import re
import time
from typing import NamedTuple

MAX_LABEL_CHARACTERS = 1000
NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")  # these break lines, or XML
log = logging.getLogger("gazepipe")


class Marker(NamedTuple):
    label: str
    unix_time: float


def as_text(label: object) -> str:
    return NOT_TEXT.sub(" ", str(label)).strip()


def read_marker(label: object, unix_time: object = None) -> Marker | None:
    """None, with a warning, if it is no marker. Without a time, or with one that is yet to come, it happened now."""
    now = time.time()
    if not isinstance(label, str | int | float) or not 0 < len(text := as_text(label)) <= MAX_LABEL_CHARACTERS:
        log.warning("Skipped a marker: its label must be text of 1 to %d characters.", MAX_LABEL_CHARACTERS)
        return None
    if unix_time is None:
        return Marker(text, now)
    if not (isinstance(unix_time, int | float) and now - 86400 < unix_time < math.inf):
        log.warning("A marker's time is not within the last day, so its arrival counts. Give seconds since 1970.")
        return Marker(text, now)
    return Marker(text, min(unix_time, now))
