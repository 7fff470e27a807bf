"""What the command line asks of the studio."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Options:
    graph: str | None = None
    inputs: str | Mapping[str, str] | None = None  # one camera, or one for each source
    settings: dict[str, Any] = field(default_factory=dict)
    profile: str | None = None
    destination: Path | None = None  # calibrate into this file, and then end
    diagonal_mm: float | None = None
    drift: bool = False
    publish: str | None = None
    recordings: Path | None = None
    clicks: bool = False

    def settings_for(self, graph: str) -> dict[str, Any]:
        """Settings are for the graph that was named with them, and another may lack their nodes."""
        return self.settings if graph == (self.graph or graph) else {}
