"""CPU time from a decoded frame to a gaze point, in units of E: EyeTrax's time for the same frames.

usage: python -m bench.speed [SET...]      (after `make peers`; a set's test recording must be one video)
"""

import subprocess
import time
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from gazepipe import Tracker
from gazepipe.app.demo import SAMPLE
from gazepipe.operators.geometry import Array
from gazepipe.operators.sources.media import read_video
from gazepipe.operators.sources.recording_format import read_description

PEER = Path(__file__).parents[1] / ".venv-peers/bin/python", Path(__file__).parent / "peers/eyetrax_time.py"
OFFLINE = "unshare", "--net", "--map-root-user"  # MediaPipe sends usage metrics
ROUNDS, WARM_UP = 5, 20


def our_frame_s(tracker: Tracker, frames: list[tuple[Array | None, float]]) -> float:
    """The CPU time of every thread, as for the peer, once the same first frames have warmed it up."""
    later_s = frames[WARM_UP][1]
    points = tracker.track([*frames[:WARM_UP], *((image, later_s + time_s) for image, time_s in frames)])
    clock_s = [time.process_time() for _ in points]
    return (clock_s[-1] - clock_s[WARM_UP - 1]) / len(frames)


def main(sets: Annotated[list[Path] | None, typer.Argument()] = None, graph: str = "webcam") -> None:
    print("| Set | Size | gazepipe, ms | E, ms | In E |\n|---|---|---:|---:|---:|")
    for folder in sets or [SAMPLE]:
        tracker, video = Tracker(graph), folder / "test" / read_description(folder / "test").camera(None).frames
        tracker.calibrate(folder / "calibration")
        frames, ours_s, theirs_s = list(read_video(video)), [], []
        for _ in range(ROUNDS):
            ours_s.append(our_frame_s(tracker, frames))
            theirs_s.append(float(subprocess.check_output([*OFFLINE, *PEER, video], stderr=subprocess.DEVNULL)))
        height_px, width_px = next(image.shape[:2] for image, _ in frames if image is not None)
        times = f"{median(ours_s) * 1000:.2f} | {median(theirs_s) * 1000:.2f} | {median(ours_s) / median(theirs_s):.2f}"
        print(f"| {folder.name} | {width_px}x{height_px} | {times} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
