"""Trains the face, signature or iris network. The cards in models/ have the recipes.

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

from ..eye import WEIGHTS
from .face import dataset as portraits
from .face.losses import GazeLoss
from .face.network import FaceNetwork
from .face.signature import MatchingLoss, SignatureNetwork
from .iris import dataset as close_ups
from .iris.network import IrisLoss, IrisNetwork
from .network import EyeNetwork
from .replay import ReplayBuffer
from .trainer import Trainer

CHECKPOINT_PERIOD_S = 60
MIN_GALLERY = 2048  # room for people who are still being rendered


class Kind(StrEnum):
    EYE_STRIP = "eye_strip"
    SIGNATURE = "signature"
    IRIS = "iris"


def objective_for(kind: Kind, start: Path | None, people: int, *, plain_loss: bool) -> nn.Module:
    if kind is Kind.IRIS:
        return IrisLoss(IrisNetwork.load(start) if start else IrisNetwork(), plain=plain_loss)
    if kind is Kind.SIGNATURE:
        return MatchingLoss(SignatureNetwork.load(start) if start else SignatureNetwork(), max(people, MIN_GALLERY))
    return GazeLoss(FaceNetwork.load(start) if start else FaceNetwork(EyeNetwork.load(WEIGHTS)))


def main(
    network: Kind,
    renders: Annotated[Path, typer.Argument(exists=True, help="From `bench.rig portraits`; for iris, `close-ups`.")],
    run: Annotated[Path, typer.Argument(help="A folder for the checkpoint and the weights.")],
    minutes: Annotated[float, typer.Option(min=0, help="Of CPU time in all, by which the learning rate falls to 0.")],
    start: Annotated[Path | None, typer.Option(exists=True, help="Weights to train further.")] = None,
    batch: Annotated[int, typer.Option(min=1, help="People in a batch, with four frames each.")] = 8,
    buffer_gb: Annotated[float, typer.Option(min=0, help="Memory for samples.")] = 6,
    bfloat16: Annotated[bool, typer.Option(help="Twice as fast if the processor has it, and else far slower.")] = False,
    plain_loss: Annotated[bool, typer.Option(help="For iris: cross-entropy in place of ASGaze's losses.")] = False,
) -> None:
    """Goes on from any checkpoint. It prints an error in pixels, or the signature's loss."""
    if not (people := len(list(renders.glob("*.npz")))):
        raise typer.BadParameter(f"{renders} has no renders. Make them with `python -m bench.rig`.")
    torch.set_num_threads(1)
    run.mkdir(parents=True, exist_ok=True)
    objective = objective_for(network, start, people, plain_loss=plain_loss)
    make_batch = close_ups.make_batch if network is Kind.IRIS else portraits.make_batch
    objective.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    with ProcessPoolExecutor(1, initializer=cv2.setNumThreads, initargs=(1,)) as worker:
        draw = partial(ReplayBuffer(renders, make_batch, worker, buffer_gb * 1e9).draw, batch)
        trainer = Trainer(objective, draw, bfloat16=bfloat16)
        if (checkpoint := run / f"{network}.pt").exists():
            trainer.resume(checkpoint)
        for figure in trainer.run(60 * minutes, CHECKPOINT_PERIOD_S):
            trainer.save(checkpoint)
            trainer.average.module.get_submodule("network").save(run / f"{network}.onnx")  # type: ignore[operator]
            print(f"{trainer.spent_s / 60:.1f} min, step {trainer.step}: {figure:.3f}", flush=True)


if __name__ == "__main__":
    typer.run(main)
