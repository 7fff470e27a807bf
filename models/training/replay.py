"""A replay buffer of samples. Making one costs about as much as learning from it, so each is used several times."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any

import numpy as np
import torch

PEOPLE_A_JOB, LISTING_PERIOD_S = 16, 10
MakeBatch = Callable[[Sequence[int], Sequence[Path]], Any]  # from a seed and people's files to a named tuple of arrays


class ReplayBuffer:
    """Holds the newest samples of some folders' people, while a worker makes more (data echoing; Choi et al., 2019).

    Each folder gives as many. It may still be growing, so training need not wait for rendering to end.
    """

    def __init__(self, folders: Sequence[Path], make_batch: MakeBatch, worker: Executor, size_bytes: float) -> None:
        self._folders, self._make_batch, self._worker = folders, make_batch, worker
        self._rng, self._listed_s, self._added = np.random.default_rng(), -np.inf, 0
        self._jobs = [self._submit(), self._submit()]
        first = self._jobs[0].result()
        self._capacity = PEOPLE_A_JOB * int(size_bytes / sum(column.nbytes for column in first) + 1)
        self._columns = first._make(torch.from_numpy(each).new_empty(self._capacity, *each.shape[1:]) for each in first)

    def draw(self, people: int) -> Any:
        while self._jobs[0].done():
            start = self._added % self._capacity
            for column, fresh in zip(self._columns, self._jobs[0].result(), strict=True):
                column[start : start + PEOPLE_A_JOB] = torch.from_numpy(fresh)
            self._jobs, self._added = [self._jobs[1], self._submit()], self._added + PEOPLE_A_JOB
        rows = torch.randint(min(self._added, self._capacity), (people,))
        return self._columns._make(column[rows] for column in self._columns)

    def _submit(self) -> Future[Any]:
        if time.monotonic() > self._listed_s + LISTING_PERIOD_S:
            self._paths, self._listed_s = [list(each.glob("*.npz")) for each in self._folders], time.monotonic()
        lists = (self._paths[index] for index in self._rng.integers(len(self._paths), size=PEOPLE_A_JOB))
        paths = [each[self._rng.integers(len(each))] for each in lists]
        return self._worker.submit(self._make_batch, self._rng.integers(2**32, size=2).tolist(), paths)
