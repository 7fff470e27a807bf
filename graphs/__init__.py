"""The graphs that ship with gazepipe."""

from pathlib import Path

FOLDER = Path(__file__).parent
