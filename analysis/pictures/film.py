"""Draws gaze over a video of what was on the screen."""

import math
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from ...formats.drawings import SIGNATURE
from ...formats.run_record import read_record
from ...formats.suffixes import suffix_of
from ...formats.video import VideoWriter
from ...operators.geometry import Array
from ...operators.messages import Surface
from ...operators.sources.media import read_video
from ...pipeline import InputError
from ...pipeline.files import Kind, Output, head_of, writing
from ..saved import SavedGaze
from .drawing import size_px_of
from .stimulus import Stimulus

COMMENT = f"{SIGNATURE.decode()}, over a stimulus"
FILM = Kind("a video from `gazepipe render`", lambda path: COMMENT.encode() in head_of(path))
LONGEST_STEP_S, TRAIL_S, RING_DEG = 1 / 30, 0.4, 1.0
AMBER, DARK = (0, 170, 255), (30, 30, 30)


def render(
    gaze: SavedGaze, video: Path, output: Path, start_s: float = 0, place: str | None = None, overwrite: bool = False
) -> int:
    """Draws on a video that began at `start_s` on the gaze clock, and returns the number of frames written."""
    suffix_of(output, ".mp4")
    if not (surface := gaze.main_surface):
        raise InputError(f"No frame of {gaze.name} has a gaze point, so there is nothing to draw.")
    if (record := read_record(video)) and any(node["op"] == "screen" for node in record["graph"]["nodes"].values()):
        if gaze.record and gaze.record["id"] != record["id"]:
            raise InputError(f"{video} is the screen of another run than {gaze.name}. Give the two files of one run.")
        place = place or "0,0,{},{}".format(*surface.size_px)
    size_px, count, overlaps = size_px_of(surface), 0, False
    with (
        writing(Output(output, FILM, overwrite), [gaze.path, video]) as draft,
        closing(VideoWriter(draft, size_px, {"preset": "veryfast"}, COMMENT)) as writer,
    ):
        for image, times_s in _pictures(video):
            shown = Stimulus(image, place).laid_on(surface, size_px)
            for time_s in times_s:
                writer.write(_with_gaze(shown.copy(), gaze, surface, start_s + time_s), time_s)
                count, overlaps = count + 1, overlaps or gaze.span_s[0] <= start_s + time_s <= gaze.span_s[1]
        if not overlaps:
            raise InputError(
                "{} runs from {:g} to {:g} s, and the video lies outside that. Check when it began.".format(
                    gaze.name, *gaze.span_s
                )
            )
    return count


def _pictures(video: Path) -> Iterator[tuple[Array, list[float]]]:
    """Gives each picture with the times to show it at. The gaze moves on while a slow video stands still."""
    pictures = ((image, time_s) for image, time_s in read_video(video) if image is not None)
    image, first_s = next(pictures)
    since_s, step_s = 0.0, LONGEST_STEP_S
    for following, time_s in chain(pictures, [(image, math.nan)]):
        step_s = step_s if math.isnan(time_s) else max(0, time_s - first_s - since_s)
        count = max(1, round(step_s / LONGEST_STEP_S))
        yield image, [since_s + step_s * n / count for n in range(count)]
        image, since_s = following, since_s + step_s


def _with_gaze(image: Array, gaze: SavedGaze, surface: Surface, t: float) -> Array:
    """Draws a ring at the point, and a trail behind it. A moment that has no point gets nothing."""
    first, end = np.searchsorted(gaze["t"], [t - TRAIL_S, t + 1e-4], "right")
    rows = slice(min(first, end - 1), end)
    if not end or t >= gaze["t"][end - 1] + gaze.durations_s[end - 1] or not (on := gaze.on(surface.name, rows))[-1]:
        return image
    trail = (np.c_[gaze["x"][rows], gaze["y"][rows]][on].clip(-9, 9) * image.shape[1::-1]).round().astype(np.int32)
    share = min(1, math.radians(RING_DEG) * gaze["distance_mm"][end - 1] / surface.size_mm[0])
    thickness_px = max(2, image.shape[1] // 480)
    for colour, extra_px in ((DARK, 2), (AMBER, 0)):
        cv2.polylines(image, [trail], False, colour, thickness_px // 2 + extra_px, cv2.LINE_AA)
        cv2.circle(
            image, trail[-1].tolist(), round(share * image.shape[1]), colour, thickness_px + extra_px, cv2.LINE_AA
        )
    return image
