from ...pipeline import Missing, Stamp
from ..messages import Gaze
from .file_sink import FileSink
from .growing import table_lines
from .row import GazePoint, gaze_point

HEADER = table_lines([GazePoint._fields])


class CsvFile(FileSink):
    """Writes one row a frame. Each row is passed to the system at once, so a killed run loses none."""

    def process(self, gaze: Gaze | Missing, stamp: Stamp) -> None:
        self._append(table_lines([gaze_point(gaze, stamp)]), HEADER)
