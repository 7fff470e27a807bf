"""Input past a limit is refused by name, in a process whose memory and processor time are capped."""

import io
import struct
import sys
import zlib

import av
import cv2
import numpy as np
import pytest

from tests.support import need_linux, started

# One process tries them all, since starting it is most of the cost.
TRIAL = """
import resource, sys, av, psutil
from pathlib import Path
from gazepipe import InputError, graphs
from gazepipe.operators.events.areas_file import read_areas
from gazepipe.operators.sources.media import read_pictures, read_video
from gazepipe.pipeline.graph.graph_file import expand
from gazepipe.formats.profile import Profile

resource.setrlimit(resource.RLIMIT_DATA, [psutil.Process().memory_info().data + (400 << 20)] * 2)
resource.setrlimit(resource.RLIMIT_CPU, [20, 20])
READERS = {".yaml": lambda path: expand(path, graphs.FOLDER), ".csv": read_areas, ".json": Profile.load}
READERS[".mov"] = lambda path: next(read_video(path))
for path in map(Path, sys.argv[1:]):
    try:
        READERS.get(path.suffix, lambda path: next(read_pictures(path)))(path)
    except InputError as error:
        print(path.name, error)
"""
REFUSALS = {
    "vast.png": "30000x30000, and the limit is 8192",
    "vast.jpg": "12000x12000, and the limit is 8192",
    "vast.mov": "8192",
    "endless.yaml": "limit of 128 KiB",
    "merges.yaml": "aliases",
    "nested.yaml": "at most 500 nodes",
    "long.csv": "longer than 4096",
    "many.csv": "more than 1000 areas",
    "deep.json": "damaged",
}


def png(side_px):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header, rows = struct.pack(">IIBBBBB", side_px, side_px, 1, 0, 0, 0, 0), bytes((side_px // 8 + 1) * side_px)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows, 1)) + chunk(b"IEND", b"")


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    need_linux("caps on memory and processor time")
    folder, video = tmp_path_factory.mktemp("limits"), io.BytesIO()
    jpeg = cv2.imencode(".jpg", np.zeros((12000, 12000), np.uint8))[1].tobytes()
    with av.open(video, "w", format="mov") as file:
        packet = av.Packet(jpeg)
        packet.stream, packet.pts, packet.dts = file.add_mux_stream("mjpeg", 25, width=12000, height=12000), 0, 0
        file.mux(packet)
    merges = (f"k{n}: &k{n} {{<<: [{', '.join([f'*k{n - 1}'] * 9)}], a{n}: *k{n - 1}}}\n" for n in range(1, 25))
    files = {
        "vast.png": png(30000),
        "vast.jpg": jpeg,
        "vast.mov": video.getvalue(),
        "merges.yaml": "k0: &k0 {a: 1}\n" + "".join(merges),
        "long.csv": "name,x,y,width,height\n" + "a" * 5_000_000,
        "many.csv": "name,x,y,width,height\n" + "a,0,0,1,1\n" * 1_000_000,
        "deep.json": "[" * 1_000_000,
    }
    for level, name in enumerate(["nested", *"123456"]):
        op = "camera" if name == "6" else f"{level + 1}.yaml"
        files[f"{name}.yaml"] = "nodes:\n" + "".join(f"  n{n}: {{op: {op}}}\n" for n in range(25))
    for name, data in files.items():
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    (folder / "endless.yaml").symlink_to("/dev/zero")
    with started("-c", TRIAL, *(folder / name for name in REFUSALS), command=sys.executable) as process:
        printed, errors = process.communicate(timeout=120)
    assert process.returncode == 0, printed + errors
    return dict(line.split(" ", 1) for line in printed.splitlines())


def test_each_is_refused_within_the_caps(refusals):
    assert {name: refusals.get(name) for name, words in REFUSALS.items() if words not in refusals.get(name, "")} == {}
