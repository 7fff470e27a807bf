"""Reads a recording's `recording.yaml`, `targets.csv` and capture times. docs/files.md describes them."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    NonNegativeFloat,
    PositiveFloat,
    model_validator,
)

from ...formats.digests import digest_of
from ...pipeline import InputError
from ...pipeline.errors import suggest
from ...pipeline.table import Row, read_table
from ...pipeline.yaml_file import read_as
from ..geometry import Array
from ..messages import Surface, Target
from .base import Intrinsics
from .media import USUAL_FPS, list_pictures, read_pictures, read_video, video_length
from .recording_logs import Showing, check_showings, showing_of, target_of, targets_by_frame

DESCRIPTION_FILE, TARGETS_FILE, CLICKS_FILE, MARKERS_FILE = "recording.yaml", "targets.csv", "clicks.csv", "markers.csv"
MM_PER_PX = 25.4 / 96  # a CSS pixel's nominal size, for a surface that gives no other
VERSION = 1
TARGET_HEADERS = [(*when, *where) for when in (["frame"], ["t", "duration_s"]) for where in ("xy", ("x_px", "y_px"))]
MAX_OVERLAP_S = 0.5  # of two clips, since a browser knows their starts only roughly
MAX_UNIX_TIME, MAX_FIRST_STEPS_S = 1e11, 4  # past these, times are taken to be in milliseconds or less
log = logging.getLogger("gazepipe")


def _lower_keys(mapping: Any) -> Any:
    return {key.lower(): value for key, value in mapping.items()} if isinstance(mapping, dict) else mapping


STRICT = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)
AnyCase = BeforeValidator(_lower_keys)
Elsewhere = BeforeValidator(lambda given: {"beside_camera": False, **given} if isinstance(given, dict) else given)


class Clip(BaseModel):
    model_config = STRICT

    file: str
    start_s: NonNegativeFloat | None = None  # from the recording's first frame. Without it, it follows the clip before.


Named = BeforeValidator(lambda given: _lower_keys(given) if isinstance(given, dict) else {"file": given})


class Camera(BaseModel):
    model_config = STRICT

    frames: str | Annotated[list[Annotated[Clip, Named]], Field(min_length=1)]
    fps: PositiveFloat | None = None
    times: str | None = None
    intrinsics: Annotated[Intrinsics | None, AnyCase] = None

    @property
    def clips(self) -> list[Clip]:
        return [Clip(file=self.frames)] if isinstance(self.frames, str) else self.frames

    def paths(self, folder: Path) -> list[Path]:
        return [folder / clip.file for clip in self.clips]


class Description(BaseModel, defer_build=True):
    surface: Annotated[Surface, AnyCase]
    surfaces: dict[str, Annotated[Surface, AnyCase, Elsewhere]] = {}
    cameras: Annotated[dict[str, Annotated[Camera, AnyCase]], Field(min_length=1)]
    delay_s: FiniteFloat | None = None
    size_known: bool = True  # or the surface's size_mm is a guess

    @model_validator(mode="before")
    @classmethod
    def _with_some_size(cls, given: Any) -> Any:
        with suppress(KeyError, TypeError, ValueError, AttributeError):  # the fields' own checks say what is wrong
            if (surface := _lower_keys(given["surface"])).get("size_mm") is None:
                size_mm = [round(MM_PER_PX * int(side_px), 1) for side_px in surface["size_px"]]
                return given | {"surface": surface | {"size_mm": size_mm}, "size_known": False}
        return given

    @property
    def leading_camera(self) -> str:
        """This is the camera whose frames the targets count."""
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
    return read_as(Annotated[Description, AnyCase], folder / DESCRIPTION_FILE, VERSION)  # type: ignore[arg-type]


def files_of(recording: Path) -> list[Path]:
    cameras = read_description(recording).cameras.values()
    named = (name for camera in cameras for name in (*(clip.file for clip in camera.clips), camera.times))
    return [recording / name for name in (DESCRIPTION_FILE, TARGETS_FILE, CLICKS_FILE, MARKERS_FILE, *named) if name]


def read_frames(folder: Path, camera: Camera, *, pictures: bool = True) -> Iterator[tuple[Array | None, float]]:
    """Yields what `read_video` does, for all the camera's clips on one clock."""
    zero_s, last_s, period_s = None, 0.0, 1 / USUAL_FPS
    for clip, path in zip(camera.clips, camera.paths(folder), strict=True):
        frames = read_pictures(path, camera.fps) if path.is_dir() else read_video(path, camera.fps, pictures=pictures)
        for number, (image, time_s) in enumerate(frames):
            if number == 0 and zero_s is None:
                if clip.start_s:
                    raise InputError(f"{path} is the first clip, and time counts from it. Give it no start_s.")
                zero_s, first_s, shift_s = time_s, time_s, 0.0
            elif number == 0 and zero_s is not None:
                start_s = last_s + period_s if clip.start_s is None else zero_s + clip.start_s
                if start_s < last_s - MAX_OVERLAP_S:
                    raise InputError(
                        f"{path} starts before the clip above it ends, at {last_s - zero_s:g} s. Check start_s."
                    )
                first_s, shift_s = time_s, start_s - time_s
            else:
                period_s = (time_s - first_s) / number
            yield image, (last_s := time_s + shift_s)


def frame_times_s(folder: Path, until_s: float) -> Array:
    """Gives the leading camera's times from its first frame, up to the first past `until_s`."""
    camera, times_s = read_description(folder).camera(None), list[float]()
    listed = read_times(folder / camera.times) if camera.times else None
    for _, time_s in read_frames(folder, camera, pictures=False):
        times_s.append(next(listed)[0] if listed else time_s)
        if times_s[-1] - times_s[0] > until_s:
            break
    return np.maximum.accumulate(times_s) - times_s[0]


def log_zero_s(folder: Path) -> float:
    """Gives the first frame's time on the clock of the logs, which is that of the camera's `times` if it has any."""
    times = read_description(folder).camera(None).times if is_recording(folder) else None
    return next(read_times(folder / times))[0] if times else 0


def has_timed_targets(folder: Path) -> bool:
    first = next(_target_rows(folder), None) if (folder / TARGETS_FILE).exists() else None
    return first is not None and not first[0].text("frame") and "t" in first[0].cells


def read_showings(folder: Path) -> list[Showing]:
    zero_s = log_zero_s(folder)
    return sorted((showing_of(row, target, zero_s) for row, target in _target_rows(folder)), key=lambda each: each[:2])


def read_targets(folder: Path) -> dict[int, Target]:
    """Gives them by frame. Those that are listed by time are taken at their word, with any `delay_s`."""
    path, description = folder / TARGETS_FILE, read_description(folder)
    if not path.exists():
        raise InputError(f"{folder} has no {TARGETS_FILE}, which says where the person looked. Add it, with frame,x,y.")
    if has_timed_targets(folder):
        showings, delay_s = read_showings(folder), description.delay_s or 0
        times_s = frame_times_s(folder, max(each.end_s for each in showings) + delay_s)
        check_showings(path, showings, times_s[-1] - delay_s)
        return targets_by_frame(showings, times_s, delay_s)
    targets: dict[int, Target] = {}
    for row, target in _target_rows(folder):
        if targets.setdefault(frame := row.index("frame"), target) != target:
            raise InputError(f"{row.origin}: frame {frame} already has another target. Keep one.")
    _check_counting(path, list(targets), description.camera(None).paths(folder))
    return targets


def _target_rows(folder: Path) -> Iterator[tuple[Row, Target]]:
    description = read_description(folder)
    for row in read_table(folder / TARGETS_FILE, *TARGET_HEADERS):
        if target := target_of(row, description.surface_called(row.text("surface"), row.origin)):
            yield row, target


def frames_digest(*clips: Path) -> str | None:
    """Identifies videos, pictures or folders of pictures by their content."""
    return digest_of(*(file for path in clips for file in (list_pictures(path) if path.is_dir() else [path])))


def count_frames(*clips: Path, counted: bool = False) -> int | None:
    counts = [len(list_pictures(path)) if path.is_dir() else video_length(path, counted=counted) for path in clips]
    return None if None in counts else sum(filter(None, counts))


def _check_counting(path: Path, numbers: list[int], clips: list[Path]) -> None:
    doubtful = numbers and all(map(Path.exists, clips)) and max(numbers) >= (count_frames(*clips) or 0)
    if doubtful and max(numbers) >= (count := count_frames(*clips, counted=True) or 0):
        raise InputError(f"{path} names frame {max(numbers)}, but the last frame is {count - 1}. Frames count from 0.")
    if min(numbers, default=0) == 1:
        log.warning("%s starts at frame 1, which is the second. If it counts from 1, take 1 from each frame.", path)


def read_times(path: Path) -> Iterator[tuple[float, float | None, str]]:
    """Gives each frame's `t`, `unix_time` and `status`. It reads lazily, as a crash may have cut the last row short."""
    count, first_s = 0, list[float]()
    for row in read_table(path, ("frame", "t")):
        if row.index("frame") != count:
            raise InputError(f"{row.origin}: expected frame {count}. List every frame in order, counting from 0.")
        t, unix_time = row.number("t"), row.number("unix_time") if row.text("unix_time") else None
        if unix_time and unix_time > MAX_UNIX_TIME:
            raise InputError(f"{row.origin}: unix_time is {row.text('unix_time')}. Give seconds, not milliseconds.")
        first_s += [t] * (count < 4)
        if count == 3 and unix_time is None and min(b - a for a, b in pairwise(first_s)) > MAX_FIRST_STEPS_S:
            raise InputError(
                f"{row.origin}: these frames are {t - first_s[2]:g} s apart. Give t in seconds, not milliseconds. "
                "If it is right, add the column unix_time."
            )
        yield t, unix_time, row.text("status").lower()
        count += 1
    raise InputError(f"{path} has no time for frame {count}. Add the rest, or take `times` out of {DESCRIPTION_FILE}.")
