"""A Linux machine's cameras, which a test plugs in and pulls out. As a program, it is `gazepipe` on that machine."""

import json
import shutil
import sys
import time
from pathlib import Path
from uuid import uuid4

import cv2
import numpy as np

from gazepipe.app.cli.main import main
from gazepipe.operators.sources import camera, devices
from tests.app.studio.actors import CAMERA_DELAY_S, REACTION_S, frames_by_target, rendered_target, serving, swaying
from tests.support import need_linux

FPS = 12


def rolled(image):
    """A second view, from a camera that hangs askew."""
    height, width = image.shape[:2]
    return cv2.warpAffine(image, cv2.getRotationMatrix2D((width / 2, height / 2), 25, 1), (width, height))


def pair(image):
    """The person twice, side by side, and smaller on the right."""
    smaller = cv2.warpAffine(image, cv2.getRotationMatrix2D((640, 360), 0, 0.8), image.shape[1::-1])
    return np.hstack([image[:, 320:-320], smaller[:, 320:-320]])


VIEWS = {
    "level": lambda image: image,
    "rolled": rolled,
    "narrow": lambda image: np.ascontiguousarray(image[:, image.shape[1] // 8 : -image.shape[1] // 8]),
    "pair": pair,
    "dim": lambda image: image // 4,
}


class Machine:
    """Its cameras all film one person."""

    sent = 0

    def __init__(self, folder):
        need_linux("the links and names in /sys")
        self.folder, self.numbers = folder, {}
        for name in ("dev", "sys"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        self._looks = []
        self.look_at((0.5, 0.5), delay_s=0)

    def serving(self, *arguments, **variables):
        return serving(*arguments, command=[sys.executable, "-m", __name__, self.folder], **variables)

    def install(self, patch):
        install(self.folder, patch.setattr)

    def plug(self, name, number=None, *, port=None, model=None, view="level"):
        """Like the kernel, it gives the lowest number that is free."""
        number = min(set(range(9)) - set(self.numbers.values())) if number is None else number
        self.numbers[name], port = number, port or name
        (interface := self.folder / "usb" / port / f"{port}:1.0").mkdir(parents=True, exist_ok=True)
        for mark, text in {"idVendor": "046d", "idProduct": "0825", "serial": "SN0001"}.items():
            (interface.parent / mark).write_text(f"{text}\n")
        (about := self.folder / "draft").mkdir()
        (about / "device").symlink_to(interface)
        (about / "index").write_text("0\n")
        (about / "name").write_text(f"{model or name}: {model or name}\n")
        self._write(f"dev/video{number}", {"plug": str(uuid4()), "view": view})
        about.rename(self.folder / f"sys/video{number}")

    def unplug(self, name):
        shutil.rmtree((self.folder / f"sys/video{self.numbers[name]}").rename(self.folder / "gone"))  # all at once
        (self.folder / f"dev/video{self.numbers.pop(name)}").unlink()

    def show(self, name, view):
        """With None, the camera stalls."""
        self._write(device := f"dev/video{self.numbers[name]}", _read(self.folder / device) | {"view": view})

    def look_at(self, point, delay_s=REACTION_S + CAMERA_DELAY_S):
        self._looks = [*self._looks[-3:], (time.time() + delay_s, rendered_target(frames_by_target(), point))]
        self._write("looks", self._looks)

    def _write(self, name, content):
        (draft := self.folder / "draft.json").write_text(json.dumps(content))
        draft.replace(self.folder / name)


def _read(path):
    try:
        return json.loads(path.read_text())
    except FileNotFoundError:
        return {}


def install(folder, put=setattr):
    class Capture:
        _file, _plug, _count = None, None, 0

        def open(self, number, _):
            self._file = folder / f"dev/video{number}"
            self._plug = _read(self._file).get("plug")
            return self._plug is not None

        def grab(self):
            while self._plug:
                time.sleep(1 / FPS - time.time() % (1 / FPS))
                if (device := _read(self._file)).get("plug") != self._plug:
                    break
                if device["view"]:
                    self._view = VIEWS[device["view"]]
                    return True
            return False

        def retrieve(self):
            looks = _read(folder / "looks")
            target = next((target for due_s, target in reversed(looks) if due_s <= time.time()), looks[0][1])
            return True, self._view(swaying(frames_by_target()[tuple(target)], int(time.time() * FPS)))

        def release(self):
            self._plug = None

        def set(self, *_):
            pass

        def get(self, _):
            return 0

    for name, value in {"SYSTEM": "linux", "DEVICES": folder / "dev", "DESCRIPTIONS": folder / "sys"}.items():
        put(devices, name, value)
    put(camera, "BACKEND", cv2.CAP_V4L2)
    put(cv2, "VideoCapture", Capture)


if __name__ == "__main__":
    install(Path(sys.argv.pop(1)))
    frames_by_target()
    main()
