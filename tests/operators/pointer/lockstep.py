"""Runs a `User` as the source of a real run, one frame at a time, so that none is dropped however slow the machine."""

import json
import traceback
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from threading import Semaphore
from unittest.mock import patch

import numpy as np

from gazepipe.operators.messages import Rays
from gazepipe.operators.pointer.sink import Pointer
from gazepipe.pipeline import Capture, Missing, RunError, Source
from tests.calibration.simulated_person import rays_at
from tests.operators.pointer.user import User
from tests.support import wait_until


class UserRays(Source[Rays]):
    """`script` names a generator of a user and a folder. What it returns, or its failure, goes to `result.json`."""

    live = True

    script: str
    folder: Path

    def read(self):
        user, random = User(), np.random.default_rng(0)
        result = {}

        def frames():
            try:
                result["value"] = yield from resolve_name(self.script)(user, self.folder)
            except Exception:
                result["failure"] = traceback.format_exc()

        with _seeing(user) as shown:
            for seen in frames():
                if seen == "crash":
                    raise RunError("A driver gave up.")
                if isinstance(seen, str):
                    yield Capture(Missing(seen), user.t, user.t)
                else:
                    point = seen.real / user.size_px[0], seen.imag / user.size_px[1]
                    yield Capture(rays_at(point, 4 * np.sin(2 * user.t), random), user.t, user.t)
                assert shown.acquire(timeout=60)
        (self.folder / "result.draft").write_text(json.dumps(result))
        (self.folder / "result.draft").replace(self.folder / "result.json")


@contextmanager
def _seeing(user):
    """Tells the user of each frame's view once the screen shows it. They do not wait for a change of progress."""
    shown, outgoing = Semaphore(0), Pointer.outgoing

    def after_each_frame(pointer):
        before, panel = user.scene(), pointer._panel
        user.view = panel._wanted
        if user.scene() != before:
            wait_until(lambda: panel.show_now(user.view) or panel._shown == user.view)
        shown.release()
        return outgoing(pointer)

    with patch.object(Pointer, "outgoing", after_each_frame):
        yield shown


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
