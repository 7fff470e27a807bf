"""Tells the clicks that gazepipe makes from the person's own, across processes.

X11 does not say who made a click, so the pointer leaves the time of its last one on a file.
"""

from pathlib import Path

from platformdirs import user_cache_path

from ..pipeline.clock import unix_now

DOUBT_S = 1.0  # a click this near to one of ours is taken for ours


def _mark() -> Path:
    return user_cache_path("gazepipe", ensure_exists=True) / "last-click"


def announce_click() -> None:
    """Call this just before each press and each release."""
    _mark().touch()


def just_clicked() -> bool:
    return _mark().exists() and abs(unix_now() - _mark().stat().st_mtime) < DOUBT_S
