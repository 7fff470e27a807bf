"""Trains the steady eye, head, signature or iris network. The cards in models/ have the recipes.

usage: python -m gazepipe.models.training --help
"""

from concurrent.futures import ProcessPoolExecutor
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import cv2
import torch
import typer
from torch import nn

from ..eye import STEADY_WEIGHTS
from .face.dataset import make_eye_batch, make_strip_batch
from .face.head import HeadNetwork, PoseLoss
from .face.signature import MatchingLoss, SignatureNetwork
from .face.steady import GazeLoss, SteadyNetwork, TaughtLoss
from .face.teacher import make_taught_batch
from .iris import dataset as close_ups
from .iris.network import IrisLoss, IrisNetwork
from .replay import MakeBatch, ReplayBuffer
from .trainer import Trainer
from .weights import Net, restore

CHECKPOINT_PERIOD_S = 60
MIN_GALLERY = 2048  # room for people who are still being rendered
PHOTOS_A_RENDER = 7  # among the pictures that a teacher labels
MOVED_SLIP = 3  # a head's strip is cut where the head was expected, which is further off than a face tracker errs


class Kind(StrEnum):
    EYE_STEADY = "eye_steady"
    HEAD = "head"
    SIGNATURE = "signature"
    IRIS = "iris"


def recipe(
    kind: Kind, start: Path | None, renders: Path, photos: Path | None, *, plain_loss: bool, clean_teacher: bool
) -> tuple[nn.Module, list[tuple[MakeBatch, list[Path]]]]:
    """Returns the objective and, for each batch that it takes, what makes its samples and from which folders."""
    if photos and kind in (Kind.SIGNATURE, Kind.IRIS):
        raise typer.BadParameter(f"The {kind} network cannot learn from photos. Leave out --photos.")
    match kind:
        case Kind.EYE_STEADY if photos:
            taught = (
                partial(make_taught_batch, teacher=start or STEADY_WEIGHTS, clean=clean_teacher),
                [renders, *[photos] * PHOTOS_A_RENDER],
            )
            return TaughtLoss(_made(SteadyNetwork(), start)), [(make_eye_batch, [renders]), taught]
        case Kind.EYE_STEADY:
            return GazeLoss(_made(SteadyNetwork(), start)), [(make_eye_batch, [renders])]
        case Kind.HEAD:
            strips = partial(make_strip_batch, slip=MOVED_SLIP), [renders, photos] if photos else [renders]
            return PoseLoss(_made(HeadNetwork(), start)), [strips]
        case Kind.SIGNATURE:
            people = max(len(list(renders.glob("*.npz"))), MIN_GALLERY)
            return MatchingLoss(_made(SignatureNetwork(), start), people), [(make_strip_batch, [renders])]
        case Kind.IRIS:
            return IrisLoss(_made(IrisNetwork(), start), plain=plain_loss), [(close_ups.make_batch, [renders])]


def _made(network: Net, start: Path | None) -> Net:
    return restore(network, start) if start else network


def main(
    network: Kind,
    renders: Annotated[Path, typer.Argument(exists=True, help="From `bench.rig portraits`; for iris, `close-ups`.")],
    run: Annotated[Path, typer.Argument(help="A folder for the checkpoint and the weights.")],
    minutes: Annotated[float, typer.Option(min=0, help="Of CPU time in all, by which the learning rate falls to 0.")],
    start: Annotated[Path | None, typer.Option(exists=True, help="Weights to train further.")] = None,
    pace: Annotated[float, typer.Option(min=0, help="A factor on the learning rate. Lower it to keep --start.")] = 1,
    photos: Annotated[Path | None, typer.Option(exists=True, help="Real faces, from `bench.rig photos`.")] = None,
    batch: Annotated[int, typer.Option(min=1, help="People in a batch, with four frames each.")] = 8,
    buffer_gb: Annotated[float, typer.Option(min=0, help="Memory for samples.")] = 6,
    bfloat16: Annotated[bool, typer.Option(help="Twice as fast if the processor has it, and else far slower.")] = False,
    plain_loss: Annotated[bool, typer.Option(help="For iris: cross-entropy in place of ASGaze's losses.")] = False,
    clean_teacher: Annotated[bool, typer.Option(help="For eye_steady: label photos before they are filmed.")] = False,
) -> None:
    """Goes on from any checkpoint. It prints an error in pixels or degrees, or the signature's loss."""
    objective, sources = recipe(network, start, renders, photos, plain_loss=plain_loss, clean_teacher=clean_teacher)
    if empty := [folder for folder in (renders, photos) if folder and not any(folder.glob("*.npz"))]:
        raise typer.BadParameter(f"{empty[0]} has no people. Make them with `python -m bench.rig`.")
    torch.set_num_threads(1)
    run.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(1, initializer=cv2.setNumThreads, initargs=(1,)) as worker:
        buffers = [ReplayBuffer(folders, make, worker, buffer_gb * 1e9 / len(sources)) for make, folders in sources]

        def draw() -> object:
            first, *others = (buffer.draw(batch) for buffer in buffers)
            return (first, *others) if others else first

        trainer = Trainer(objective, draw, pace=pace, bfloat16=bfloat16)
        if (checkpoint := run / f"{network}.pt").exists():
            trainer.resume(checkpoint)
        for figure in trainer.run(60 * minutes, CHECKPOINT_PERIOD_S):
            trainer.save(checkpoint)
            trainer.average.module.get_submodule("network").save(run / f"{network}.onnx")  # type: ignore[operator]
            print(f"{trainer.spent_s / 60:.1f} min, step {trainer.step}: {figure:.3f}", flush=True)


if __name__ == "__main__":
    typer.run(main)
