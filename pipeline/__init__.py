"""The engine: operators, graphs and the runtime. It knows nothing about eyes."""

from .errors import InputError, RunError
from .operator import Capture, Feed, Lesson, Missing, Operator, Source, Stamp

__all__ = ["Capture", "Feed", "InputError", "Lesson", "Missing", "Operator", "RunError", "Source", "Stamp"]
