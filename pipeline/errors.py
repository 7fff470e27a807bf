"""The two kinds of failure that a user sees. Each message names the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches

NO_SOURCE = "The graph has no source. Add a node such as `camera: {op: camera}`."


class InputError(Exception):
    """A file, a name or a value that the user gave cannot be used. Commands exit with 2."""


class RunError(Exception):
    """Something broke while running. Commands exit with 1."""


def suggest(wrong: object, choices: Iterable[str]) -> str:
    choices = sorted(choices)
    if close := get_close_matches(str(wrong).lower(), choices, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(choices)}." if choices else "There are none to choose from."
