"""Shared memory that one stage writes large arrays into, and its neighbours on the host read in place.

It is an anonymous file, so it ends with the last process that holds it, however that ends. Each block starts with its
size and one byte for each reader. The writer sets that byte, and the reader clears it when its last view of the
array is gone. So an operator may keep an array as long as it likes, and no message is spent on saying so.

A source may decode straight into a block, which the writer then holds too, and sends without a copy.
"""

import math
import mmap
import os
import struct
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..buffers import Buffer, lend

SIZE_BYTES = 1 << 30  # of addresses; only the pages in use take memory
CAPACITY = struct.Struct("Q")
HEADER_BYTES = 256
MAX_READERS = HEADER_BYTES - CAPACITY.size
SHARED_COPY_BYTES = 4 << 20
_helper = ThreadPoolExecutor(1)
_UNREAD = bytes(MAX_READERS)


def create_arena() -> int | None:
    """Returns a file descriptor, on Linux. Elsewhere such a file would put faces on the disk, so there is none."""
    if not hasattr(os, "memfd_create"):
        return None
    descriptor = os.memfd_create("gazepipe")
    os.ftruncate(descriptor, SIZE_BYTES)
    return descriptor


def _copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Splits a large copy over two threads, since one core cannot use all the memory's bandwidth."""
    if source.nbytes < SHARED_COPY_BYTES:
        np.copyto(target, source)
        return
    half = len(source) // 2
    other_half = _helper.submit(np.copyto, target[half:], source[half:])
    np.copyto(target[:half], source[:half])
    other_half.result()


class Arena:
    """An arena maps that memory. A `tag` is a byte from 1 to 255 that changes when a run recovers from a fault."""

    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, SIZE_BYTES)
        self._address = np.frombuffer(self._memory, np.uint8).ctypes.data
        self._lent: dict[int, bool] = {}  # the blocks that this process holds, and whether each has been sent
        self._claiming = Lock()

    def allocate(self, size_bytes: int) -> Buffer:
        """Returns an array in shared memory, or an ordinary one if there is no room. Any thread may call this."""
        with self._claiming:
            if (block := self._free_block(size_bytes)) is None:
                return np.empty(size_bytes, np.uint8)
            self._lent[block] = False
        return lend(self._contents(block, size_bytes), lambda: self._lent.pop(block))

    def write(self, array: NDArray[Any], readers: Iterable[int], tag: int) -> int | None:
        """Returns where the array now lies, or None if there is no room."""
        block = self._block_of(array)
        # A reader has only one byte for a block, so an array that is sent again is copied.
        if not (array.flags.c_contiguous and self._lent.get(block) is False):
            shared = self.allocate(array.nbytes)
            if (block := self._block_of(shared)) not in self._lent:
                return None
            _copy(array, shared.view(array.dtype).reshape(array.shape))
        self._lent[block] = True
        for reader in readers:
            self._memory[block + CAPACITY.size + reader] = tag
        return block

    def view(self, block: int, dtype: np.dtype[Any], shape: list[int], reader: int, tag: int) -> NDArray[Any]:
        contents = self._contents(block, math.prod(shape) * dtype.itemsize).toreadonly()
        return lend(contents, lambda: self._release(block + CAPACITY.size + reader, tag)).view(dtype).reshape(shape)

    def release_older(self, reader: int, tag: int) -> None:
        """Frees what a reader's dead predecessor held."""
        for block, _ in self._blocks():
            if self._memory[block + CAPACITY.size + reader] != tag:
                self._memory[block + CAPACITY.size + reader] = 0

    def _release(self, flag: int, tag: int) -> None:
        if self._memory[flag] == tag:
            self._memory[flag] = 0

    def _contents(self, block: int, size_bytes: int) -> memoryview:
        return memoryview(self._memory)[block + HEADER_BYTES : block + HEADER_BYTES + size_bytes]

    def _block_of(self, array: NDArray[Any]) -> int:
        """Returns the block that starts with this array, if there is one."""
        return array.ctypes.data - self._address - HEADER_BYTES

    def _blocks(self) -> Iterator[tuple[int, int]]:
        block = 0
        while capacity := CAPACITY.unpack_from(self._memory, block)[0]:
            yield block, capacity
            block += HEADER_BYTES + capacity

    def _free_block(self, size_bytes: int) -> int | None:
        end = 0
        for block, capacity in self._blocks():
            fits = capacity >= size_bytes and block not in self._lent
            if fits and self._memory[block + CAPACITY.size : block + HEADER_BYTES] == _UNREAD:
                return block
            end = block + HEADER_BYTES + capacity
        capacity = 1 << (size_bytes - 1).bit_length()  # so that arrays of changing size can share blocks
        if end + 2 * HEADER_BYTES + capacity > SIZE_BYTES:
            return None
        CAPACITY.pack_into(self._memory, end, capacity)
        return end
