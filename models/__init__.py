"""The networks: their weights, their cards, and the one loader."""

from pathlib import Path

FOLDER = Path(__file__).parent
CPU = "CPUExecutionProvider"
