"""Explains the absence of a package that only some users need."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..pipeline import InputError


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Goes around the imports."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"This needs {error.name}. Add it with: pip install 'gazepipe[{extra}]'") from error
