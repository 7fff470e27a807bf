"""Trains on many people and rigs, so that a few looks adapt the network to a new one.

Calibration is a ridge regression on the network's adjustments. Each step solves it on some of a person's samples, and
scores the result on the rest (Bertinetto et al., 2019), which teaches the network the adjustments that people need.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from ...tricam import ABSENT, ADJUSTMENTS, LOOK_ERROR_MM
from ..trainer import Trainer
from .network import EYE_FEATURES, POINT_SCALE_MM, TricamNetwork
from .personal import AUXILIARY_RATIO, auxiliary_loss, length
from .samples import Samples, jittered, spoiled

STEPS, PEOPLE_A_STEP, CALIBRATION_SAMPLES = 6000, 8, 13
UNADAPTED_WEIGHT, TURN_WEIGHT, PACE = 0.15, 2, 2


def train(network: TricamNetwork, people: Samples, steps: int = STEPS) -> Iterator[float]:
    """Trains on `people`, which has a row for each, and gives each step's error after calibration in millimetres."""
    people = Samples.joined([people, people.mirrored()])

    def draw() -> Samples:
        batch = _reaimed(people.at(torch.randint(len(people.eyes), (PEOPLE_A_STEP,))))
        return batch.without(torch.rand(*batch.places.shape[:3], 1) < 0.06)

    trainer = Trainer(AdaptedLoss(network), draw, pace=PACE)
    return (trainer.learn(step / steps) for step in range(steps))


class AdaptedLoss(nn.Module):
    """Gives the network's loss, and its mean error after calibration in millimetres."""

    def __init__(self, network: TricamNetwork) -> None:
        super().__init__()
        self.network = network
        self.turn = nn.Linear(EYE_FEATURES, 2)  # a label for each image alone is far richer than one point for six

    def forward(self, batch: Samples, _progress: float) -> tuple[Tensor, Tensor]:
        flat = Samples(*(part.flatten(0, 1) for part in batch))
        answer = self.network(spoiled(jittered(flat.eyes, 0.3), 0.04), flat.places)
        residuals_mm = batch.points_mm - answer.point_mm.view_as(batch.points_mm)
        adapted_mm = _after_calibration(residuals_mm, answer.adjustments_mm.unflatten(0, residuals_mm.shape[:2]))
        turn_errors = length(self.turn(answer.features).view_as(flat.turns) - flat.turns)
        loss = (
            (adapted_mm + UNADAPTED_WEIGHT * length(residuals_mm).mean()) / POINT_SCALE_MM
            + AUXILIARY_RATIO * auxiliary_loss(answer, flat.places)
            + TURN_WEIGHT * (turn_errors * (flat.places[..., 0] > ABSENT)).mean()
        )
        return loss, adapted_mm.detach()


def _after_calibration(residuals_mm: Tensor, adjustments_mm: Tensor) -> Tensor:
    shown, asked = slice(CALIBRATION_SAMPLES), slice(CALIBRATION_SAMPLES, None)
    design, wanted = adjustments_mm[:, shown].flatten(1, 2), residuals_mm[:, shown].flatten(1)[..., None]
    normal = design.mT @ design + LOOK_ERROR_MM**2 * torch.eye(ADJUSTMENTS)
    amounts = torch.linalg.solve(normal, design.mT @ wanted)
    return length(residuals_mm[:, asked] - (adjustments_mm[:, asked] @ amounts[:, None])[..., 0]).mean()


def _reaimed(people: Samples) -> Samples:
    """Gives each camera another lens and aim, and the screen another place. Neither changes the eye images."""
    count = len(people.eyes)
    zooms = (0.1 * torch.randn(count, 1, 1, 1, 1)).exp()
    places = 0.5 + (people.places - 0.5) * zooms + 0.02 * torch.randn(count, 1, 3, 1, 2)
    points_mm = people.points_mm + 5 * torch.randn(count, 1, 2)
    return people._replace(places=torch.where(people.places == ABSENT, ABSENT, places), points_mm=points_mm)
