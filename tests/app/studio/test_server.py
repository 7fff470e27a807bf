"""Who is let in, what is refused, and what stays private."""

import asyncio
import http.client
import json
from urllib.parse import urlsplit

import aiohttp
import psutil
import pytest

from gazepipe.app.studio.server import MAX_REQUEST_BYTES, MAX_TABS
from tests.app.studio.actors import PERSON, serving
from tests.support import free_port, need_linux, run

SURFACE = {"size_mm": [531, 299], "size_px": [1920, 1080]}
UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """With two sources: a file, and a stream that is down and has a password."""
    folder = tmp_path_factory.mktemp("studio")
    (folder / "profiles").mkdir()
    (folder / "profiles/ann.json").write_text("precious")
    (folder / "two.yaml").write_text("nodes:\n  a: {op: camera}\n  b: {op: camera}\n  face: {op: face, in: a}")
    inputs = "--input", f"a={PERSON}", "--input", f"b=http://ann:hunter2@127.0.0.1:{free_port()}/v?key=hunter2"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAZEPIPE_CONFIG", str(folder))
        with serving("studio", folder / "two.yaml", *inputs, "--recordings", folder / "recordings") as process:
            process.folder = folder
            yield process


def status(link, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(link).netloc)
    connection.request("GET", path, headers=headers)
    return connection.getresponse().status


def talk(studio, work):
    async def connected():
        async with aiohttp.ClientSession() as client:
            return await asyncio.wait_for(work(lambda: client.ws_connect(f"{studio.link}socket")), 60)

    return run(connected())


async def view_when(socket, holds, *parts):
    while True:
        await socket.send_json({"do": "show", "parts": parts})
        if holds(view := await socket.receive_json()):
            return view


def test_it_listens_on_loopback_alone_and_calls_nobody(studio):
    need_linux("a process's sockets, which Wine does not list")
    connections = psutil.Process(studio.pid).net_connections()
    assert [each.laddr for each in connections if each.status == "LISTEN"] == [
        ("127.0.0.1", urlsplit(studio.link).port)
    ]
    assert {each.raddr.ip for each in connections if each.raddr} <= {"127.0.0.1"}


def test_only_the_printed_link_from_its_own_page_is_let_in(studio):
    link = urlsplit(studio.link)
    own = f"http://{link.netloc}"
    assert status(own, link.path) == status(own, f"{link.path}studio.js", Origin=own) == 200
    assert status(own, f"{link.path}socket", Origin=own, **UPGRADE) == 101
    for path in ("/", "/socket", f"{link.path[:-2]}/", "/%C3%BC/", "/studio.js"):
        assert status(own, path) == 403
    for origin in ("http://elsewhere.invalid", f"http://127.0.0.1:{link.port + 1}", "null"):
        assert status(own, f"{link.path}socket", Origin=origin, **UPGRADE) == 403
    assert status(own, link.path, Host=f"elsewhere.invalid:{link.port}") == 403
    assert status(own, f"{link.path}..%2Fguard.py") == status(own, f"{link.path}guard.py") == 404


def test_tabs_and_orders_have_limits(studio):
    async def work(connect):
        tabs = [await connect() for _ in range(MAX_TABS + 1)]
        assert f"already open in {MAX_TABS} tabs" in (await tabs[-1].receive()).extra
        await tabs[0].send_str(" " * (MAX_REQUEST_BYTES + 1))
        assert (await tabs[0].receive()).data == aiohttp.WSCloseCode.MESSAGE_TOO_BIG
        await asyncio.gather(*(each.close() for each in tabs))

    talk(studio, work)


@pytest.mark.parametrize(
    ("order", "words"),
    [
        *(({"do": "calibrate", "name": name}, "cannot name a profile") for name in ("../out", "<b>x</b>", "", "nul")),
        ({"do": "use_profile", "name": "../two"}, "cannot name a profile"),
        ({"do": "calibrate", "name": "ann", "replace": True}, "not a profile, so it is left alone"),
        ({"do": "calibrate", "name": "a", "surface": SURFACE | {"size_mm": [0, 1]}}, "greater than 0"),
        ({"do": "choose", "graph": "../other.yaml"}, "no such graph"),
        ({"do": "pick", "camera": "/etc", "source": "a"}, "no such camera"),
        ({"do": "rename_profile", "name": "ann", "new_name": "../out"}, "cannot name a profile"),
        ({"do": "restore_profile", "name": "ann"}, "no earlier version"),
        ({"do": "record"}, "gives no pictures"),
        ({"do": "drift"}, "Calibrate first"),
        ({"do": "dance"}, "does not match"),
    ],
)
def test_a_bad_order_is_explained_and_changes_no_file(studio, order, words):
    async def work(connect):
        async with connect() as socket:
            before = (await view_when(socket, bool))["notice"]
            await socket.send_json({"pattern": "4", "surface": SURFACE} | order)
            return (await view_when(socket, lambda view: view["notice"] != before and not view["busy"]))["notice"]

    assert words in talk(studio, work)["text"]
    assert sorted(path.name for path in studio.folder.rglob("*.*")) == ["ann.json", "two.yaml"]


def test_a_dead_camera_and_a_stalled_tab_stop_nothing_and_no_password_shows(studio):
    def both_have_answered(view):
        return "face" in view["cameras"]["input-1"] and "Waiting" not in view["cameras"]["input-2"]["trouble"]

    async def work(connect):
        await (await connect()).send_json({"do": "show", "parts": ["previews"]})  # and it never reads or asks again
        async with connect() as socket:
            await view_when(socket, lambda view: view["graph"], "graph")
            return await view_when(socket, both_have_answered, "setup", "cameras")

    view = talk(studio, work)
    assert view["setup"]["picks"] == {"a": "input-1", "b": "input-2"}
    assert {"webcam", "asgaze"} < set(view["setup"]["graphs"])
    assert "eyes" not in view["setup"]["graphs"]
    assert "Cannot open the http stream" in view["cameras"]["input-2"]["trouble"]
    assert "hunter2" not in json.dumps(view)
