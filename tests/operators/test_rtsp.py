"""A camera publishes to MediaMTX on one test host, and gazepipe reads it from another."""

import json
import subprocess
import sys

import pytest

from tests.network import ADDRESSES, Network
from tests.support import ROOT, need, started, wait_until, without_network

SERVER, URL = ROOT / ".venv-rtsp/bin/mediamtx", f"rtsp://{ADDRESSES['lab']}:8554/eye"
CAMERA = """
import itertools, sys, time, av, numpy as np
with av.open(sys.argv[1], "w", format="rtsp", options={"rtsp_transport": sys.argv[2]}) as video:
    track = video.add_stream("libx264", 30, options={"tune": "zerolatency", "crf": "10", "g": "5"}, width=64, height=48)
    for count in itertools.count():
        image = np.full((48, 64, 3), 20 + count % 20 * 10, np.uint8)
        video.mux(track.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        time.sleep(1 / 30)
"""
READER = """
import itertools, sys
from gazepipe.operators.sources.stream import Stream
(stream := Stream(url=sys.argv[1])).open()
print([round(capture.value.image.mean() / 10) for capture in itertools.islice(stream.read(), 20)])
"""


@pytest.mark.parametrize(("offered", "blocked"), [(["udp", "tcp"], "udp"), (["udp"], None)])
def test_rtsp_gives_frames_behind_a_firewall_and_from_a_camera_with_only_udp(offered, blocked, tmp_path, write):
    need("ip", "nft")
    without_network()
    if not SERVER.exists():
        pytest.skip("needs `make rtsp`")
    log = tmp_path / "server.log"
    settings = {"rtspTransports": offered, "logDestinations": ["file"], "logFile": str(log), "paths": {"eye": {}}}
    settings |= dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
    with Network(tmp_path).build() as network:
        if blocked:
            network.cut(f"meta l4proto {blocked}")
        network.enter_context(started(write(json.dumps(settings)), prefix=network.on("lab"), command=SERVER))
        wait_until(lambda: log.exists() and "[RTSP]" in log.read_text())
        network.enter_context(started("-c", CAMERA, URL, offered[-1], prefix=network.on("lab"), command=sys.executable))
        wait_until(lambda: "is publishing" in log.read_text())
        printed = subprocess.check_output([*network.on("desk"), sys.executable, "-c", READER, URL], timeout=60)
    levels = json.loads(printed)
    assert levels == [2 + (levels[0] - 2 + step) % 20 for step in range(20)]
    assert f"with {offered[-1].upper()}" in log.read_text()
