import asyncio
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.request import urlopen

import aiohttp
import pytest

from bench.accuracy.scan_paths import gaze_at
from gazepipe import Event
from gazepipe.pipeline import Stamp
from gazepipe.pipeline.publisher import MAX_CLIENTS, MAX_REQUEST_BYTES
from tests.scripted import NASTY, live, operator
from tests.support import free_port, wait_until


def talk(port, conversation):
    async def main():
        async with aiohttp.ClientSession(
            f"http://127.0.0.1:{port}", connector=aiohttp.TCPConnector(limit=0)
        ) as session:
            await conversation(lambda **options: session.ws_connect("/ws", **options))

    with ThreadPoolExecutor() as thread:  # playwright may have a loop running on this one
        thread.submit(asyncio.run, main()).result()


def test_a_browser_follows_the_gaze_and_sends_markers(browser):
    with live("websocket", port=(port := free_port())) as player, browser.new_page() as page:
        page.goto(f"http://127.0.0.1:{port}")
        page.click("button")
        at_the_point = """() => {
            const dot = document.querySelector("#dot").getBoundingClientRect();
            return Math.hypot(dot.x + dot.width / 2 - innerWidth / 4, dot.y + dot.height / 2 - innerHeight / 10) < 1;
        }"""
        page.wait_for_function(at_the_point)
        before = time.time()
        page.evaluate("label => tracker.mark(label)", NASTY)
        assert wait_until(player.labels) == [NASTY]
        assert before - 0.01 <= player.epoch + player.markers[0].t <= time.time()


def test_other_sites_long_messages_and_a_crowd_are_turned_away():
    async def conversation(connect):
        for headers in ({"Origin": "null"}, {"Origin": "http://site.invalid", "Host": "site.invalid"}):
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await connect(headers=headers)
        crowd = [await connect(origin="http://localhost:3000") for _ in range(MAX_CLIENTS)]
        with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
            await connect()
        await crowd[0].send_str("x" * (MAX_REQUEST_BYTES + 1))
        assert (await crowd[0].receive()).data == aiohttp.WSCloseCode.MESSAGE_TOO_BIG

    with operator("websocket", port=(port := free_port()), origins="http://localhost:3000/"):
        talk(port, conversation)


def test_a_client_that_stalls_or_vanishes_holds_up_nobody():
    async def conversation(connect):
        stalled, good, gone = [await connect() for _ in range(3)]
        gone._response.close()
        await good.send_str("not a marker")
        await asyncio.to_thread(wait_until, lambda: len(sink._outboxes) == 2)
        for start in itertools.count(0, 100):  # until the system's buffers are full, however much they hold
            backed_up = any(outbox.full() for outbox in tuple(sink._outboxes))
            for frame in range(start, start + 100):
                sink.process(gaze_at(0.25, 0.1), Stamp(frame, 0), [Event("marker", 0, label="x" * 10_000)])
            got = [await good.receive_json() for _ in range(200)]
            assert [each["frame"] for each in got[::2]] == list(range(start, start + 100))
            if backed_up:
                break
        assert {outbox.maxsize for outbox in tuple(sink._outboxes)} == {1000}
        assert (await stalled.receive_json())["x_px"] == 480

    with operator("websocket", port=(port := free_port())) as sink:
        talk(port, conversation)


def test_a_copy_of_the_script_waits_for_a_run_and_takes_no_marker_into_it(browser, tmp_path):
    with operator("websocket", port=(port := free_port())):
        (tmp_path / "gazepipe.js").write_bytes(urlopen(f"http://127.0.0.1:{port}/gazepipe.js").read())
    (tmp_path / "index.html").write_text("""<script type="module">
        import { Gazepipe } from "./gazepipe.js";
        const tracker = new Gazepipe();
        let runs = 0, open = false;
        tracker.addEventListener("open", () => { open = true; tracker.mark(`run ${++runs}`) });
        tracker.addEventListener("close", () => { open = false; document.title = `${runs} ended` });
        setInterval(() => open || tracker.mark("between runs"), 5);
    </script>""")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        Thread(target=site.serve_forever, daemon=True).start()
        with browser.new_page() as page:
            page.goto(origin := f"http://127.0.0.1:{site.server_port}")
            for ended in range(2):
                page.wait_for_function(f"document.title === '{ended} ended'")
                with live("websocket", port=port, origins=origin) as player:
                    assert wait_until(player.labels) == [f"run {ended + 1}"]
        site.shutdown()
