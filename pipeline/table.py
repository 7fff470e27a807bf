"""Reads CSV files as people and spreadsheets save them: with any separator, letter case, blank rows or a title."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from .errors import InputError
from .yaml_file import read_text

MAX_BYTES, MAX_LINE, MAX_TITLE_LINES = 64 * 1024 * 1024, 4096, 100
BEYOND_THE_EDGE = 0.5  # a fraction further outside a surface than this is taken for pixels or millimetres
SEPARATORS = ",;\t| "
LINE = re.compile(r"[^\n]*\n|[^\n]+")
COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")  # a spreadsheet's #DIV/0! is a value, though a wrong one


class Row(NamedTuple):
    origin: str  # the file and line
    cells: dict[str, str]  # by the column's name, as `duration_s` for `Duration (s)`

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float:
        try:
            if math.isfinite(value := float(normalize("NFKC", self.text(column)).replace(",", "."))):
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
    lines = _lines(path)
    separator, names = _find_header(path, lines, columns)
    for number, line in lines:
        if not line.strip():
            continue
        cells = _cells(_whole_row(path, number, line, lines, separator), separator)
        if comment := COMMENT.match(line):
            if names[0] == "name" and len(cells) >= len(columns) and line[comment.end() :][:1].strip():
                raise InputError(
                    f"{path}:{number}: is {cells[0]} a name or a comment? Quote a name, or put a space after the #."
                )
        elif any(cells[len(names) :]):
            raise InputError(f"{path}:{number}: more values than the header has names. Write decimals with a point.")
        elif any(cells):
            yield Row(f"{path}:{number}", dict(zip(names, cells, strict=False)))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    text = normalize("NFC", read_text(path, MAX_BYTES))  # macOS keeps accents apart from their letters
    for number, line in enumerate(LINE.finditer(text), 1):
        if line.end() - line.start() > MAX_LINE:
            raise InputError(f"{path}:{number}: the line is longer than {MAX_LINE} characters. Is it the right file?")
        yield number, line[0]


def _whole_row(path: Path, number: int, line: str, lines: Iterator[tuple[int, str]], separator: str) -> str:
    """A quoted value may hold line breaks."""
    while '"' in line and not COMMENT.match(line) and len(list(_reader([line, "."], separator))) == 1:
        if len(line) > MAX_LINE or (following := next(lines, None)) is None:
            raise InputError(f"{path}:{number}: a quote is opened and never closed. Close it, or take it out.")
        line += following[1]
    return line


def _reader(lines: list[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(_reader([line], separator), [])]


def _find_header(path: Path, lines: Iterator[tuple[int, str]], columns: Sequence[str]) -> tuple[str, list[str]]:
    for _, line in islice(lines, MAX_TITLE_LINES):
        for separator in SEPARATORS:
            names = [re.sub(r"[ (-]+", "_", name.lower()).rstrip(")") for name in _cells(line, separator)]
            if all(names.count(column) == 1 for column in columns):
                return separator, names
    raise InputError(f"{path} needs a header that names the columns {', '.join(columns)}, once each.")
