"""Writes files so that a failure costs the user nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


def check_writable(path: Path) -> None:
    """Refuses a path that could not be written, without touching it."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied. Choose another place.")


def continuation(path: Path, frame: int) -> Path:
    """Where a restarted sink carries on, if its format cannot be added to."""
    return path.with_stem(f"{path.stem}-from-{frame}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` only once it is whole."""
    check_writable(path)
    path = path.resolve()
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
