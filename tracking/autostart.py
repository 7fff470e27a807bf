"""Has the desktop start a command at login, by the freedesktop.org Autostart specification."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_config_path

from ..pipeline import InputError
from ..pipeline.files import replacing


def entry_path() -> Path:
    if sys.platform != "linux":
        raise InputError(
            "Starting at login is set up for you on Linux only. Add `gazepipe pointer` to the Startup folder "
            "on Windows, or to Login Items on macOS."
        )
    return user_config_path("autostart") / "gazepipe-pointer.desktop"


def start_at_login(command: Sequence[str]) -> Path:
    """Returns the file that has the command run in the home folder."""
    fields = {"Type": "Application", "Name": "gazepipe pointer", "Exec": " ".join(map(_quoted, command))}
    lines = [f"{key}={_escaped(value)}\n" for key, value in (fields | {"Path": str(Path.home())}).items()]
    (path := entry_path()).parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.touch(0o600)  # a camera's URL may hold a password
        draft.write_text("".join(["[Desktop Entry]\n", *lines]), encoding="utf-8")
    return path


def _quoted(argument: str) -> str:
    if re.fullmatch(r"[\w./=:,+@-]+", argument):
        return argument
    return '"{}"'.format(re.sub(r'["`$\\]', r"\\\g<0>", argument).replace("%", "%%"))


def _escaped(value: str) -> str:
    return value.translate({ord("\\"): r"\\", ord("\n"): r"\n", ord("\r"): r"\r", ord("\t"): r"\t"})
