from collections import deque
from pathlib import Path
from statistics import fmean
from typing import Annotated

from typer import Argument, Option

from ..pipeline.errors import InputError

FRESH_STEPS, TUNING_STEPS = 46_000, 1000


def train(
    folders: Annotated[list[Path], Argument(exists=True, file_okay=False, help="Labelled eyes.")],
    output: Annotated[Path, Option(metavar="FILE", help="Where to write the ONNX weights.")],
    tune: Annotated[bool, Option("--tune", help="Start from the built-in weights.")] = False,
    steps: Annotated[
        int | None, Option(min=1, help=f"{FRESH_STEPS} by default, or {TUNING_STEPS} with --tune.")
    ] = None,
    plain_loss: Annotated[bool, Option("--plain-loss", help="Cross-entropy in place of ASGaze's losses.")] = False,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Trains the eye network. Use the result with --set segment.model=FILE."""
    from rich.progress import Progress

    from ..models.eye import WEIGHTS
    from ..pipeline.files import check_writable, replacing

    try:
        from ..models.training.dataset import read_eyes
        from ..models.training.train import Trainer
    except ModuleNotFoundError as error:
        raise InputError(f'Training needs {error.name}. In gazepipe\'s folder, run: pip install ".[train]"') from error

    check_writable(output)
    eyes = [eye for folder in folders for eye in read_eyes(folder)]
    if not tune and not any(eye.has_points for eye in eyes):
        raise InputError(
            "These eyes have masks but no labels.csv with points, so they cannot teach from nothing. Add --tune."
        )
    trainer, steps = (
        Trainer(eyes, start=WEIGHTS if tune else None, plain_loss=plain_loss, seed=seed),
        steps or (TUNING_STEPS if tune else FRESH_STEPS),
    )
    recent_px: deque[float] = deque(maxlen=200)
    with Progress() as progress:
        task = progress.add_task("Training", total=steps)
        for limbus_px, _ in trainer.steps(steps):
            recent_px.append(limbus_px)
            progress.update(task, advance=1, description=f"Training: limbus off by {fmean(recent_px):.2f} px")
    with replacing(output) as draft:
        trainer.network.save(draft)
    print(f"Wrote {output}.")
