"""Gives a source the memory to decode its frames into. The runtime chooses where that memory lies."""

import math
import weakref
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar

import numpy as np
from numpy.typing import NDArray

Buffer = NDArray[np.uint8]
Allocator = Callable[[int], Buffer]  # gives a flat array of so many bytes
SPARE_BUFFERS = 4

allocator: ContextVar[Allocator] = ContextVar("allocator", default=lambda size_bytes: np.empty(size_bytes, np.uint8))


def new_buffer(*shape: int) -> Buffer:
    """Returns an array of bytes to fill, which stays the caller's for as long as anything refers to it."""
    return allocator.get()(math.prod(shape)).reshape(shape)


def lend(memory: memoryview, when_free: Callable[[], object]) -> Buffer:
    """Returns the memory as an array, and calls `when_free` once that and all views of it are gone."""
    flat = np.frombuffer(memory, np.uint8)
    weakref.finalize(flat, when_free).atexit = False  # numpy makes every later view point at `flat`
    return flat


class BufferPool:
    """A pool uses buffers again. The system may take them back, and clearing new pages costs a millisecond a frame."""

    def __init__(self) -> None:
        self._spare: deque[memoryview] = deque(maxlen=SPARE_BUFFERS)

    def allocate(self, size_bytes: int) -> Buffer:
        memory = self._spare.pop() if self._spare else None
        if memory is None or len(memory) != size_bytes:
            memory = np.empty(size_bytes, np.uint8).data
        return lend(memory, lambda: self._spare.append(memory))
