"""Reads a recording's `recording.yaml` and `targets.csv`. docs/files.md describes both."""

import csv
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat

from ...pipeline import InputError
from ...pipeline.errors import suggest
from ...pipeline.yaml_file import read_as, read_text
from ..messages import Surface, Target
from .base import Intrinsics

DESCRIPTION_FILE, TARGETS_FILE = "recording.yaml", "targets.csv"
MAX_TARGETS_BYTES = 64 * 1024 * 1024
COLUMNS = "frame", "x", "y"
BEYOND_THE_EDGE = 0.5  # a fraction further outside the surface than this is taken for pixels or millimetres


def _lower_keys(mapping: Any) -> Any:
    return {key.lower(): value for key, value in mapping.items()} if isinstance(mapping, dict) else mapping


AnyCase = BeforeValidator(_lower_keys)
Elsewhere = BeforeValidator(lambda given: {"beside_camera": False, **given} if isinstance(given, dict) else given)


class Camera(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    frames: str
    fps: PositiveFloat | None = None
    intrinsics: Annotated[Intrinsics | None, AnyCase] = None


class Description(BaseModel):
    surface: Annotated[Surface, AnyCase]
    surfaces: dict[str, Annotated[Surface, AnyCase, Elsewhere]] = {}
    cameras: Annotated[dict[str, Annotated[Camera, AnyCase]], Field(min_length=1)]

    @property
    def leading_camera(self) -> str:
        """The one whose frames the targets count."""
        by_case = {name.lower(): name for name in self.cameras}
        return by_case.get("main") or by_case.get("centre") or next(iter(self.cameras))

    def surface_called(self, name: str, origin: str) -> Surface:
        if name in self.surfaces:
            return replace(self.surfaces[name], name=name)
        if name not in ("", self.surface.name):
            raise InputError(
                f"{origin}: there is no surface '{name}'. {suggest(name, [self.surface.name, *self.surfaces])}"
            )
        return self.surface

    def camera(self, name: str | None) -> Camera:
        if name is not None and name not in self.cameras:
            raise InputError(f"The recording has no camera '{name}'. {suggest(name, self.cameras)}")
        return self.cameras[name or self.leading_camera]


def is_recording(path: Path) -> bool:
    return (path / DESCRIPTION_FILE).is_file()


def read_description(folder: Path) -> Description:
    return read_as(Annotated[Description, AnyCase], folder / DESCRIPTION_FILE)  # type: ignore[arg-type]


def read_targets(folder: Path) -> dict[int, Target]:
    """By frame."""
    path, description = folder / TARGETS_FILE, read_description(folder)
    if not path.exists():
        raise InputError(f"{folder} has no {TARGETS_FILE}, which says where the person looked. Add it, with frame,x,y.")
    lines = read_text(path, MAX_TARGETS_BYTES).splitlines()
    header, separator, names = _find_header(path, lines)
    targets: dict[int, Target] = {}
    for number, line in enumerate(lines[header + 1 :], header + 2):
        cells = _cells(line, separator)
        row = dict(zip(names, cells, strict=False))
        frame, x, y = (row.get(column, "") for column in COLUMNS)
        if line.lstrip().startswith("#") or not (x or y):
            continue
        if any(cells[len(names) :]):
            raise InputError(f"{path}:{number}: more values than the header has names. Write decimals with a point.")
        surface = description.surface_called(row.get("surface", ""), f"{path}:{number}")
        index, target = _parse_row(f"{path}:{number}", frame, x, y, surface)
        if targets.setdefault(index, target) != target:
            raise InputError(f"{path}:{number}: frame {index} already has another target. Keep one.")
    return targets


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line[:4096]], delimiter=separator, skipinitialspace=True), [])]


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:100]):
        for separator in ",;\t| ":
            names = [name.lower() for name in _cells(line, separator)]
            if all(names.count(column) == 1 for column in COLUMNS):
                return index, separator, names
    raise InputError(f"{path} needs a header that names the columns frame, x and y, once each.")


def _parse_row(origin: str, frame: str, x: str, y: str, surface: Surface) -> tuple[int, Target]:
    if not re.fullmatch(r"\+?\d{1,9}([.,]0{1,2})?", frame):
        raise InputError(f"{origin}: the frame is '{frame}'. Write a whole number, counting from 0.")
    try:
        point = [float(cell.replace(",", ".")) for cell in (x, y)]
    except ValueError as error:
        raise InputError(f"{origin}: x and y are '{x}' and '{y}'. Write two numbers from 0 to 1.") from error
    if not all(math.isfinite(value) and -BEYOND_THE_EDGE <= value <= 1 + BEYOND_THE_EDGE for value in point):
        raise InputError(
            f"{origin}: ({x}, {y}) is far off the surface. "
            "Targets are fractions from 0 to 1, so divide pixels by its size."
        )
    return int(float(frame.replace(",", "."))), Target(point[0], point[1], surface)
