import csv
from pathlib import Path
from typing import TextIO

from ...pipeline import Missing, Operator, Stamp
from ...pipeline.files import check_writable
from ..messages import Gaze
from .row import GazePoint, gaze_point

FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"


class CsvFile(Operator):
    """Writes one row a frame. Each row is passed to the system at once, so a killed run loses none."""

    path: Path

    def open(self) -> None:
        check_writable(self.path)
        self._file: TextIO | None = None

    def process(self, gaze: Gaze | Missing, stamp: Stamp) -> None:
        if self._file is None:  # only now, so that a run that cannot start leaves an earlier file as it was
            adding = self.resuming and self.path.exists()
            self._file = self.path.open("a" if adding else "w", buffering=1, encoding="utf-8", newline="")
            self._table = csv.writer(self._file, lineterminator="\n")
            if not adding:
                self._table.writerow(GazePoint._fields)
        self._table.writerow(map(_cell, gaze_point(gaze, stamp)))

    def close(self) -> None:
        if self._file:
            self._file.close()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6f}"
    # A status can come from anyone's operator, and a spreadsheet must not run it.
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
