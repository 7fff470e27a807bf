"""No Mac is at hand. These run macOS's branches against stand-ins, which follow the libraries' sources."""

import os
import plistlib
import runpy
import subprocess
import sys
from types import SimpleNamespace

from gazepipe.operators.clicks import application
from gazepipe.tracking import autostart
from tests.support import need


def test_a_launch_agent_has_terminal_run_the_pointer_at_home(tmp_path, monkeypatch):
    need("sh")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(autostart, "sys", SimpleNamespace(platform="darwin"))
    script = autostart.start_at_login(["touch", name := "it's $(a) `name`"])
    (agent,) = (tmp_path / "Library/LaunchAgents").iterdir()
    assert plistlib.loads(agent.read_bytes()) == {
        "Label": agent.stem,
        "ProgramArguments": ["/usr/bin/open", "-g", "-a", "Terminal", str(script)],
        "RunAtLoad": True,
    }
    subprocess.run([script], check=True, cwd=os.sep)
    assert (tmp_path / name).exists() and not script.stat().st_mode & 0o077
    autostart.stop_starting_at_login()
    assert not agent.exists() and not script.exists()


def test_a_click_is_credited_to_the_foremost_window_that_holds_it(monkeypatch):
    windows = [
        {"kCGWindowOwnerName": name, "kCGWindowLayer": layer}
        | {"kCGWindowBounds": {"X": left, "Y": 0, "Width": width, "Height": 900}}
        for name, layer, left, width in (("Dock", 20, 0, 1440), ("Mail", 0, 700, 500), ("Safari", 0, 0, 1000))
    ]
    quartz = SimpleNamespace(
        CGWindowListCopyWindowInfo=lambda *_: windows, kCGWindowListOptionOnScreenOnly=1, kCGNullWindowID=0
    )
    monkeypatch.setitem(sys.modules, "Quartz", quartz)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        finder = runpy.run_path(application.__file__)["application_finder"]
    with finder() as find:
        assert [find(x_px, 50) for x_px in (100, 800, 1300)] == ["Safari", "Mail", "unknown"]
