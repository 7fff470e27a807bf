from collections import deque
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from statistics import fmean
from typing import Annotated

from typer import Argument, Option

from ...pipeline.errors import InputError
from ...pipeline.files import Kind, Output, writing
from . import options

FRESH_STEPS, TUNING_STEPS = 46_000, 1000
FEWEST_SAMPLES = 100
OUTPUT_NAMES = b"spreads_px", b"adjustments_mm"  # one of each network's, which ONNX keeps as text
WEIGHTS_FILE = Kind("a network from `gazepipe train`", lambda path: _is_network(path.read_bytes()))


class Network(StrEnum):
    EYE = "eye"
    TRICAM = "tricam"


def train(
    inputs: Annotated[
        list[Path],
        Argument(exists=True, help="Folders of labelled eyes. For tricam: recordings, or the simulator's samples."),
    ],
    output: Annotated[Path, Option(metavar="FILE", help="Where to write the ONNX weights.")],
    network: Annotated[Network, Option(help="Which network to train.")] = Network.EYE,
    tune: Annotated[bool, Option("--tune", help="Start from the built-in weights.")] = False,
    steps: Annotated[
        int | None, Option(min=1, help="Batches; or epochs, for one person's tricam. The default suits each kind.")
    ] = None,
    plain_loss: Annotated[bool, Option("--plain-loss", help="Cross-entropy in place of ASGaze's losses.")] = False,
    seed: Annotated[int, Option(min=0)] = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Trains a network. Use the result with --set segment.model=FILE, or network.model=FILE for tricam."""
    from ...operators.extras import needing

    with needing("train"):
        from ...models.training.weights import seed_training

    seed_training(seed)
    with writing(Output(output, WEIGHTS_FILE, overwrite), inputs) as draft:
        if network == Network.EYE:
            _train_eye(inputs, draft, steps or (TUNING_STEPS if tune else FRESH_STEPS), tune, plain_loss, seed)
        else:
            _train_tricam(inputs, draft, steps, tune)
    print(f"Wrote {output}.")


def _is_network(content: bytes) -> bool:
    return b"pytorch" in content[:16] and any(name in content for name in OUTPUT_NAMES)


def _train_eye(folders: list[Path], output: Path, steps: int, tune: bool, plain_loss: bool, seed: int) -> None:
    from ...formats.labels import check_labels
    from ...models.eye import WEIGHTS
    from ...models.training.eye import train
    from ...models.training.eye.dataset import read_eyes
    from ...models.training.network import EyeNetwork

    for folder in folders:
        check_labels(folder)
    eyes = [eye for folder in folders for eye in read_eyes(folder)]
    if not tune and not any(eye.has_points for eye in eyes):
        raise InputError(
            "These eyes have masks but no labels.csv with points, so they cannot teach from nothing. Add --tune."
        )
    network = EyeNetwork.load(WEIGHTS) if tune else EyeNetwork()
    _follow(
        train.train(network, eyes, steps, tune=tune, plain_loss=plain_loss, seed=seed), steps, "limbus off by {:.2f} px"
    )
    network.save(output)


def _train_tricam(paths: list[Path], output: Path, steps: int | None, tune: bool) -> None:
    from ...models.training.tricam import general, personal
    from ...models.training.tricam.network import TricamNetwork
    from ...models.training.tricam.samples import Samples
    from ...models.tricam import WEIGHTS
    from .samples import samples_of

    samples = Samples.joined([Samples.of(samples_of(path)) if path.is_dir() else Samples.read(path) for path in paths])
    network = TricamNetwork.load(WEIGHTS) if tune else TricamNetwork()
    if samples.points_mm.ndim > 2:  # a crowd
        _follow(general.train(network, samples, steps or general.STEPS), steps or general.STEPS, "off by {:.1f} mm")
    elif len(samples.eyes) < FEWEST_SAMPLES:
        raise InputError(
            f"{len(samples.eyes)} frames show the eyes and have a target, and training needs {FEWEST_SAMPLES}, "
            "or better some thousands. With fewer, use `gazepipe calibrate`."
        )
    else:
        (training, validation, test), epochs = personal.split(samples), steps or personal.EPOCHS
        rate = personal.TUNING_RATE if tune else personal.RATE
        _follow(personal.train(network, training, validation, epochs, rate=rate), epochs, "off by {:.1f} mm")
        print(f"Mean error on the last fifth, left out of training: {personal.errors_mm(network, test).mean():.1f} mm.")
    network.save(output)


def _follow(errors: Iterable[float], total: int, caption: str) -> None:
    from rich.progress import Progress

    recent: deque[float] = deque(maxlen=1 + total // 200)
    with Progress() as progress:
        task = progress.add_task("Training", total=total)
        for error in errors:
            recent.append(error)
            progress.update(task, advance=1, description=f"Training: {caption.format(fmean(recent))}")
