"""`multiview` and `tricam` on three-camera sets: with cameras off, from a seat aside, and calibrated by clicks.

usage: python -m bench.multiview FOLDER...      (from `python -m bench.rig multiview`, or any set with three cameras)
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from gazepipe import Tracker
from gazepipe.accuracy import cross_validate
from gazepipe.operators.clicks.study import SCATTER_MM, Look, Study, look_during
from gazepipe.operators.clicks.tutor import Tutor
from gazepipe.operators.messages import Click
from gazepipe.pipeline import Missing
from gazepipe.pipeline.calibration import Calibration
from gazepipe.pipeline.profile import Learned

from .accuracy import find_sets
from .subjects import Take

ELSEWHERE_SHARE, PRESS_S, DRAWS = 0.2, 0.08, 3
CLICK_COUNTS = 40, 100, 200
Row = dict[str, list[float]]


def simulated_clicks(take: Take, rng: np.random.Generator) -> list[Click]:
    """One as each look begins, with the paper's scatter; or anywhere at all, for a person who looks elsewhere."""
    clicks = []
    for frame, target in take.targets.items():
        if take.targets.get(frame - 1) != target:
            point = (target.x, target.y) + rng.normal(0, SCATTER_MM, 2) / target.surface.size_mm
            x, y = (rng.uniform(0.06, 0.94, 2) if rng.random() < ELSEWHERE_SHARE else point.clip(0, 1)).tolist()
            clicks.append(Click(take.packets[frame].stamp.t, PRESS_S, x, y))
    return clicks


def covered(take: Take, camera: str) -> Take:
    hidden = {name: Missing("no_face") for name in take.packets[0].values if name.startswith(camera)}
    return replace(take, packets=[replace(packet, values=packet.values | hidden) for packet in take.packets])


def mean_mm(calibration: Calibration, learned: dict[str, Learned], take: Take) -> float:
    return float(np.nanmean(take.errors_mm(calibration.replay(learned, take.packets))))


def score_points(tracker: Tracker, folder: Path, row: Row) -> None:
    calibration, shown, test = (
        Calibration(tracker.graph),
        *(Take.measure(tracker, folder / n) for n in ("calibration", "test")),
    )
    learned = calibration.fit(shown.packets, shown.each_target)
    row["From 13 points"].append(mean_mm(calibration, learned, test))
    if "fuse" in learned:
        for camera in ("left", "centre", "right"):
            row[f"The {camera} camera off"].append(mean_mm(calibration, learned, covered(test, camera)))
    if (folder / "aside").is_dir():
        aside = Take.measure(tracker, folder / "aside")
        row["Moved 30° aside after calibrating"].append(mean_mm(calibration, learned, aside))
        if "fuse" in learned:
            views = [
                name
                for name in aside.packets[0].values
                if not all(isinstance(p.values[name], Missing) for p in aside.packets)
            ]
            graph = tracker.graph
            graph = graph.with_nodes(
                replace(graph.nodes["fuse"], inputs={k: v for k, v in graph.nodes["fuse"].inputs.items() if v in views})
            )
            if accuracy := cross_validate(Calibration(graph), aside.packets, list(aside.targets.values())):
                row["Calibrated 30° aside"].append(accuracy.mean_mm)
    if (folder / "browsing").is_dir():
        score_clicks(calibration, shown, Take.measure(tracker, folder / "browsing"), test, row)


def score_clicks(calibration: Calibration, shown: Take, browsing: Take, test: Take, row: Row) -> None:
    """In rounds, as during a run."""
    surface, step = browsing.targets[0].surface, Tutor.clicks_a_round
    row["No profile"].append(mean_mm(calibration, {}, test))
    for draw in range(DRAWS):
        clicks = simulated_clicks(browsing, np.random.default_rng(draw))
        looks: list[Look] = list(filter(None, (look_during(click, browsing.packets, surface) for click in clicks)))
        starts = {"": None} | (
            {"13 points and ": calibration.profile(shown.packets, shown.each_target)} if not draw else {}
        )
        for name, profile in starts.items():
            study = Study(calibration, profile)
            for count in range(step, len(looks) + 1, step):
                study.consider(looks[count - step : count])
                if count in CLICK_COUNTS:
                    row[f"{name}{count} clicks"].append(
                        mean_mm(calibration, study.profile.nodes if study.profile else {}, test)
                    )


def main(folders: list[Path], graphs: tuple[str, ...] = ("multiview", "tricam", "webcam")) -> None:
    columns: dict[str, Row] = {graph: defaultdict(list) for graph in graphs}
    for graph, column in columns.items():
        for folder in (each for parent in folders for each in find_sets(parent)):
            score_points(Tracker(graph), folder, column)
    print(f"| Mean error, mm | {' | '.join(f'`{graph}`' for graph in graphs)} |\n|---|{'---:|' * len(graphs)}")
    for name in dict.fromkeys(name for column in columns.values() for name in column):
        print(
            f"| {name} | {' | '.join(f'{np.mean(each[name]):.1f}' if each[name] else '' for each in columns.values())} |"
        )


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
