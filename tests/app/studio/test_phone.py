import ssl
import time
from contextlib import closing, suppress
from itertools import islice

import aiohttp
import cv2
import numpy as np
import pytest

from gazepipe.app.studio.guard import MAX_UPLOAD_BYTES
from gazepipe.app.studio.phone import HEADER, Phone, captured_s
from gazepipe.operators.messages import Frame
from gazepipe.pipeline import Missing
from gazepipe.pipeline.clock import ClockOffset
from tests.app.studio.actors import chromium, serving, tab
from tests.support import is_private, run

# While `cut`, whatever a socket sends is lost, and so is its goodbye. It also keeps each stream from the camera.
CUTTABLE = """
    Object.assign(window, { cut: false, streams: [] });
    for (const name of ["send", "close"]) {
        const real = WebSocket.prototype[name];
        WebSocket.prototype[name] = function (...given) { (this.lost ||= cut) || real.apply(this, given) };
    }
    const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wishes) => streams[streams.push(await ask(wishes)) - 1];
"""


@pytest.fixture
def phone():
    with closing(Phone()) as phone:
        phone.open()
        yield phone


def test_a_phones_browser_feeds_frames_with_their_capture_times(browser, phone, tmp_path):
    picture = np.zeros((360, 640, 3), np.uint8)
    picture[:, :320] = 40, 90, 200
    planes = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420).tobytes()
    (tmp_path / "camera.y4m").write_bytes(b"YUV4MPEG2 W640 H360 F30:1 Ip C420jpeg\nFRAME\n" + planes)
    fakes = "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"
    with chromium(browser, *fakes, f"--use-file-for-fake-video-capture={tmp_path / 'camera.y4m'}") as handset:
        page = handset.new_page(ignore_https_errors=True, viewport={"width": 390, "height": 844})
        page.goto(phone.invitation["link"])
        frames = ((each, time.time()) for each in islice(phone.read(), 200) if isinstance(each.value, Frame))
        captures, arrivals = zip(*islice(frames, 8), strict=True)
        page.wait_for_selector("#state.good")
        page.focus("#toggle")
        page.keyboard.press("Enter")
        assert Missing("no_camera") in (each.value for each in islice(phone.read(), 20))
    image = captures[-1].value.image
    assert image[:, :300].mean((0, 1)) == pytest.approx([40, 90, 200], abs=15)
    assert image[:, 340:].mean() < 5
    assert (np.diff([capture.time_s for capture in captures[2:]]) > 0).all()
    assert all(0 < arrival - capture.unix_time < 20 for capture, arrival in zip(captures, arrivals, strict=True))


def test_capture_times_are_free_of_the_networks_jitter():
    rng, clock, ahead_s, receipt = np.random.default_rng(0), ClockOffset(), 5000, (0, 0)
    for taken_s in np.arange(100, 103, 1 / 30):
        sent_s = taken_s + 0.04
        now_s = sent_s + 0.004 + rng.exponential(0.03)
        found_s = captured_s(clock, taken_s + ahead_s, sent_s + ahead_s, *receipt, now_s=now_s)
        receipt = now_s + 0.004 + rng.exponential(0.03) + ahead_s, now_s
    assert found_s == pytest.approx(taken_s, abs=0.002)


def test_the_link_is_needed_and_uploads_and_phones_are_limited(phone, config):
    link, (pem,) = phone.invitation["link"], config.glob("certificates/*")
    assert is_private(pem)

    async def work():
        trusting = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=pem))
        async with aiohttp.ClientSession(connector=trusting) as client:
            assert (await client.get(f"{link[:-2]}/")).status == 403
            first, second = [await client.ws_connect(f"{link}socket") for _ in range(2)]
            assert "Another phone" in (await second.receive()).extra
            for jpeg in (b"no picture", cv2.imencode(".jpg", np.zeros((8, 9000), np.uint8))[1].tobytes()):
                await first.send_bytes(HEADER.pack(1, 1, 0, 0) + jpeg)
                await first.receive()
                assert next(phone.read()).value == Missing("unreadable")
            with suppress(ConnectionError):
                await first.send_bytes(bytes(MAX_UPLOAD_BYTES + 1))
            assert (await first.receive()).type != aiohttp.WSMsgType.TEXT
            assert next(phone.read()).value == Missing("no_camera")

    run(work())


def test_a_phone_outlasts_a_cut_network_a_reload_a_double_tap_and_another_graph(browser):
    fakes = "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"
    with serving("studio") as studio, tab(browser, studio.link) as page, chromium(browser, *fakes) as handset:
        page.click("#add-phone")
        link = page.wait_for_selector("#phone-link:not(:empty)").inner_text()
        phone = handset.new_page(ignore_https_errors=True, viewport={"width": 390, "height": 844})
        phone.add_init_script(CUTTABLE)
        phone.goto(link)
        phone.check("#front")
        phone.wait_for_selector("#state.good")
        phone.reload()
        assert phone.is_checked("#front")
        phone.wait_for_selector("#state.good")

        phone.evaluate("cut = true")
        phone.wait_for_selector("#state:has-text('does not answer')")
        phone.evaluate("cut = false")
        phone.wait_for_selector("#state.good")

        phone.click("#toggle")
        phone.wait_for_selector("#state:text('The camera is off')")
        phone.wait_for_timeout(600)
        phone.dblclick("#toggle")
        phone.wait_for_selector("#state.good")
        assert phone.evaluate("streams.filter((each) => each.active).length") == 1

        for graph in ("multiview", "asgaze"):
            page.select_option("#graph", graph)
            page.wait_for_selector(f"#command:has-text('run {graph} --input phone')", state="attached")
        page.wait_for_selector("#hint:has-text('No face')")
        assert page.text_content("#phone-link") == link
