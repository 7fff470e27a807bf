"""The steady eye network, which also knows which way the head faces, and its loss."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...eye import CROP_SIZE_PX, EYEBALL, LIMBUS, OUTPUTS, POINTS
from ..losses import point_loss, without_bias
from ..network import WIDTHS, UNet, full_precision
from ..weights import export
from .dataset import EyeBatch
from .teacher import TaughtBatch

COARSEST_CELLS, HIDDEN, FEATURES = 12, 128, 48
POINT_SCALE_PX, FACING_SCALE = 6, 0.25
POINT_WEIGHTS = 1, 0, 0.2, 0.2, 0.3, 0.2
GAZE_WEIGHT, BIAS_WEIGHT, MASK_WEIGHT = 2.5, 0.15, 6


class SteadyNetwork(UNet):
    """Corrects the eyeball's centre by the head's turn, as a crop shows too little of the skull to tell that.

    Its mask is read from the cells that vote, which spares the U-Net's dearest level.
    """

    corrected: Tensor

    def __init__(self) -> None:
        super().__init__(CROP_SIZE_PX, channels=3, points=len(POINTS), mask_level=1)
        cues = 2 * len(POINTS) + 2
        self.summary, self.cues = nn.Linear(WIDTHS[-1] * COARSEST_CELLS, HIDDEN), nn.Linear(cues, HIDDEN)
        self.features, self.correction = nn.Linear(HIDDEN, FEATURES), nn.Linear(FEATURES + cues, 4)
        nn.init.zeros_(self.correction.weight)
        nn.init.zeros_(self.correction.bias)
        self.register_buffer("corrected", (torch.arange(len(POINTS)) == EYEBALL).float()[:, None], False)

    def forward(self, crops: Tensor, facings: Tensor) -> tuple[Tensor, Tensor, Tensor]:  # type: ignore[override]
        scores, points_px, sigmas_px = self.decode(levels := self.encode(crops))
        summary = self.summary(levels[-1].flatten(1))
        with full_precision(summary):
            shape = ((points_px - points_px[:, LIMBUS : LIMBUS + 1]) / POINT_SCALE_PX).flatten(1)
            cues = torch.cat([shape, facings / FACING_SCALE], 1)
            features = torch.tanh(self.features(functional.relu(summary.float() + self.cues(cues))))
            steps = self.corrected * self.correction(torch.cat([features, cues], 1))[:, None]
        return scores, points_px + steps[..., :2], sigmas_px * steps[..., 2:].exp()

    def save(self, path: Path) -> None:
        crops = torch.zeros(2, *CROP_SIZE_PX[::-1], 3, dtype=torch.uint8)
        export(self, path, {"crops": crops, "facings": torch.zeros(2, 2)}, list(OUTPUTS))


class GazeLoss(nn.Module):
    """Gives the network's loss, and its mean error of gaze in pixels.

    No picture shows just where an eyeball sits behind its lids, and calibration finds that out anyway. So an error
    that all of a person's frames share costs little, and the network learns to be steady instead of guessing.
    """

    point_weights: Tensor

    def __init__(self, network: SteadyNetwork) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("point_weights", torch.tensor(POINT_WEIGHTS)[:, None], False)

    def forward(self, batch: EyeBatch[Tensor], _progress: float) -> tuple[Tensor, Tensor]:
        scores, points_px, sigmas_px = self.answers(batch)
        errors_px = points_px - batch.points_px
        points = (self.point_weights * point_loss(errors_px, sigmas_px)).sum(-2).mean()

        gaze_sigmas_px = torch.hypot(sigmas_px[..., LIMBUS, :].detach(), sigmas_px[..., EYEBALL, :])
        gaze_px, bias_px = without_bias(errors_px[..., LIMBUS, :] - errors_px[..., EYEBALL, :], gaze_sigmas_px)
        gaze = GAZE_WEIGHT * point_loss(gaze_px, gaze_sigmas_px).mean() + BIAS_WEIGHT * bias_px.abs().mean()
        return points + gaze + MASK_WEIGHT * _cross_entropy(scores, batch.shares), gaze_px.detach().norm(dim=-1).mean()

    def answers(self, batch: EyeBatch[Tensor] | TaughtBatch[Tensor]) -> list[Tensor]:
        answers = self.network(batch.crops.flatten(0, 2), batch.facings.flatten(0, 2))
        return [each.unflatten(0, batch.crops.shape[:3]) for each in answers]


class TaughtLoss(GazeLoss):
    """Adds the loss of distillation (Hinton et al., 2015), on a second batch that a teacher has labelled."""

    def forward(  # type: ignore[override]
        self, batches: tuple[EyeBatch[Tensor], TaughtBatch[Tensor]], progress: float
    ) -> tuple[Tensor, Tensor]:
        rendered, taught = batches
        scores, points_px, sigmas_px = self.answers(taught)
        errors_px = points_px - taught.points_px
        points = (self.point_weights * errors_px.abs() / taught.sigmas_px.sqrt()).sum(-2).mean()
        gaze_sigmas_px = torch.hypot(taught.sigmas_px[..., LIMBUS, :], taught.sigmas_px[..., EYEBALL, :])
        gaze = ((errors_px[..., LIMBUS, :] - errors_px[..., EYEBALL, :]).abs() / gaze_sigmas_px.sqrt()).mean()
        # The sigmas are copied. Learned from these errors, they would only say how near the teacher is.
        sigmas = (sigmas_px / taught.sigmas_px).log().abs().mean()
        loss, figure = super().forward(rendered, progress)
        return loss + points + GAZE_WEIGHT * gaze + sigmas + MASK_WEIGHT * _cross_entropy(scores, taught.shares), figure


def _cross_entropy(scores: Tensor, shares: Tensor) -> Tensor:
    """Returns the mask's loss. `shares` lacks the background, which has what the sclera and the iris leave."""
    logits = scores[..., 1:, :, :].float() - scores[..., :1, :, :]
    total = torch.logaddexp(functional.softplus(logits[..., 0, :, :]), logits[..., 1, :, :])
    return (total - (shares * logits).sum(-3) / 255).mean()
