"""Times every graph, source and command, beside EyeTrax on the same frames. E is its CPU time for a decoded frame.

usage: python -m bench.speed [SETS] [--only PART] [--plot FILE]

docs/speed.md says what it needs. The parts that have targets come first, and end in a table of those.
"""

import json
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import cv2
import numpy as np
import typer

from bench.accuracy.subjects import Take
from bench.tables import print_header, print_row
from gazepipe import Tracker
from gazepipe.calibration.procedure import Calibration

from . import engine, live, processes
from .clips import FPS, frames_of, resized, to_and_fro, write_clip, write_pictures
from .decoding import print_decoding
from .processes import OFFLINE
from .targets import print_verdicts

ROOT = Path(__file__).parents[2]
PEER = ROOT / ".venv-peers/bin/python", ROOT / "bench/peers/eyetrax_time.py"
RELEASED = ROOT / ".venv-released/bin/gazepipe"
ROUNDS, WARM_UP, SHORT_FRAMES, LIVE_FRAMES, LONG_FRAMES = 7, 10, 180, 300, 1800
OTHER_ROWS_PX = 480, 1080, 2160
GRAPHS = {"webcam": "webcam-a", "asgaze": "phone", "multiview": "tricam", "tricam": "tricam"}  # and each one's set
WITH_TARGETS, WITHOUT = ("graphs", "sources", "live", "start", "hops"), ("sizes", "decoding", "commands")
MODULES = "engine", "outputs", "growth", "study", "session", "studio"  # parts that also run on their own


def peer_s(video: Path, how: str = "decoded") -> float:
    return float(subprocess.check_output([*OFFLINE, *PEER, video, how], stderr=subprocess.DEVNULL))


@dataclass
class Bench:
    sets: dict[str, Path]  # by graph
    scratch: Path
    operators_ms: dict[str, dict[str, float]] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)  # by the name of their target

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

    def pictures(self) -> Path:
        folder = self.scratch / "pictures"
        return folder if folder.exists() else write_pictures(folder, frames_of(self.clip(SHORT_FRAMES)))

    def run(self, source: object, *more: object) -> list[object]:
        return ["run", "webcam", "--profile", self.profile("webcam"), "--input", source, *more]

    def frame_s(self, graph: str, given: Any) -> tuple[float, dict[str, float]]:
        """The CPU time of every thread, as for the peer; and each operator's share in milliseconds."""
        tracker, spans_s = Tracker(graph, self.profile(graph)), defaultdict[str, float](float)
        packets = tracker.packets(prepared := tracker.prepare(given))
        list(islice(packets, WARM_UP))
        started_s, count = time.process_time(), 0
        for packet in packets:
            count += 1
            for name, (start_s, end_s) in packet.spans_s.items():
                spans_s[prepared.nodes[name].op] += end_s - start_s
        frame_s = (time.process_time() - started_s) / count
        return frame_s, {op: 1000 * total_s / count for op, total_s in spans_s.items() if op != "arrays"}

    def graph_row(self, graph: str, videos: dict[str, Path]) -> float:
        frames, first = {name: frames_of(video) for name, video in videos.items()}, next(iter(videos))
        rounds = [(*self.frame_s(graph, frames.get("main", frames)), peer_s(videos[first])) for _ in range(ROUNDS)]
        ours_s, theirs_s = median(each[0] for each in rounds), median(each[2] for each in rounds)
        ratios = [each[0] / each[2] for each in rounds]  # a shared machine's pace drifts from round to round
        self.operators_ms.setdefault(graph, rounds[-1][1])
        size = f"{len(videos)} of " * (len(videos) > 1) + "{1}x{0}".format(*frames[first][0].shape)
        in_e = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        print_row(f"`{graph}`", size, f"{ours_s * 1000:.2f}", f"{theirs_s * 1000:.1f}", in_e)
        return median(ratios)

    def graphs(self) -> None:
        print_header("Graph", "Frames", "CPU, ms", "E, ms", "In E")
        self.figures |= {graph: self.graph_row(graph, self.videos(graph)) for graph in GRAPHS}
        own = frames_of(self.videos("webcam")["main"])
        faceless = [cv2.blur(image[::-1], (61, 61)) for image in own]
        rounds = [[self.frame_s("webcam", frames)[0] for frames in (faceless, own)] for _ in range(ROUNDS)]
        self.figures["no face"] = median(faceless_s / usual_s for faceless_s, usual_s in rounds)
        print_row("`webcam`", "With no face", f"{median(each[0] for each in rounds) * 1000:.2f}", "", "")

    def sizes(self) -> None:
        print_header("Graph", "Frames, scaled", "CPU, ms", "E, ms", "In E")
        own = frames_of(self.videos("webcam")["main"])
        for rows_px in OTHER_ROWS_PX:
            self.graph_row("webcam", {"main": write_clip(self.scratch / f"{rows_px}p.mp4", resized(own, rows_px))})

    def decoding(self) -> None:
        print_decoding(frames_of(self.videos("webcam")["main"]))

    def hops(self) -> None:
        self.figures |= engine.hops()

    def sources(self) -> None:
        """The whole process, with its start."""
        print_header("Source, 720p", "Frames", "Frames a second", "Against EyeTrax", "Peak memory, MB")
        long, table = self.clip(LONG_FRAMES), self.scratch / "gaze.csv"
        theirs_s = peer_s(long, "whole")

        def report(name: str, count: int, wall_s: float, peak_mb: float = 0) -> tuple[float, float]:
            print_row(name, count, f"{count / wall_s:.0f}", f"{theirs_s * count / wall_s:.1f}", round(peak_mb) or "")
            return theirs_s * count / wall_s, peak_mb

        def command(name: str, count: int, source: Path) -> tuple[float, float]:
            return report(name, count, *processes.timed(*self.run(source, "--output", table)))

        command("A folder of JPEG files", SHORT_FRAMES, self.pictures())
        _, self.figures["memory"] = command("A short video", SHORT_FRAMES, self.clip(SHORT_FRAMES))
        self.figures["long video"], _ = command("A long video", LONG_FRAMES, long)
        tracker, started_s = Tracker("webcam", self.profile("webcam")), time.perf_counter()
        report("The long video, from Python", sum(1 for _ in tracker.track(long)), time.perf_counter() - started_s)

    def live(self) -> None:
        print_header("Live, 720p at 30 a second", "CPU, ms", "Median, ms", "p99, ms", "p99 in E", "Memory, MB")
        unit_s = peer_s(self.clip(SHORT_FRAMES))

        def report(name: str, delays_s: list[float], cpu_s: float = 0, memory_mb: float = 0) -> float:
            middle_s, worst_s = np.percentile(delays_s, [50, 99])
            times_ms = (f"{each_s * 1000:.1f}" if each_s else "" for each_s in (cpu_s, middle_s, worst_s))
            print_row(name, *times_ms, f"{worst_s / unit_s:.2f}", round(memory_mb) or "")
            return float(worst_s / unit_s)

        def fed(name: str, kind: str, *command: object) -> float:
            ours = processes.COMMAND, *self.run(live.KINDS[kind].source, "--publish", live.POINTS)
            camera = *OFFLINE, sys.executable, "-m", live.__name__, self.pictures(), LIVE_FRAMES, kind
            costs = json.loads(subprocess.check_output(list(map(str, [*camera, *(command or ours)]))))
            report(name, **costs)
            return float(costs["cpu_s"])

        theirs_s = fed("EyeTrax, on MJPEG over HTTP", "mjpeg", *PEER, self.clip(SHORT_FRAMES), "live", live.HTTP)
        self.figures["mjpeg"] = fed("MJPEG over HTTP", "mjpeg") / theirs_s
        fed("JPEG over ZeroMQ", "jpeg")
        fed("Raw frames over ZeroMQ", "raw")
        delays_s = processes.delays_s(*self.run(self.clip(20 * FPS), "--realtime"))
        self.figures["p99"] = report("A video with `--realtime`, once decoded", delays_s[WARM_UP:])
        print(f"\nWaiting for a frame takes {processes.idle_share(*self.run(processes.SILENT_SOURCE)):.1%} of a core.")

    def start(self) -> None:
        """Each version has a profile of its own."""
        print_header("Version", "To the first point, s")
        old, calibration = self.scratch / "released.json", self.sets["webcam"] / "calibration"
        processes.timed("calibrate", "webcam", "--input", calibration, "--profile", old, command=RELEASED)

        def first_s(command: Path, profile: Path) -> float:
            run = "run", "webcam", "--profile", profile, "--input", self.clip(SHORT_FRAMES)
            return processes.first_row_s(self.scratch / "first.csv", *run, command=command)

        rounds = [(first_s(processes.COMMAND, self.profile("webcam")), first_s(RELEASED, old)) for _ in range(ROUNDS)]
        for name, times_s in zip(("This one", "0.2.0"), zip(*rounds, strict=True), strict=True):
            print_row(name, f"{median(times_s):.2f}")
        self.figures["first point"] = median(ours_s / theirs_s for ours_s, theirs_s in rounds)

    def commands(self) -> None:
        print_header("Command", "Seconds")
        folder, gaze = self.sets["webcam"], self.scratch / "test.csv"
        test, person = folder / "test", ("--profile", self.profile("webcam"))
        film = "--stimulus", test / "main.mp4", "--output", self.scratch / "film.mp4"
        commands: dict[str, list[object]] = {
            "`--help`": ["--help"],
            "`check webcam`": ["check", "webcam"],
            "`ops`": ["ops"],
            "`calibrate`": [
                "calibrate",
                "webcam",
                "--input",
                folder / "calibration",
                "--profile",
                gaze.with_suffix(".json"),
            ],
            "`run`, to a `.csv`": self.run(test, "--output", gaze),
            "`run`, to an `.mp4`": self.run(test, "--output", self.scratch / "drawn.mp4"),
            "`run --placement each`": self.run(test, "--output", self.scratch / "each.csv", "--placement", "each"),
            "`validate`": ["validate", "--input", test, *person],
            "`compare`": ["compare", "webcam", "--input", folder],
            "`batch`": ["batch", "webcam", "--input", test, "--output", self.scratch / "batch", *person],
            **{f"`{verb}`": [verb, gaze] for verb in ("events", "report", "quality")},
            "`render`": ["render", gaze, *film],
        }
        for name, arguments in commands.items():
            print_row(name, f"{processes.timed(*arguments)[0]:.2f}")
        for graph in GRAPHS:
            take = Take.measure(tracker := Tracker(graph), self.sets[graph] / "calibration")
            started_s = time.perf_counter()
            Calibration(tracker.graph).profile(take.packets, take.each_target)
            print_row(f"The fit of `{graph}`, once the frames are seen", f"{time.perf_counter() - started_s:.2f}")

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
    sets: Annotated[Path, typer.Argument(help="The rendered recordings.")] = ROOT.parent / "shared/data/rendered",
    only: Annotated[
        list[str] | None, typer.Option(help=f"targets, {', '.join(WITH_TARGETS + WITHOUT + MODULES)}.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Where to draw the time of each operator.")] = None,
) -> None:
    parts = only or (*WITH_TARGETS, *WITHOUT, *MODULES)
    with TemporaryDirectory() as scratch:
        bench = Bench({graph: sets / name for graph, name in GRAPHS.items()}, Path(scratch))
        for part in (part for part in WITH_TARGETS if part in parts or "targets" in parts):
            getattr(bench, part)()
            print(flush=True)
        print_verdicts(bench.figures)
        if plot:
            bench.plot(plot)
        for part in (part for part in parts if part not in ("targets", *WITH_TARGETS)):
            print(flush=True)
            if part in MODULES:
                subprocess.run([sys.executable, "-m", f"{__package__}.{part}"], check=True)
            else:
                getattr(bench, part)()
