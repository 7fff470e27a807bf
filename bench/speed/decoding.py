"""The CPU time to get a frame out of each kind of file, beside OpenCV's for the same file."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2

from bench.tables import print_header, print_row
from gazepipe.operators.geometry import Array
from gazepipe.operators.sources.media import list_pictures
from gazepipe.pipeline.graph import Graph, Node
from gazepipe.pipeline.runtime.local import run
from gazepipe.tracking.inputs import source_for

from .clips import resized, write_clip, write_pictures

FRAMES, ROUNDS = 45, 3


def ours(path: Path) -> Iterable[object]:
    op, parameters = source_for(path)
    return run(Graph([Node("camera", op, parameters=parameters)], "camera"))


def opencv(path: Path) -> Iterator[object]:
    if path.is_dir():
        yield from map(cv2.imread, list_pictures(path))
        return
    capture = cv2.VideoCapture(path)
    while (decoded := capture.read())[0]:
        yield decoded[1]


def frame_ms(read: Callable[[Path], Iterable[object]], path: Path) -> float:
    started_s = time.process_time()
    count = sum(1 for _ in read(path))
    return 1000 * (time.process_time() - started_s) / count


def print_decoding(images: list[Array]) -> None:
    print_header("Decoding", "CPU, ms", "OpenCV, ms", "Against OpenCV")
    small, large = (list(resized(images[:FRAMES], rows_px)) for rows_px in (720, 1080))
    with TemporaryDirectory() as scratch:
        files = {
            "H.264, 720p": write_clip(Path(scratch, "small.mp4"), small),
            "H.264, 1080p": write_clip(Path(scratch, "large.mp4"), large),
            "The same, flagged as turned": write_clip(Path(scratch, "turned.mp4"), large, turn_deg=90),
            "JPEG files, 720p": write_pictures(Path(scratch, "small"), small),
            "JPEG files, 1080p": write_pictures(Path(scratch, "large"), large),
        }
        for name, path in files.items():
            rounds = [(frame_ms(ours, path), frame_ms(opencv, path)) for _ in range(ROUNDS)]
            ours_ms, theirs_ms = map(median, zip(*rounds, strict=True))
            print_row(name, f"{ours_ms:.2f}", f"{theirs_ms:.2f}", f"{ours_ms / theirs_ms:.2f}")
