import sys

import numpy as np
import psutil
import pytest

from gazepipe.pipeline import Capture, Operator, Source
from gazepipe.pipeline.buffers import BufferPool, new_buffer
from gazepipe.pipeline.distributed.placement import Placement
from gazepipe.pipeline.distributed.runtime import run_placed
from gazepipe.pipeline.graph import Graph, Node
from gazepipe.pipeline.runtime.local import run

FRAMES = 60


def address(array):
    return array.ctypes.data


class Numbered(Source[np.ndarray]):
    """Fills each frame with its number, but for the first eight bytes, which say where it was made."""

    def read(self):
        for number in range(FRAMES):
            (frame := new_buffer(300, 400)).fill(number)
            frame[0, :8].view("i8")[0] = address(frame)
            yield Capture(frame, number / 30)


class Hoard(Operator):
    """Keeps a part of every tenth frame, and gives all that those hold now."""

    def reset(self):
        self._kept = []

    def process(self, frame: np.ndarray) -> list[int]:
        self._kept += [frame[1:]] * int(frame[1, 0] % 10 == 0)
        return np.unique(self._kept).tolist()


class MadeIn(Operator):
    """Names the file behind the memory in which a sibling process, or this one, made the frame."""

    def process(self, frame: np.ndarray) -> list[str]:
        made_at = int(frame[0, :8].view("i8")[0])
        maps = (each for worker in psutil.Process().parent().children() for each in worker.memory_maps(grouped=False))
        return [each.path for each in maps if made_at in range(*(int(end, 16) for end in each.addr.split("-")))]


def reading(op):
    return Graph([Node("frames", f"{__name__}:Numbered"), Node("end", f"{__name__}:{op}", {"frame": "frames"})], "end")


def test_a_buffer_is_used_again_only_once_every_view_is_gone():
    pool = BufferPool()
    part = (first := pool.allocate(1000)).reshape(10, 100)[2:].T
    first_address = address(first)
    del first
    assert address(second := pool.allocate(1000)) != first_address
    del part
    assert address(pool.allocate(1000)) == first_address != address(second)
    assert len(pool.allocate(2000)) == 2000


@pytest.mark.parametrize("placed", [False, True])
def test_an_operator_may_keep_a_frame(placed):
    *_, last = run_placed(reading("Hoard"), Placement()) if placed else run(reading("Hoard"))
    assert last.values["end"] == list(range(0, FRAMES, 10))


@pytest.mark.skipif(sys.platform != "linux", reason="shared memory is used only on Linux")
def test_a_source_makes_its_frames_in_shared_memory():
    assert any("memfd:gazepipe" in path for path in next(run_placed(reading("MadeIn"), Placement())).values["end"])
