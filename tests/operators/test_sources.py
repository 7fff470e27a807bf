import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path

import av
import cv2
import msgpack
import numpy as np
import pytest
import zmq

from gazepipe import InputError, Tracker
from gazepipe.operators.sources.arrays import Arrays
from gazepipe.operators.sources.images import Images
from gazepipe.operators.sources.stream import Stream, stream_name
from gazepipe.operators.sources.video import Video
from gazepipe.operators.sources.zeromq_frames import ZeromqFrames
from gazepipe.pipeline import Missing
from gazepipe.pipeline.sockets import connected
from tests.support import free_port, sample_frames, wait_until, write_video


def flat(level):
    return np.full((48, 64, 3), level, np.uint8)


def levels(captures):
    return [each.value if isinstance(each.value, Missing) else round(each.value.image.mean() / 10) for each in captures]


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le", "gray"])
def test_a_video_is_read_upright_with_its_true_times(tmp_path, pixels):
    lying = flat(0)
    lying[:, 32:] = 255
    path = write_video(tmp_path / "a b: ü.mp4", [lying] * 4, [0, 30, 200, 250], pixels, rotation_deg=90)
    captures = list(Video(path=path).read())
    assert [capture.time_s for capture in captures] == pytest.approx([0, 0.03, 0.2, 0.25])
    # The flag counts counter-clockwise, which brings the right side to the top.
    assert captures[0].value.lens.size_px == (48, 64)
    assert (captures[0].value.image[:28].mean(), captures[0].value.image[36:].mean()) == pytest.approx((255, 0), abs=4)


def test_pictures_are_ordered_by_number_and_a_damaged_one_keeps_its_place(tmp_path):
    for name, level in (("f2.jpg", 20), ("f10.PNG", 100), ("f1.jpg", 10), ("._f1.jpg", 250)):
        cv2.imwrite(tmp_path / name, flat(level))
    (tmp_path / "Thumbs.db").write_text("x")
    (tmp_path / "f3.jpg").write_text("x")
    assert levels(Images(path=tmp_path).read()) == [1, 2, Missing("unreadable"), 10]


def test_arrays_may_be_grey_have_alpha_or_carry_times():
    captures = list(Arrays(frames=[flat(10)[..., 0], (np.dstack([flat(20), flat(255)[..., 0]]), 7.5)]).read())
    assert levels(captures) == [1, 2]
    assert captures[1].time_s == 7.5


@pytest.mark.parametrize("frame", [flat(1) / 2, flat(1).T, "picture", np.zeros((2, 9000, 3), np.uint8)])
def test_an_array_that_is_no_picture_is_refused(frame):
    with pytest.raises(InputError, match="Frame 0"):
        list(Arrays(frames=[frame]).read())


@contextmanager
def mjpeg_server(stall_first):
    visits = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            visits.append(self.path)
            jpegs = [cv2.imencode(".jpg", flat(level))[1].tobytes() for level in range(10, 130, 10)]
            part = b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"
            body, stalls = b"".join(part % (len(jpeg), jpeg) for jpeg in jpegs), stall_first and len(visits) == 1
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=cut")
            self.send_header("Content-Length", len(body) + 9999 * stalls)
            self.end_headers()
            self.wfile.write(body)
            time.sleep(3 * stalls)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/video"
        server.shutdown()


@pytest.mark.parametrize("stall", [False, True])
def test_a_stream_is_read_to_its_end_and_reconnected_after_a_stall(stall, caplog):
    with mjpeg_server(stall) as url, closing(Stream(url=f"{url}?token=hunter2", timeout_s=1)) as stream:
        stream.open()
        seen = levels(islice(stream.read(), 40))
    assert seen[-12:] == list(range(1, 13))
    assert (Missing("no_camera") in seen) == stall
    assert [message.split()[0] for message in caplog.messages] == ["Lost", "Pictures"] * stall + ["The"]
    assert "hunter2" not in caplog.text


def test_h264_is_read_from_ffmpegs_own_server():
    url = f"http://127.0.0.1:{free_port()}/live.ts"

    def serve():
        with av.open(url, "w", format="mpegts", options={"listen": "1"}) as video:
            track = video.add_stream("libx264", 30, options={"tune": "zerolatency", "crf": "10"}, width=64, height=48)
            for level in range(10, 210, 10):
                video.mux(track.encode(av.VideoFrame.from_ndarray(flat(level), "bgr24")))
            video.mux(track.encode())

    def opens():
        with suppress(InputError):
            return stream.open() is None

    threading.Thread(target=serve, daemon=True).start()
    with closing(Stream(url=url)) as stream:
        wait_until(opens)
        assert levels(islice(stream.read(), 20)) == list(range(1, 21))


@pytest.mark.parametrize("rest", ["a:hunter2@cam/v", "a:hunter2/@hunter2@cam", "cam/hunter2", "cam?key=a@hunter2"])
def test_a_streams_name_holds_no_secret(rest):
    assert stream_name(f"rtsp://{rest}") in ("rtsp stream from cam", "rtsp stream")


def test_a_stream_that_is_absent_at_the_start_can_be_waited_for():
    with closing(Stream(url=f"http://127.0.0.1:{free_port()}/v", wait=True)) as stream:
        stream.open()
        assert next(stream.read()).value.reason == "no_camera"


def test_a_streams_credentials_stay_out_of_errors():
    port = free_port()
    with pytest.raises(InputError, match=f"127.0.0.1:{port}") as error:
        Stream(url=f"http://ann:hunter2@127.0.0.1:{port}/v?token=hunter2").open()
    assert "hunter2" not in str(error.value)
    assert error.value.__suppress_context__


@pytest.mark.parametrize("url", ["rtsp:/ann:hunter2@cam/v", "rtsp://cam/hunter2", "srt://cam?passphrase=hunter2"])
def test_a_url_that_was_mistyped_or_misplaced_keeps_its_secret(url, load):
    for mistake in (
        lambda: list(Tracker().track(Path(url))),
        lambda: Tracker().calibrate(url),
        lambda: Tracker(url),
        lambda: Tracker(settings={"camera.number": url}),
        lambda: load(f"nodes:\n  camera:\n    url: {url}\n    url: {url}"),
    ):
        with pytest.raises(InputError) as error:
            mistake()
        assert "hunter2" not in str(error.value)


def test_another_program_feeds_a_graph(profile):
    address, images = f"tcp://127.0.0.1:{free_port()}", sample_frames(count=4)
    raw = [{"image": image.tobytes(), "width": 1280, "height": 720, "t": n / 10} for n, image in enumerate(images[:3])]
    packed = {"image": cv2.imencode(".png", images[3])[1].tobytes(), "t": 0.3}
    with connected(zmq.PUSH, address) as sender:
        sender.send(b"\xc1")
        for message in [{"image": b"short", "width": 9, "height": 9}, {"image": b""}, *raw, packed, {"end": True}]:
            sender.send(msgpack.packb(message))
        fed = list(Tracker(profile=profile, settings={"camera.live": False}).track(f"zmq+{address}"))
    direct = Tracker(profile=profile).track((image, n / 10) for n, image in enumerate(images))
    assert [(point.t, point.x) for point in fed] == [(point.t, point.x) for point in direct]


def test_frames_that_have_queued_up_are_counted_and_only_the_newest_is_decoded():
    source = ZeromqFrames(address=f"tcp://127.0.0.1:{free_port()}")
    source.open()
    messages = [{"image": cv2.imencode(".jpg", flat(level))[1].tobytes()} for level in (10, 20)]
    with closing(source), connected(zmq.PUSH, source.address) as sender:
        for message in messages:
            sender.send(msgpack.packb(message))
        time.sleep(2)  # nothing tells when both have come
        newest = next(captures := source.read())
        for message in (messages[0], {"end": True}):
            sender.send(msgpack.packb(message))
        assert (levels([newest, *captures]), newest.dropped) == ([2, 1], 1)
