"""Where profiles are kept."""

import os
from pathlib import Path


def profile_path(given: str | os.PathLike[str]) -> Path:
    return Path(given)
