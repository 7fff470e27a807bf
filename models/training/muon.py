"""Muon (Jordan et al., 2024): momentum whose update is made orthogonal. It needs far fewer steps than Adam.

torch's own version takes only matrices and always works in bfloat16, which most processors emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
QUINTIC = 3.4445, -4.775, 2.0315  # iterated, it pushes every singular value towards 1


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                velocity = self.state[kernel].setdefault("velocity", torch.zeros_like(kernel))
                velocity.lerp_(kernel.grad, 1 - MOMENTUM)
                update = _orthogonal(kernel.grad.lerp(velocity, MOMENTUM).flatten(1))
                kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.view(kernel.shape) * group["lr"])


def _orthogonal(matrix: Tensor) -> Tensor:
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        quartic = torch.addmm(gram, gram, gram, beta=QUINTIC[1], alpha=QUINTIC[2])
        matrix = torch.addmm(matrix, quartic, matrix, beta=QUINTIC[0])
    return matrix
