"""Runs a `User` as the source of a real run, one frame at a time, so that the machine's speed changes nothing."""

import json
import threading
import traceback
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

import numpy as np

from gazepipe.calibration.live import LiveCalibration
from gazepipe.operators.messages import Rays
from gazepipe.operators.pointer import panel
from gazepipe.operators.pointer.sink import Pointer
from gazepipe.pipeline import Capture, Missing, RunError, Source
from tests.calibration.simulated_person import rays_at
from tests.operators.pointer.user import User


class UserRays(Source[Rays]):
    """`script` names a generator of a user and a folder. What it returns, or its failure, goes to `result.json`.

    The script runs between two frames. While it waits for a real program, the user's time stands still.
    """

    live = True

    script: str
    folder: Path

    def open(self):
        self._result = {"failure": "The run ended before the script did."}

    def read(self):
        user, random = User(), np.random.default_rng(0)
        with _in_step_with(user) as taken:
            for seen in self._frames(user):
                if seen == "crash":
                    raise RunError("A driver gave up.")
                if isinstance(seen, str):
                    yield Capture(Missing(seen), user.t, user.t)
                else:
                    point = seen.real / user.size_px[0], seen.imag / user.size_px[1]
                    yield Capture(rays_at(point, 4 * np.sin(2 * user.t), random), user.t, user.t)
                taken.acquire()

    def close(self):
        (self.folder / "result.draft").write_text(json.dumps(self._result))
        (self.folder / "result.draft").replace(self.folder / "result.json")

    def _frames(self, user):
        try:
            self._result = {"value": (yield from resolve_name(self.script)(user, self.folder))}
        except GeneratorExit:
            raise
        except BaseException:  # pytest's own failures are no Exception
            self._result = {"failure": traceback.format_exc()}


@contextmanager
def _in_step_with(user):
    """Gives a semaphore that is released once the mouse and the screen show what a frame has done.

    The user does not wait for a change of progress. A fit takes none of their time, and no limit is set by the wall
    clock: the pointer has its own, on the frames' clock.
    """
    taken, outgoing, fit = threading.Semaphore(0), Pointer.outgoing, LiveCalibration.fit

    def after_each_frame(pointer):
        before, user.view = user.scene(), pointer._panel._wanted
        pointer._hands._job.result()
        if user.scene() != before:
            pointer._panel.show_now(user.view)
        taken.release()
        return outgoing(pointer)

    def fit_between_frames(live):
        fitted = fit(live)
        for thread in threading.enumerate():
            if thread.name == "fit":
                thread.join()
        return fitted

    with (
        patch.object(Pointer, "outgoing", after_each_frame),
        patch.object(LiveCalibration, "fit", fit_between_frames),
        patch.object(LiveCalibration, "_unless_done"),
        patch.object(panel, "PATIENCE_S", None),
    ):
        yield taken


def graph_for(script, folder):
    nodes = {
        "rays": {
            "op": f"{__name__}:UserRays",
            "script": f"{script.__module__}:{script.__name__}",
            "folder": str(folder),
        },
        "mapper": {"op": "mapper", "in": "rays"},
        "smooth": {"op": "smooth", "in": "mapper"},
    }
    (folder / "result.json").unlink(missing_ok=True)
    (path := folder / "user.yaml").write_text(json.dumps({"nodes": nodes}))
    return path


def result_in(folder):
    result = json.loads((folder / "result.json").read_text())
    assert "failure" not in result, result["failure"]
    return result["value"]
