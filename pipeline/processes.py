"""Starts gazepipe's own processes."""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# On pictures and matrices this small, thread pools cost more than they save. OpenCV's own warnings repeat ours.
ENVIRONMENT_DEFAULTS = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1", "OPENCV_LOG_LEVEL": "OFF"}


def start_module(module: str, *arguments: object, **options: Any) -> subprocess.Popen[bytes]:
    """Starts it with a pipe as its input, and in a group of its own, so that Ctrl-C reaches only the parent.

    Unlike `multiprocessing`, this never runs the user's script a second time.
    """
    if sys.platform == "win32":
        options = options | {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP, "pass_fds": ()}
    else:
        options = options | {"process_group": 0}
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, env=ENVIRONMENT_DEFAULTS | os.environ, **options)


@contextmanager
def loading() -> Iterator[None]:
    """Keeps the garbage collector off all that is loaded within, which lives as long as the process.

    It would take a tenth of the start, and later hold up a frame for as long as it takes to visit every module.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
