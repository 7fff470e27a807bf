"""Finds operators by name. gazepipe's own register in the same way as anyone else's."""

import sys
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name

from ..errors import InputError, suggest
from ..operator import Operator
from ..tracebacks import show_traceback

ENTRY_POINT_GROUP = "gazepipe.operators"


@cache
def installed_operators() -> dict[str, str]:
    """Returns each name, and the `module:Class` that it stands for."""
    return {entry.name: entry.value for entry in entry_points(group=ENTRY_POINT_GROUP)}


@cache
def find_operator(name: str, folder: str = "") -> type[Operator]:
    """Imports an operator by its installed name, or as `module:Class`, where the module may lie in `folder`."""
    if ":" not in name and name not in installed_operators():
        raise InputError(f"there is no operator '{name}'. {suggest(name, installed_operators())}")
    if ":" in name and folder and folder not in sys.path:
        sys.path.append(folder)
    try:
        kind = resolve_name(installed_operators().get(name, name))
    except InputError:  # it names its own fix
        raise
    except Exception as error:
        if ":" in name:
            show_traceback(error)
        raise InputError(
            f"'{name}' cannot be imported ({type(error).__name__}: {error}). "
            "Its module must be installed, or lie beside the graph file."
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, Operator)):
        raise InputError(f"'{name}' is not an operator. Derive it from gazepipe.pipeline.Operator.")
    return kind
