"""Times every graph, source and command, beside EyeTrax on the same frames. E is its CPU time for a decoded frame.

usage: python -m bench.speed WEBCAM PHONE TRICAM [--only PART] [--plot FILE]      (three sets; after `make peers`)

`bench.outputs` times the sinks, and `bench.engine` the hops between processes.
"""

import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import cv2
import numpy as np
import typer

from gazepipe import Tracker
from gazepipe.pipeline.calibration import Calibration

from . import processes
from .clips import FPS, frames_of, resized, to_and_fro, write_clip
from .subjects import Take

PEER = Path(__file__).parents[1] / ".venv-peers/bin/python", Path(__file__).parent / "peers/eyetrax_time.py"
OFFLINE = "unshare", "--net", "--map-root-user"  # MediaPipe sends usage metrics
ROUNDS, WARM_UP, SHORT_FRAMES, LONG_FRAMES = 3, 10, 180, 1800
SIZES = {"480p": 480, "1080p": 1080, "4K": 2160}
GRAPHS = "webcam", "asgaze", "multiview", "tricam"


def peer_s(video: Path, how: str = "decoded") -> float:
    return float(subprocess.check_output([*OFFLINE, *PEER, video, how], stderr=subprocess.DEVNULL))


@dataclass
class Bench:
    sets: dict[str, Path]  # by graph
    scratch: Path
    operators_ms: dict[str, dict[str, float]] = field(default_factory=dict)

    def profile(self, graph: str) -> Path:
        if not (path := self.scratch / f"{graph}.json").exists():
            (tracker := Tracker(graph)).calibrate(self.sets[graph] / "calibration")
            tracker.save(path)
        return path

    def videos(self, graph: str) -> dict[str, Path]:
        return {path.stem: path for path in sorted((self.sets[graph] / "test").glob("*.mp4"))}

    def clip(self, frames: int) -> Path:
        path = self.scratch / f"{frames}.mp4"
        return path if path.exists() else write_clip(path, to_and_fro(frames_of(self.videos("webcam")["main"]), frames))

    def run(self, source: object, *more: object) -> list[object]:
        return ["run", "webcam", "--profile", self.profile("webcam"), "--input", source, *more]

    def frame_s(self, graph: str, given: Any) -> float:
        """The CPU time of every thread, as for the peer."""
        tracker, spans_s = Tracker(graph, self.profile(graph)), defaultdict(float)
        packets = tracker.packets(prepared := tracker.prepare(given))
        list(islice(packets, WARM_UP))
        started_s, count = time.process_time(), 0
        for packet in packets:
            count += 1
            for name, (start_s, end_s) in packet.spans_s.items():
                spans_s[prepared.nodes[name].op] += end_s - start_s
        self.operators_ms[graph] = {op: 1000 * total_s / count for op, total_s in spans_s.items() if op != "arrays"}
        return (time.process_time() - started_s) / count

    def graphs(self) -> None:
        print("| Graph | Frames | CPU, ms | E, ms | In E |\n|---|---|---:|---:|---:|")
        own = self.videos("webcam")["main"]
        cases = [
            ("webcam", "scaled", {"main": write_clip(self.scratch / f"{size}.mp4", resized(frames_of(own), rows_px))})
            for size, rows_px in SIZES.items()
        ]
        cases += [(graph, "as recorded", self.videos(graph)) for graph in GRAPHS]
        for graph, origin, videos in cases:
            frames = {name: frames_of(video) for name, video in videos.items()}
            given, first = frames.get("main", frames), next(iter(videos))
            pairs_s = [(self.frame_s(graph, given), peer_s(videos[first])) for _ in range(ROUNDS)]
            ours_s, theirs_s = np.median(pairs_s, axis=0)
            height_px, width_px = frames[first][0].shape[:2]
            shown = f"{len(videos)} of " * (len(videos) > 1) + f"{width_px}x{height_px}, {origin}"
            print(f"| `{graph}` | {shown} | {ours_s * 1000:.2f} | {theirs_s * 1000:.1f} | {ours_s / theirs_s:.2f} |", flush=True)
        faceless, kept = [cv2.blur(image[::-1], (61, 61)) for image in frames_of(own)[:1]] * 100, dict(self.operators_ms)
        print(f"| `webcam` | 1280x720, with no face | {median(self.frame_s('webcam', faceless) for _ in range(ROUNDS)) * 1000:.2f} | | |")
        self.operators_ms = kept

    def sources(self) -> None:
        """The whole process, with its start."""
        print("| Source, 720p | Frames | Frames a second | Against EyeTrax | Peak memory, MB |\n|---|---:|---:|---:|---:|")
        (folder := self.scratch / "pictures").mkdir()
        for number, image in enumerate(frames_of(self.clip(SHORT_FRAMES))):
            cv2.imwrite(folder / f"{number}.jpg", image)
        theirs_s, table = peer_s(self.clip(LONG_FRAMES), "whole"), self.scratch / "gaze.csv"
        for name, source, count in (
            ("A short video", self.clip(SHORT_FRAMES), SHORT_FRAMES),
            ("A long video", self.clip(LONG_FRAMES), LONG_FRAMES),
            ("A folder of JPEG files", folder, SHORT_FRAMES),
        ):
            wall_s, peak_mb = processes.timed(*self.run(source, "--output", table))
            print(f"| {name} | {count} | {count / wall_s:.0f} | {theirs_s * count / wall_s:.1f} | {peak_mb:.0f} |")
        started_s = time.perf_counter()
        fps = len(list(Tracker("webcam", self.profile("webcam")).track(self.clip(LONG_FRAMES)))) / (time.perf_counter() - started_s)
        print(f"| The long video, from Python | {LONG_FRAMES} | {fps:.0f} | {theirs_s * fps:.1f} | |")

    def live(self) -> None:
        print("| Live, 720p at 30 a second | Median, ms | p99, ms | p99 in E |\n|---|---:|---:|---:|")
        clip = self.clip(20 * FPS)
        delays_s, unit_s = processes.delays_s(*self.run(clip, "--realtime")), peer_s(self.clip(SHORT_FRAMES))
        middle_s, worst_s = np.percentile(delays_s[WARM_UP:], [50, 99])
        print(f"| Arrival to a ZeroMQ subscriber | {middle_s * 1000:.1f} | {worst_s * 1000:.1f} | {worst_s / unit_s:.2f} |")
        print(f"\nWaiting for a frame takes {processes.idle_share(*self.run(processes.SILENT_SOURCE)):.1%} of a core.")

    def commands(self) -> None:
        print("| Command | Seconds |\n|---|---:|")
        table, folder = self.scratch / "first.csv", self.sets["webcam"]
        timings: dict[str, Callable[[], float]] = {
            "`--help`": lambda: processes.timed("--help")[0],
            "`check webcam`": lambda: processes.timed("check", "webcam")[0],
            "`run`, to the first point": lambda: processes.first_row_s(table, *self.run(self.clip(SHORT_FRAMES), "--output", table)),
            "`calibrate webcam`, on 13 points": lambda: processes.timed(
                "calibrate", "webcam", "--input", folder / "calibration", "--profile", self.scratch / "again.json"
            )[0],
        }
        for name, timing in timings.items():
            print(f"| {name} | {median(timing() for _ in range(ROUNDS)):.2f} |")
        for graph in GRAPHS:
            take = Take.measure(tracker := Tracker(graph), self.sets[graph] / "calibration")
            started_s = time.perf_counter()
            Calibration(tracker.graph).profile(take.packets, take.each_target)
            print(f"| The fit of `{graph}`, once the frames are seen | {time.perf_counter() - started_s:.2f} |")

    def plot(self, path: Path) -> None:
        import matplotlib.pyplot as plt

        figure, axes = plt.subplots(1, len(GRAPHS), figsize=(11, 3.4), sharex=True, layout="constrained")
        for axis, graph in zip(axes, GRAPHS, strict=True):
            times_ms = self.operators_ms[graph]
            axis.bar_label(axis.barh(list(times_ms), list(times_ms.values()), color="#3b6ea5"), fmt="%.2f", padding=2)
            axis.set(title=graph, xlabel="ms a frame, all cameras", ylim=(12.6, -0.6), xmargin=0.2)
            axis.spines[["top", "right"]].set_visible(False)
        figure.savefig(path, dpi=100)


def main(
    webcam: Path,
    phone: Path,
    tricam: Path,
    only: Annotated[list[str] | None, typer.Option(help="graphs, sources, live or commands.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Where to draw the time of each operator.")] = None,
) -> None:
    with TemporaryDirectory() as scratch:
        bench = Bench(dict(zip(GRAPHS, (webcam, phone, tricam, tricam), strict=True)), Path(scratch))
        for part in only or ("graphs", "sources", "live", "commands"):
            getattr(bench, part)()
            print(flush=True)
        if plot:
            bench.plot(plot)


if __name__ == "__main__":
    typer.run(main)
