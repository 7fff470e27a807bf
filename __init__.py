"""An eye tracker from ordinary cameras. Start with `Tracker`, or in an experiment with `Session`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis.comparison import Comparison as Comparison
    from .analysis.participant_quality import ParticipantQuality as ParticipantQuality
    from .analysis.quality import Quality as Quality
    from .analysis.saved import SavedGaze as SavedGaze
    from .analysis.study import Study as Study
    from .analysis.trials import Trials as Trials
    from .calibration.accuracy import Accuracy as Accuracy
    from .operators.events.event import Event as Event
    from .operators.requests import CalibrationError as CalibrationError
    from .operators.sinks.row import GazePoint as GazePoint
    from .pipeline import InputError as InputError
    from .pipeline import RunError as RunError
    from .tracking.outputs import Outputs as Outputs
    from .tracking.session import Session as Session
    from .tracking.tracker import Tracker as Tracker

_HOMES = {
    "Accuracy": ".calibration.accuracy",
    "CalibrationError": ".operators.requests",
    "Comparison": ".analysis.comparison",
    "Event": ".operators.events.event",
    "GazePoint": ".operators.sinks.row",
    "InputError": ".pipeline",
    "Outputs": ".tracking.outputs",
    "ParticipantQuality": ".analysis.participant_quality",
    "Quality": ".analysis.quality",
    "RunError": ".pipeline",
    "SavedGaze": ".analysis.saved",
    "Session": ".tracking.session",
    "Study": ".analysis.study",
    "Tracker": ".tracking.tracker",
    "Trials": ".analysis.trials",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `gazepipe --help` and each worker process load only what they need."""
    if name not in _HOMES:
        raise AttributeError(f"module 'gazepipe' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name], __name__), name)
