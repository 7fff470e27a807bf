from ...pipeline import Missing, Stamp
from ..messages import Gaze
from .file_sink import FileSink
from .growing import json_line
from .row import gaze_point


class JsonlFile(FileSink):
    """Writes one JSON object a line, with the fields of the CSV."""

    def process(self, gaze: Gaze | Missing, stamp: Stamp) -> None:
        self._append(json_line(gaze_point(gaze, stamp)._asdict()))
