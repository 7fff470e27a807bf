"""Reads CSV files as people and spreadsheets save them: with any separator, letter case, blank rows or a title."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .errors import InputError
from .yaml_file import read_text

MAX_BYTES, MAX_LINE, MAX_TITLE_LINES = 64 * 1024 * 1024, 4096, 100
BEYOND_THE_EDGE = 0.5  # a fraction further outside a surface than this is taken for pixels or millimetres
SEPARATORS = ",;\t| "


class Row(NamedTuple):
    origin: str  # the file and line
    cells: dict[str, str]  # by the column's name in lower case

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float:
        try:
            if math.isfinite(value := float(self.text(column).replace(",", "."))):
                return value
        except ValueError:
            pass
        raise InputError(f"{self.origin}: {column} is '{self.text(column)}'. Write a number.")

    def fractions(self) -> tuple[float, float]:
        """The columns x and y, as a point on a surface."""
        x, y = self.number("x"), self.number("y")
        if not all(-BEYOND_THE_EDGE <= value <= 1 + BEYOND_THE_EDGE for value in (x, y)):
            raise InputError(
                f"{self.origin}: ({x:g}, {y:g}) is far off the surface. "
                "Points are fractions from 0 to 1, so divide pixels by its size."
            )
        return x, y

    def index(self, column: str) -> int:  # type: ignore[override]
        # Three decimals could as well be a thousands separator.
        if not re.fullmatch(r"\+?\d{1,9}([.,]0{1,2})?", text := self.text(column)):
            raise InputError(f"{self.origin}: the {column} is '{text}'. Write a whole number, counting from 0.")
        return int(self.number(column))


def read_table(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    """The rows under the first line that names all the `columns`. Comments and blank rows are left out."""
    lines = read_text(path, MAX_BYTES).splitlines()
    header, separator, names = _find_header(path, lines, columns)
    for number, line in enumerate(lines[header + 1 :], header + 2):
        cells = _cells(line, separator)
        if line.lstrip().startswith("#") or not any(cells):
            continue
        if any(cells[len(names) :]):
            raise InputError(f"{path}:{number}: more values than the header has names. Write decimals with a point.")
        yield Row(f"{path}:{number}", dict(zip(names, cells, strict=False)))


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:MAX_LINE]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _find_header(path: Path, lines: list[str], columns: Sequence[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        for separator in SEPARATORS:
            names = [name.lower() for name in _cells(line, separator)]
            if all(names.count(column) == 1 for column in columns):
                return index, separator, names
    raise InputError(f"{path} needs a header that names the columns {', '.join(columns)}, once each.")
