"""The loop that trains one network for a given time or step by step, and can go on from a checkpoint."""

import time
from collections.abc import Callable, Iterator
from itertools import filterfalse
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from .muon import Muon

MUON_RATE, ADAM_RATE, MAX_GRADIENT_NORM, WARM_UP_STEPS = 0.005, 0.001, 5, 100
SNAPSHOTS, SNAPSHOT_DECAY = 100, 0.93  # so the average reaches back over about a seventh of the run


class Trainer:
    """Minimises an objective, which takes a batch and the share of training done, and gives the loss and a figure.

    After `run`, the weights to use are those of `average`, which carry over better (Izmailov et al., 2018).
    """

    def __init__(
        self, objective: nn.Module, draw: Callable[[], object], *, pace: float = 1, bfloat16: bool = False
    ) -> None:
        objective.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._objective, self._draw, self._bfloat16 = objective.train(), draw, bfloat16
        self.average = AveragedModel(objective, multi_avg_fn=get_ema_multi_avg_fn(SNAPSHOT_DECAY), use_buffers=True)
        self.step, self.spent_s = 0, 0.0
        weights = [weight for weight in objective.parameters() if weight.requires_grad]
        self._rates = {
            torch.optim.AdamW(filterfalse(_is_matrix, weights), weight_decay=0.01, fused=True): pace * ADAM_RATE,
            Muon(filter(_is_matrix, weights), weight_decay=0.04): pace * MUON_RATE,
        }

    def run(self, total_s: float, period_s: float) -> Iterator[float]:
        """Trains until it has had so much CPU time in all. After each period it yields that period's mean figure."""
        while self.spent_s < total_s:
            figures, until_s = [], min(self.spent_s + period_s, total_s)
            while self.spent_s < until_s:
                began_s = time.process_time()
                figures.append(self.learn(self.spent_s / total_s))
                self.spent_s += time.process_time() - began_s
                if self.average.n_averaged < SNAPSHOTS * self.spent_s / total_s:
                    self.average.update_parameters(self._objective)
            yield sum(figures) / len(figures)

    def learn(self, progress: float) -> float:
        """Takes one step, and returns its figure."""
        autocast = torch.autocast("cpu", torch.bfloat16, self._bfloat16)
        with autocast:
            loss, figure = self._objective(self._draw(), progress)
        loss.backward()
        nn.utils.clip_grad_norm_(self._objective.parameters(), MAX_GRADIENT_NORM)
        self.step += 1
        share = min(self.step / WARM_UP_STEPS, 1 - progress)  # the rate warms up, and then falls evenly to nothing
        for optimiser, rate in self._rates.items():
            optimiser.param_groups[0]["lr"] = rate * share
            with autocast:
                optimiser.step()
            optimiser.zero_grad()
        return float(figure)

    def save(self, path: Path) -> None:
        states = [self._objective.state_dict(), self.average.state_dict(), *(each.state_dict() for each in self._rates)]
        torch.save({"step": self.step, "spent_s": self.spent_s, "states": states}, draft := path.with_suffix(".draft"))
        draft.replace(path)

    def resume(self, path: Path) -> None:
        checkpoint = torch.load(path)
        self.step, self.spent_s = checkpoint["step"], checkpoint["spent_s"]
        objective, average, *optimisers = checkpoint["states"]
        self._objective.load_state_dict(objective)
        self.average.load_state_dict(average)
        for optimiser, state in zip(self._rates, optimisers, strict=True):
            optimiser.load_state_dict(state)


def _is_matrix(weight: Tensor) -> bool:
    """Tells whether Muon suits a weight: a hidden layer, and not the few rows that read the input or answer."""
    return weight.ndim > 1 and len(weight) >= 16 and weight[0].numel() >= 100
