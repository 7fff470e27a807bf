"""Turns typed values into plain data and back. The reader names the type, so data never chooses what code runs."""

import re
from functools import cache, lru_cache
from pathlib import PurePath
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, TypeAdapter

ARRAY_KEY = "__array__"
# What decoding raises on data that is damaged or hostile.
MALFORMED = ValueError, TypeError, LookupError, OverflowError, RecursionError, msgpack.UnpackException
# PsychoPy has msgpack-numpy put a subclass in its place, whose arrays no other process could read.
MsgpackPacker = next(kind for kind in msgpack.Packer.__mro__ if kind.__module__.startswith("msgpack."))


@cache
def adapter_for(kind: Any) -> TypeAdapter[Any]:
    """Returns an adapter for a tuple of one `kind`, because pydantic takes no settings for a bare dataclass."""
    return TypeAdapter(tuple[kind], config=ConfigDict(arbitrary_types_allowed=True, validate_by_name=True))


def formerly(name: str) -> Any:
    """Annotates a field that files of an earlier version store under another name."""
    return Field(validation_alias=name)


def to_plain(kind: Any, value: Any) -> Any:
    """Returns the value as dicts, lists, numbers and text. Arrays pass through untouched."""
    return adapter_for(kind).dump_python((value,), warnings=False)[0]


def from_plain(kind: Any, data: Any) -> Any:
    """Raises pydantic's ValidationError if the data does not fit."""
    return adapter_for(kind).validate_python((data,))[0]


@lru_cache(32)
def numeric_dtype(name: str) -> np.dtype[Any]:
    if not re.fullmatch(r"[<>|=]?[a-z?]+\d*", name):  # numpy would evaluate a shape in it
        raise ValueError(f"{name!r} is not a type of number")
    dtype = np.dtype(name)
    if dtype.kind not in "biufc":
        raise ValueError(f"arrays must hold numbers, not {dtype}")
    return dtype


def array_to_json(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {ARRAY_KEY: value.tolist(), "dtype": value.dtype.name}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, PurePath):
        return str(value)
    raise TypeError(f"a {type(value).__name__} cannot be stored; use dataclasses, arrays, numbers and text")


def array_from_json(mapping: dict[str, Any]) -> dict[str, Any] | NDArray[Any]:
    return np.array(mapping[ARRAY_KEY], numeric_dtype(mapping["dtype"])) if ARRAY_KEY in mapping else mapping


def array_to_msgpack(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {ARRAY_KEY: value.tobytes(), "dtype": numeric_dtype(value.dtype.str).str, "shape": value.shape}
    return array_to_json(value)


def array_from_msgpack(mapping: dict[str, Any]) -> dict[str, Any] | NDArray[Any]:
    if ARRAY_KEY not in mapping:
        return mapping
    return np.frombuffer(mapping[ARRAY_KEY], numeric_dtype(mapping["dtype"])).reshape(mapping["shape"])


def pack(data: Any) -> bytes:
    packed: bytes = MsgpackPacker(default=array_to_msgpack).pack(data)
    return packed


def unpack(packed: bytes) -> Any:
    return msgpack.unpackb(packed, object_hook=array_from_msgpack, strict_map_key=False)
