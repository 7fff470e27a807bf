"""The speed that gazepipe aims at. E is EyeTrax's CPU time for a decoded frame, in the same run."""

from collections.abc import Mapping
from typing import NamedTuple

from bench.tables import print_header, print_row


class Target(NamedTuple):
    what: str
    limit: float
    is_floor: bool = False


TARGETS = {
    "webcam": Target("`webcam`, from a decoded frame to a point, in E", 0.14),
    "asgaze": Target("`asgaze`, in E", 0.4),
    "multiview": Target("`multiview`, on three 1080p frames, in E", 0.35),
    "tricam": Target("`tricam`, in E", 0.35),
    "no face": Target("A frame with no face, over one with a face", 1),
    "long video": Target("Frames a second on a long 720p video, over EyeTrax's", 5, is_floor=True),
    "memory": Target("Peak memory on a short 720p video, MB", 186),
    "mjpeg": Target("CPU time on a live 720p MJPEG stream, over EyeTrax's with OpenCV's capture", 0.25),
    "p99": Target("From a frame's arrival to a ZeroMQ subscriber, p99, in E", 0.35),
    "first point": Target("Time to the first point, over 0.2.0's", 1),
    "small hop": Target("A hop of 100 bytes, over the faster of dora-rs and ezmsg", 1),
    "frame hop": Target("A hop of a source's 1080p frame, over the faster of the two", 0.5),
}


def print_verdicts(figures: Mapping[str, float]) -> None:
    print_header("What", "Measured", "Target", "Met")
    for name, (what, limit, is_floor) in TARGETS.items():
        if (figure := figures.get(name)) is not None:
            met = figure >= limit if is_floor else figure <= limit
            print_row(what, f"{figure:.3g}", f"{limit:g} or {'more' if is_floor else 'less'}", "yes" if met else "no")
