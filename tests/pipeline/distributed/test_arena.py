import os

import numpy as np
import pytest

from gazepipe.pipeline.distributed.arena import SIZE_BYTES, Arena, create_arena

ARRAY = np.arange(60_000, dtype="f4").reshape(200, 300)


@pytest.fixture
def ends():
    if (descriptor := create_arena()) is None:
        pytest.skip("shared memory is used only on Linux")
    yield Arena(descriptor), Arena(descriptor)
    os.close(descriptor)


def test_a_block_is_used_again_only_when_every_reader_has_let_go(ends):
    writer, reader = ends
    block = writer.write(ARRAY.T, [0, 1], tag=1)
    first, second = (reader.view(block, ARRAY.dtype, [300, 200], index, tag=1) for index in (0, 1))
    np.testing.assert_array_equal(first, ARRAY.T)
    part = second[10:20]
    del first, second
    assert writer.write(ARRAY, [0], tag=1) != block
    del part
    assert writer.write(ARRAY, [0], tag=1) == block


def test_a_new_reader_frees_what_its_predecessor_held(ends):
    writer, reader = ends
    old, new = writer.write(ARRAY, [0], tag=1), writer.write(ARRAY, [0], tag=2)
    reader.release_older(0, tag=2)
    assert writer.write(ARRAY, [0], tag=2) == old
    assert writer.write(ARRAY, [0], tag=2) not in (old, new)


def test_an_array_that_does_not_fit_is_left_to_the_socket(ends):
    assert ends[0].write(np.broadcast_to(np.uint8(0), SIZE_BYTES), [0], tag=1) is None


def test_an_array_that_was_made_there_is_sent_in_place_but_only_once(ends):
    writer, reader = ends
    made = writer.allocate(1000).reshape(10, 100)
    turned, first, again = (writer.write(each, [0], tag=1) for each in (made.T, made, made))
    made.fill(7)
    seen = [reader.view(block, made.dtype, [1000], 0, tag=1).max() for block in (turned, first, again)]
    assert seen == [0, 7, 0]
    assert [writer.write(made, [0], tag=1) for _ in range(3)].count(first) == 0  # the writer still holds it
    del made
    assert writer.write(np.ones(1000, "u1"), [0], tag=1) == first
