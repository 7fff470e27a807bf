"""ASGaze's experiments and ablations on simulated people, as tables and a plot.

usage: python -m bench.accuracy.asgaze FOLDER [--plot FILE] [--plain-loss IRIS.onnx]

FOLDER comes from `python -m bench.rig asgaze`. The weights are those of an iris network that was trained as the
shipped one, but with `--plain-loss`.
"""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import typer
from matplotlib.figure import Figure

from bench.rig.trials import TRIALS
from gazepipe import InputError, Tracker
from gazepipe.models.eye import STEEP_WEIGHTS
from gazepipe.operators.iris.segment import BUILT_IN

from .sets import find_sets
from .subjects import Subject

Figures = dict[str, tuple[float, float]]  # the mean error in millimetres, and the share of frames that are valid
GRAPHS = "asgaze", "asgaze_shape", "webcam"  # all on the same measurements, so `webcam` is the position alone
ABLATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "whole chain": ("monitor", {}),
    "no close-up": ("monitor", {"segment.model": "steep"}),
    "no matching": ("monitor", {"refine.matching": False}),
    "no edge fit": ("monitor", {"refine.edges": False}),
    "least rotation alone": ("monitor", {"ambiguity.rule": "rotation"}),
    "two-circle rule": ("monitor", {"ambiguity.rule": "two_circle"}),
    "paper's mapper, tilt 28°": ("monitor", {"mapper.method": "parallel"}),
    "paper's mapper, tilt 0°": ("tilt-0", {"mapper.method": "parallel"}),
}


def score(subjects: list[Subject], tracker: Tracker) -> tuple[float, float]:
    """Scores one person. One for whom calibration is refused counts as having no valid frames."""
    means_mm, valid = [], 0.0
    for subject in subjects:
        with suppress(InputError):
            errors_mm = subject.errors_mm(tracker.graph)
            means_mm.append(float(np.nanmean(errors_mm)))
            valid += np.isfinite(errors_mm).mean() / len(subjects)
    return float(np.mean(means_mm or [np.nan])), valid


def ablate(folder: Path, settings: dict[str, Any]) -> tuple[float, float]:
    tracker = Tracker("asgaze_shape", settings=settings)
    return score([Subject.measure(tracker, each) for each in find_sets(folder)], tracker)


def print_table(heading: str, columns: dict[str, Figures]) -> None:
    print(f"| {heading} | {' | '.join(f'`{name}`' for name in columns)} |\n|---|{'---:|' * len(columns)}")
    for row in next(iter(columns.values())):
        cells = (
            f"{mean_mm:.1f}" + (f" ({valid:.0%})" if valid < 0.995 else "")
            for mean_mm, valid in (each[row] for each in columns.values())
        )
        print(f"| {row} | {' | '.join(cells)} |")
    print()


def draw(path: Path, trials: dict[str, Figures], ablations: Figures) -> None:
    figure = Figure(figsize=(11, 5.2), layout="constrained")
    panels = {"Experiments": trials, "Ablations of the shape-only chain": {"asgaze_shape": ablations}}
    for axes, (title, columns) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for place, (name, figures) in enumerate(columns.items()):
            rows = np.arange(len(figures)) + (place - (len(columns) - 1) / 2) * 0.8 / len(columns)
            bars = axes.barh(
                rows,
                [each[0] for each in figures.values()],
                0.8 / len(columns),
                label=name.replace("webcam", "position alone"),
                color=f"C{GRAPHS.index(name)}",
            )
            axes.bar_label(bars, fmt="%.0f", padding=2, fontsize=7)
        axes.set_yticks(range(len(figures)), list(figures))
        axes.set(title=title, xlabel="Mean error, mm (simulated)")
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=100)


def main(folder: Path, plot: Path | None = None, plain_loss: Path | None = None) -> None:
    logging.getLogger("gazepipe").setLevel(logging.ERROR)  # the paper's mapper finds every look too short
    trackers = {name: Tracker(name) for name in GRAPHS}
    trials: dict[str, Figures] = {name: {} for name in GRAPHS}
    for trial in TRIALS:
        if subjects := [Subject.measure(trackers["asgaze"], each) for each in find_sets(folder / trial)]:
            for name, tracker in trackers.items():
                trials[name][trial] = score(subjects, tracker)
    print_table("Experiment", trials)

    ablations = {name: ablate(folder / trial, settings) for name, (trial, settings) in ABLATIONS.items()}
    if plain_loss:
        with patch.dict(BUILT_IN, large=[STEEP_WEIGHTS, plain_loss]):
            ablations["cross-entropy for the paper's losses"] = ablate(folder / "monitor", {})
    print_table("Ablation", {"asgaze_shape": ablations})
    if plot:
        draw(plot, trials, ablations)


if __name__ == "__main__":
    typer.run(main)
