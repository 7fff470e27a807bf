"""Explains the absence of a package that only some users need."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distribution
from pathlib import Path

from ..pipeline import InputError


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Goes around the imports."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"This needs {error.name}. Add it with: {_install_command(extra)}") from error


def _install_command(extra: str) -> str:
    """Names the extra's own packages. gazepipe is on no index, and the folder that it came from may have gone."""
    own = distribution("gazepipe")
    requirements = (each.partition(";") for each in own.requires or ())
    packages = " ".join(f'"{package.strip()}"' for package, _, marker in requirements if f'"{extra}"' in marker)
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    if Path(shutil.which("python") or "").parent == Path(sys.executable).parent:
        python = "python"  # PowerShell would take a quoted path for mere text
    if (own.read_text("INSTALLER") or "").strip() == "uv":  # its environments have no pip
        return f'uv pip install --python "{sys.executable}" {packages}'
    return f"{python} -m pip install {packages}"
