"""The simulator's command line: `python -m bench.rig --help`."""

import os
from itertools import product
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.progress import track

# Each worker process draws on one core.
os.environ.setdefault("LP_NUM_THREADS", "0")
os.environ.setdefault("OMP_NUM_THREADS", "1")

from . import scenes
from .assets import Assets
from .patches import render_patches
from .person import Person
from .recordings import Conditions, render_set
from .renderer import Renderer
from .trials import TRIALS

app = typer.Typer(add_completion=False, no_args_is_help=True)
AssetsFolder = Annotated[Path, typer.Option(exists=True, file_okay=False, help="The head model, skins and rooms.")]
FIRST_TRAINING_SEED = 1000  # lower seeds are the people that tests and benchmarks use


@app.callback()
def main() -> None:
    """Renders simulated people, with the truth about where they look."""


@app.command()
def patches(
    folder: Path,
    assets: AssetsFolder,
    seed: Annotated[int, typer.Option(min=FIRST_TRAINING_SEED, help="The first person's.")] = FIRST_TRAINING_SEED,
    people: Annotated[int, typer.Option(min=1)] = 1200,
    steep: Annotated[bool, typer.Option(help="From far below, with wide looks.")] = False,
) -> None:
    """Renders labelled eyes for `gazepipe train`."""
    render_patches(assets, range(seed, seed + people), folder, steep=steep)


@app.command()
def webcam(
    folder: Path,
    assets: AssetsFolder,
    seed: Annotated[int, typer.Option(min=0, max=FIRST_TRAINING_SEED - 1, help="The first person's.")],
    people: Annotated[int, typer.Option(min=1)] = 1,
    hard: Annotated[bool, typer.Option(help="Add poor light, distortion, compression, blinks and speech.")] = True,
    glasses: bool = False,
    still: Annotated[bool, typer.Option(help="Keep the head still during calibration.")] = False,
) -> None:
    """Renders a calibration and a test recording of each person, at a monitor with a webcam on top."""
    library, renderer = Assets(assets), Renderer()
    for each in track(range(seed, seed + people), "Rendering"):
        conditions = Conditions.hard(each, glasses=glasses) if hard else Conditions(glasses=glasses)
        scene = scenes.webcam(np.random.default_rng(each), scenes.STILL if still else scenes.SWAYING)
        render_set(renderer, Person(library, each), scene, conditions, folder / f"{each}{'-glasses' * glasses}")


@app.command()
def asgaze(
    folder: Path,
    assets: AssetsFolder,
    seed: Annotated[int, typer.Option(min=0, max=FIRST_TRAINING_SEED - 1, help="The first person's.")],
    people: Annotated[int, typer.Option(min=1)] = 1,
    only: Annotated[list[str] | None, typer.Option(help=f"Some of: {', '.join(TRIALS)}.")] = None,
) -> None:
    """Renders each person in each of ASGaze's experiments, with a telephoto camera."""
    library, renderer = Assets(assets), Renderer()
    for name, each in track(list(product(only or TRIALS, range(seed, seed + people))), "Rendering"):
        trial, person = TRIALS[name], Person(library, each)
        person.limbus_ovality = trial.ovality
        scene = scenes.phone(trial.surface_mm, trial.distance_mm, trial.tilt_deg, trial.head_reach)
        render_set(renderer, person, scene, trial.conditions, folder / name / str(each))


app()
