"""Keeps outputs off a command's other files."""

from collections.abc import Iterable
from pathlib import Path

from .pipeline.errors import InputError


def protect(kept: Iterable[str | Path | None], written: Iterable[Path | None]) -> None:
    """Refuses to write over what the command reads, or to write one file twice."""
    taken = {Path(path).resolve() for path in kept if path}
    for path in filter(None, written):
        if path.resolve() in taken or (
            path.exists() and any(other.exists() and path.samefile(other) for other in taken)
        ):
            raise InputError(f"{path} is already one of this command's files, and would be overwritten. Name another.")
        taken.add(path.resolve())
