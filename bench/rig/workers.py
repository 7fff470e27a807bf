"""Spreads rendering over the processor's cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar

import cv2
from rich.progress import track

from .arrays import Array
from .assets import Assets
from .renderer import Renderer

Job = TypeVar("Job")
Result = TypeVar("Result")


@cache
def equipment(folder: Path) -> tuple[Renderer, Assets, list[Array]]:
    """This process's renderer, the assets, and the rooms among them."""
    cv2.setNumThreads(1)
    assets = Assets(folder)
    return Renderer(), assets, [assets.room(name) for name in assets.rooms]


def in_parallel(work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    with ProcessPoolExecutor() as pool:
        yield from track(pool.map(work, jobs), "Rendering", len(jobs))
