"""Has the desktop start the pointer at login, in the home folder."""

import plistlib
import re
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from platformdirs import user_config_path

from ..calibration.profiles import config_folder
from ..pipeline.files import replacing

NAME = "gazepipe-pointer"
RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"


def start_at_login(command: Sequence[str]) -> Path:
    """Returns the file that holds the command."""
    if sys.platform == "win32":
        import winreg

        # A Run key sets no folder and holds only 260 characters, so it names a script. No console is left to close.
        call = f"subprocess.run({list(command)!r}, cwd={str(Path.home())!r}, creationflags=subprocess.CREATE_NO_WINDOW)"
        script = _write(_script(), f"import subprocess\n\n{call}\n")
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, RUN_KEY) as key:
            windowless = Path(sys.executable).with_name("pythonw.exe")
            winreg.SetValueEx(key, NAME, 0, winreg.REG_SZ, f'"{windowless}" -P "{script}"')
        return script
    if sys.platform == "darwin":
        # macOS gave the camera and the mouse to Terminal, and would give neither to a Python that launchd started.
        script = _write(_script(), f"#!/bin/sh\ncd && exec {shlex.join(command)}\n", mode=0o700)
        opening = ["/usr/bin/open", "-g", "-a", "Terminal", str(script)]
        _write(_entry(), plistlib.dumps({"Label": NAME, "ProgramArguments": opening, "RunAtLoad": True}).decode())
        return script
    fields = {"Type": "Application", "Name": "gazepipe pointer", "Exec": " ".join(map(_quoted, command))}
    lines = [f"{key}={_escaped(value)}\n" for key, value in (fields | {"Path": str(Path.home())}).items()]
    return _write(_entry(), "".join(["[Desktop Entry]\n", *lines]))


def stop_starting_at_login() -> None:
    if sys.platform == "win32":
        import winreg

        with suppress(FileNotFoundError), winreg.CreateKey(winreg.HKEY_CURRENT_USER, RUN_KEY) as key:
            winreg.DeleteValue(key, NAME)
    else:
        _entry().unlink(missing_ok=True)
    _script().unlink(missing_ok=True)


def _entry() -> Path:
    """It is a launchd agent, or an entry by the freedesktop.org Autostart specification."""
    if sys.platform == "darwin":
        return Path.home() / "Library/LaunchAgents" / f"{NAME}.plist"
    return user_config_path("autostart") / f"{NAME}.desktop"


def _script() -> Path:
    return config_folder().absolute() / f"{NAME}.{'pyw' if sys.platform == 'win32' else 'command'}"


def _write(path: Path, text: str, mode: int = 0o600) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.touch(mode)  # a camera's URL may hold a password
        draft.write_text(text, encoding="utf-8")
    return path


def _quoted(argument: str) -> str:
    if re.fullmatch(r"[\w./=:,+@-]+", argument):
        return argument
    return '"{}"'.format(re.sub(r'["`$\\]', r"\\\g<0>", argument).replace("%", "%%"))


def _escaped(value: str) -> str:
    return value.translate({ord("\\"): r"\\", ord("\n"): r"\n", ord("\r"): r"\r", ord("\t"): r"\t"})
