"""An eye tracker from ordinary cameras. Start with `Tracker`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .accuracy import Accuracy
    from .operators.sinks.row import GazePoint
    from .pipeline import InputError, RunError
    from .tracker import Tracker

__all__ = ["Accuracy", "GazePoint", "InputError", "RunError", "Tracker"]
_HOMES = {
    "Accuracy": ".accuracy",
    "GazePoint": ".operators.sinks.row",
    "InputError": ".pipeline",
    "RunError": ".pipeline",
    "Tracker": ".tracker",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `gazepipe --help` and each worker process load only what they need."""
    if name not in _HOMES:
        raise AttributeError(f"module 'gazepipe' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name], __name__), name)
