"""Describes the types on operators' ports from their source. A field's meaning is the comment on its line."""

import inspect
import re
from collections.abc import Iterable
from dataclasses import is_dataclass
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from .signature import Signature

UNITS = {"mm": "mm", "px": "pixels", "deg": "degrees", "rad": "radians", "s": "seconds", "t": "seconds"}


def port_types(signatures: Iterable[Signature]) -> list[type]:
    """Returns the classes on the ports, and those in their fields, by name."""
    waiting, found = [], set[type]()
    for signature in signatures:
        waiting += [signature.output, *(kind for port in signature.inputs.values() for kind in port.types)]
    while waiting:
        waiting += get_args(kind := waiting.pop())
        if _has_fields(kind) and kind not in found:
            found.add(kind)
            waiting += get_type_hints(kind).values()
    return sorted(found, key=lambda kind: kind.__name__)


def as_section(kind: type) -> str:
    notes = dict(re.findall(r"^    (\w+): .*?  # (.*)$", inspect.getsource(kind), re.MULTILINE))
    summary = inspect.getdoc(kind) or ""
    summary = "" if summary.startswith(f"{kind.__name__}(") else summary  # a dataclass with none gets its signature
    lines = [f"## {kind.__name__}", "", f"In `{kind.__module__}`. {' '.join(summary.split())}".strip(), ""]
    lines += ["| Field | Type | Unit | Holds |", "|---|---|---|---|"]
    for name, hint in get_type_hints(kind).items():
        unit = "" if "_per_" in name else UNITS.get(name.rpartition("_")[2], "")
        lines.append(f"| `{name}` | {_described(hint)} | {unit} | {notes.get(name, '')} |")
    return "\n".join(lines)


def _has_fields(kind: Any) -> bool:
    return isinstance(kind, type) and (is_dataclass(kind) or hasattr(kind, "_fields"))


def _described(hint: Any) -> str:
    origin = get_origin(hint)
    if origin is np.ndarray or getattr(origin, "__name__", "") == "NDArray":
        return "array"
    parts = [_described(each) for each in get_args(hint)]
    if origin in (Union, UnionType):
        return " or ".join(parts)
    if origin:
        return f"({', '.join(parts)})" if origin is tuple else f"{origin.__name__} of {' to '.join(parts)}"
    if _has_fields(hint):
        return f"[{hint.__name__}](#{hint.__name__.lower()})"
    return "None" if hint is NoneType else "…" if hint is Ellipsis else getattr(hint, "__name__", str(hint))
