"""The end of an output's name, which picks its format."""

from pathlib import Path

from ..pipeline import InputError


def suffix_of(path: Path, *known: str) -> str:
    """Returns it in lower case, and refuses any but these."""
    if (suffix := path.suffix.lower()) not in known:
        choices = " or ".join(filter(None, (", ".join(known[:-1]), known[-1])))
        raise InputError(f"Cannot tell what to write to {path}. End its name in {choices}.")
    return suffix
