from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True, slots=True)
class Event:
    """docs/events.md describes each kind."""

    kind: str
    t: float  # on the gaze clock
    duration_s: float = 0.0
    label: str | None = None
    x: float | None = None
    y: float | None = None
    amplitude_deg: float | None = None
    surface: str | None = None

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in EVENT_FIELDS}


EVENT_FIELDS = [field.name for field in fields(Event)]
