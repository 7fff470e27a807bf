import time

from gazepipe.pipeline import Capture, Source
from gazepipe.pipeline.graph import Graph, Node
from gazepipe.pipeline.runtime.local import run


class EveryThird(Source[int]):
    live = True

    def read(self):
        return (Capture(number, time.perf_counter(), dropped=2) for number in range(2, 30, 3))


def test_frames_that_a_source_passes_over_keep_their_numbers():
    packets = list(run(Graph([Node("camera", f"{__name__}:EveryThird")], "camera")))
    assert [packet.stamp.frame for packet in packets] == [packet.values["camera"] for packet in packets]
    assert len(packets) + sum(packet.dropped for packet in packets) == 30
