"""This machine's cameras: which there are, how to know one again, and why one gives no pictures."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2

SYSTEM: str = sys.platform
# Windows' default, Media Foundation, gives no way to ask for MJPEG.
BACKEND = {"linux": cv2.CAP_V4L2, "win32": cv2.CAP_DSHOW, "darwin": cv2.CAP_AVFOUNDATION}.get(SYSTEM, cv2.CAP_ANY)
DEVICES, DESCRIPTIONS = Path("/dev"), Path("/sys/class/video4linux")
AT = " @ "  # in an identity, between the model and the port
UNPLUGGED = "it is not plugged in. Plug it in, or choose another. `gazepipe doctor` lists them."
PERMISSIONS = {
    "win32": "let desktop apps use it in Settings > Privacy & security > Camera",
    "darwin": "answer macOS's question or let your terminal use it in System Settings > Privacy & Security > Camera",
}


class Device(NamedTuple):
    """A device is a camera that is plugged in. Its number may be another camera's tomorrow, but not its identity."""

    number: int
    identity: str  # as in "Desk Cam: 046d 0825 5C1E @ 1-2:1.0"


def list_cameras() -> list[Device]:
    """Opens none of them, so it may be called often."""
    if SYSTEM != "linux":
        from cv2_enumerate_cameras import enumerate_cameras

        return [_device(each.index, each.name, (each.vid, each.pid), each.path) for each in enumerate_cameras(BACKEND)]
    found = []
    for about in DESCRIPTIONS.glob("video*"):
        with suppress(OSError):  # it has just been unplugged
            # A USB camera has further devices, with an index above 0, that give only metadata.
            if _text(about / "index") == "0":
                port = (about / "device").resolve() if (about / "device").exists() else about
                marks = (port.parent / name for name in ("idVendor", "idProduct", "serial"))
                number, name = int(about.name.removeprefix("video")), _text(about / "name")
                found.append(_device(number, name, [_text(each) for each in marks if each.exists()], port.name))
    return sorted(found)


def is_identity(text: str) -> bool:
    return AT in text


def name_of(identity: str) -> str:
    return identity.partition(":")[0].strip()


def find_camera(identity: str, candidates: Iterable[Device]) -> Device | None:
    """Returns the camera with that identity, or else the only one of its model, which has moved to another port.

    Cameras of one model often share a serial number, so leave out any that is known to be another.
    """
    alike = [each for each in candidates if each.identity.rpartition(AT)[0] == identity.rpartition(AT)[0]]
    return next((each for each in alike if each.identity == identity), alike[0] if len(alike) == 1 else None)


def ask_for_permission() -> None:
    """macOS asks the user only if the first camera is opened on the main thread."""
    if SYSTEM == "darwin":
        cv2.VideoCapture(0, BACKEND).release()


def why_dark(number: int, *, opened: bool) -> str:
    """Returns the cause and the fix, to follow the camera's name."""
    device, busy = DEVICES / f"video{number}", "it is busy. Close the other program that is using it."
    if SYSTEM != "linux":
        permit = PERMISSIONS.get(SYSTEM, "let this program use it")
        return (
            busy if opened else f"it is unplugged, forbidden or busy. Plug it in, {permit}, and close other programs."
        )
    if not device.exists():
        return UNPLUGGED
    if not os.access(device, os.R_OK | os.W_OK):
        return f"you are forbidden to use {device}. Run `sudo usermod -aG video $USER`, and log in again."
    if number not in [each.number for each in list_cameras()]:
        return f"{device} gives no pictures. See `gazepipe doctor` for the numbers that do."
    return busy


def _device(number: int, name: str, marks: Iterable[object], port: str) -> Device:
    return Device(number, f"{name}: {' '.join(str(each) for each in marks if each)}{AT}{port or number}")


def _text(path: Path) -> str:
    return path.read_text(errors="replace").strip()
