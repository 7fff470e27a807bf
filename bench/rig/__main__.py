"""The simulator's command line: `python -m bench.rig --help`."""

import os
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

# Each worker process draws on one core.
os.environ.setdefault("LP_NUM_THREADS", "0")
os.environ.setdefault("OMP_NUM_THREADS", "1")

from . import scenes
from .close_ups import write_close_ups
from .patches import render_patches
from .photo_portraits import write_photo_portraits
from .portraits import USUAL, WIDE, write_portraits
from .recordings import FPS, Conditions, Sitting, render_sittings
from .trials import TRIALS
from .tricam_samples import SEATS_DEG, Session, in_parts, render_sessions

app = typer.Typer(add_completion=False, no_args_is_help=True)
AssetsFolder = Annotated[Path, typer.Option(exists=True, file_okay=False, help="The head model, skins and rooms.")]
FIRST_TRAINING_SEED = 1000  # lower seeds are the people that tests and benchmarks use
TestSeed = Annotated[int, typer.Option(min=0, max=FIRST_TRAINING_SEED - 1, help="The first person's.")]
TrainingSeed = Annotated[int, typer.Option(min=FIRST_TRAINING_SEED, help="The first person's.")]
Photos = Annotated[Path, typer.Option(exists=True, file_okay=False, help="Real faces that may be trained on.")]
People = Annotated[int, typer.Option(min=1)]


@app.callback()
def main() -> None:
    """Renders simulated people, with the truth about where they look."""


@app.command()
def patches(
    folder: Path,
    assets: AssetsFolder,
    seed: TrainingSeed = FIRST_TRAINING_SEED,
    people: People = 1200,
    steep: Annotated[bool, typer.Option(help="From far below, with wide looks.")] = False,
) -> None:
    """Renders labelled eyes for `gazepipe train`."""
    render_patches(assets, range(seed, seed + people), folder, steep=steep)


@app.command()
def portraits(
    folder: Path,
    assets: AssetsFolder,
    photos: Photos,
    seed: TrainingSeed = FIRST_TRAINING_SEED,
    people: People = 1000,
    wide: Annotated[bool, typer.Option(help="Turns heads up to 50 degrees from the camera.")] = False,
) -> None:
    """Writes what the networks for eyes, heads and signatures train on. A run that was stopped goes on where it was."""
    write_portraits(assets, photos, range(seed, seed + people), folder, WIDE if wide else USUAL)


@app.command()
def photos(folder: Path, photos: Photos) -> None:
    """Writes the real faces that the head network also trains on."""
    write_photo_portraits(photos, folder)


@app.command()
def close_ups(
    folder: Path, assets: AssetsFolder, seed: TrainingSeed = FIRST_TRAINING_SEED, people: People = 800
) -> None:
    """Writes what the iris network trains on. A run that was stopped goes on where it was."""
    write_close_ups(assets, range(seed, seed + people), folder)


@app.command()
def webcam(
    folder: Path,
    assets: AssetsFolder,
    seed: TestSeed,
    people: People = 1,
    hard: Annotated[bool, typer.Option(help="Add poor light, distortion, compression, blinks and speech.")] = True,
    glasses: bool = False,
    still: Annotated[bool, typer.Option(help="Keep the head still during calibration.")] = False,
    skin_albedo: Annotated[
        float | None,
        typer.Option(min=0.02, max=0.6, help="Everyone's, and nothing else changes. Dark is 0.1, light 0.35."),
    ] = None,
) -> None:
    """Renders a calibration and a test recording of each person, at a monitor with a webcam on top."""
    sittings = []
    for each in range(seed, seed + people):
        conditions = Conditions.hard(each, glasses=glasses) if hard else Conditions(glasses=glasses)
        conditions = replace(conditions, skin_albedo=skin_albedo)
        scene = scenes.webcam(np.random.default_rng(each), scenes.STILL if still else scenes.SWAYING)
        sittings.append(Sitting(each, scene, conditions, folder / f"{each}{'-glasses' * glasses}"))
    render_sittings(assets, sittings)


@app.command()
def multiview(
    folder: Path,
    assets: AssetsFolder,
    seed: TestSeed,
    people: People = 1,
    browsing: Annotated[bool, typer.Option(help="Add a recording of 200 looks, to click on.")] = False,
) -> None:
    """Renders each person before three cameras: a calibration, a test, and a test from a seat 30 degrees aside."""
    sittings = []
    for each in range(seed, seed + people):
        scene = scenes.tricam(np.random.default_rng(each))
        if not browsing:
            del scene.tasks["browsing"]
        sittings.append(Sitting(each, scene, replace(Conditions.hard(each), lively=False), folder / str(each)))
    render_sittings(assets, sittings)


@app.command()
def crowd(
    file: Path,
    assets: AssetsFolder,
    seed: TrainingSeed = FIRST_TRAINING_SEED,
    people: People = 600,
) -> None:
    """Renders 32 Tri-Cam samples of each person, each at another rig, for the shipped Tri-Cam weights."""
    sessions = []
    for each in range(seed, seed + people):
        width_mm = float(np.random.default_rng(each).uniform(340, 720))
        sessions.append(Session(each, 32, (width_mm, width_mm * 0.58), calibrates=True))
    rendered = render_sessions(assets, sessions)
    np.savez(file, allow_pickle=False, **{name: np.stack([each[name] for each in rendered]) for name in rendered[0]})


@app.command()
def tricam(folder: Path, assets: AssetsFolder, seed: TestSeed, people: People = 1, samples: int = 4000) -> None:
    """Renders each person's Tri-Cam samples for the paper's experiments: two rigs, nine seats, and 13 points."""
    folder.mkdir(parents=True, exist_ok=True)
    files: dict[str, list[Session]] = {}
    for each in range(seed, seed + people):
        files[f"{each}-monitor"] = in_parts(each, samples, scenes.TRICAM_MONITOR_MM)
        files[f"{each}-points"] = [Session(each, 13, calibrates=True, part=samples + part) for part in range(5)]
        files[f"{each}-seats"] = [Session(each, samples // 50, seat_deg=angle_deg) for angle_deg in SEATS_DEG]
    files[f"{seed}-laptop"] = in_parts(seed, samples, scenes.TRICAM_LAPTOP_MM)
    rendered = iter(render_sessions(assets, [session for sessions in files.values() for session in sessions]))
    for name, sessions in files.items():
        parts = [next(rendered) for _ in sessions]
        arrays = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        np.savez_compressed(folder / name, allow_pickle=False, **arrays)


@app.command()
def asgaze(
    folder: Path,
    assets: AssetsFolder,
    seed: TestSeed,
    people: People = 1,
    only: Annotated[list[str] | None, typer.Option(help=f"Some of: {', '.join(TRIALS)}.")] = None,
    continuous: Annotated[bool, typer.Option(help="30 frames a second, with saccades, as the paper filmed.")] = True,
) -> None:
    """Renders each person in each of ASGaze's experiments, with a telephoto camera."""
    sittings = []
    for name, each in product(only or TRIALS, range(seed, seed + people)):
        trial = TRIALS[name]
        scene = scenes.phone(trial.surface_mm, trial.distance_mm, trial.tilt_deg, trial.head_reach)
        fps = 30 if continuous else FPS
        sittings.append(Sitting(each, scene, trial.conditions, folder / name / str(each), trial.ovality, fps))
    render_sittings(assets, sittings)


if __name__ == "__main__":
    app()
