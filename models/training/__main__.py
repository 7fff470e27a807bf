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

from .face.dataset import make_eye_batch, make_strip_batch
from .face.head import HeadNetwork, PoseLoss
from .face.signature import MatchingLoss, SignatureNetwork
from .face.steady import GazeLoss, SteadyNetwork
from .iris import dataset as close_ups
from .iris.network import IrisLoss, IrisNetwork
from .replay import MakeBatch, ReplayBuffer
from .trainer import Trainer
from .weights import Net, restore

CHECKPOINT_PERIOD_S = 60
MIN_GALLERY = 2048  # room for people who are still being rendered
MOVED_SLIP = 3  # a head's strip is cut where the head was expected, which is further off than a face tracker errs


class Kind(StrEnum):
    EYE_STEADY = "eye_steady"
    HEAD = "head"
    SIGNATURE = "signature"
    IRIS = "iris"


def recipe(kind: Kind, start: Path | None, people: int, *, plain_loss: bool) -> tuple[nn.Module, MakeBatch]:
    """Returns the objective, and what makes its samples."""
    match kind:
        case Kind.EYE_STEADY:
            return GazeLoss(_made(SteadyNetwork(), start)), make_eye_batch
        case Kind.HEAD:
            return PoseLoss(_made(HeadNetwork(), start)), partial(make_strip_batch, slip=MOVED_SLIP)
        case Kind.SIGNATURE:
            return MatchingLoss(_made(SignatureNetwork(), start), max(people, MIN_GALLERY)), make_strip_batch
        case Kind.IRIS:
            return IrisLoss(_made(IrisNetwork(), start), plain=plain_loss), close_ups.make_batch


def _made(network: Net, start: Path | None) -> Net:
    return restore(network, start) if start else network


def main(
    network: Kind,
    renders: Annotated[Path, typer.Argument(exists=True, help="From `bench.rig portraits`; for iris, `close-ups`.")],
    run: Annotated[Path, typer.Argument(help="A folder for the checkpoint and the weights.")],
    minutes: Annotated[float, typer.Option(min=0, help="Of CPU time in all, by which the learning rate falls to 0.")],
    start: Annotated[Path | None, typer.Option(exists=True, help="Weights to train further.")] = None,
    pace: Annotated[float, typer.Option(min=0, help="A factor on the learning rate. Lower it to keep --start.")] = 1,
    photos: Annotated[Path | None, typer.Option(exists=True, help="For head: from `bench.rig photos`.")] = None,
    batch: Annotated[int, typer.Option(min=1, help="People in a batch, with four frames each.")] = 8,
    buffer_gb: Annotated[float, typer.Option(min=0, help="Memory for samples.")] = 6,
    bfloat16: Annotated[bool, typer.Option(help="Twice as fast if the processor has it, and else far slower.")] = False,
    plain_loss: Annotated[bool, typer.Option(help="For iris: cross-entropy in place of ASGaze's losses.")] = False,
) -> None:
    """Goes on from any checkpoint. It prints an error in pixels or degrees, or the signature's loss."""
    if photos and network is not Kind.HEAD:
        raise typer.BadParameter("Only the head network can learn from photos, whose gaze is unknown.")
    folders = [renders, photos] if photos else [renders]
    if empty := [folder for folder in folders if not any(folder.glob("*.npz"))]:
        raise typer.BadParameter(f"{empty[0]} has no people. Make them with `python -m bench.rig`.")
    people = len(list(renders.glob("*.npz")))
    torch.set_num_threads(1)
    run.mkdir(parents=True, exist_ok=True)
    objective, make_batch = recipe(network, start, people, plain_loss=plain_loss)
    with ProcessPoolExecutor(1, initializer=cv2.setNumThreads, initargs=(1,)) as worker:
        draw = partial(ReplayBuffer(folders, make_batch, worker, buffer_gb * 1e9).draw, batch)
        trainer = Trainer(objective, draw, pace=pace, bfloat16=bfloat16)
        if (checkpoint := run / f"{network}.pt").exists():
            trainer.resume(checkpoint)
        for figure in trainer.run(60 * minutes, CHECKPOINT_PERIOD_S):
            trainer.save(checkpoint)
            trainer.average.module.get_submodule("network").save(run / f"{network}.onnx")  # type: ignore[operator]
            print(f"{trainer.spent_s / 60:.1f} min, step {trainer.step}: {figure:.3f}", flush=True)


if __name__ == "__main__":
    typer.run(main)
