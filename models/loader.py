"""Opens ONNX weights. All inference goes through here."""

import os
from collections.abc import Iterable, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..pipeline import InputError
from ..pipeline.errors import suggest
from . import CPU

# onnxruntime reports usage to its makers unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

try:
    import onnxruntime
except ImportError as error:
    if "DLL load failed" not in str(error):
        raise
    raise InputError(
        "onnxruntime cannot start without a recent Microsoft Visual C++ Redistributable. "
        "Install it from aka.ms/vs/17/release/vc_redist.x64.exe, and run this again."
    ) from error

onnxruntime.disable_telemetry_events()  # Windows has a channel of its own

DTYPES = {"float": "float32", "double": "float64"}  # ONNX's other types of number have numpy's names


class Tensor(NamedTuple):
    """This is an input or an output, as a model declares it."""

    name: str
    dtype: str  # numpy's name
    shape: tuple[int | None, ...]  # None where the model leaves it open

    def __str__(self) -> str:
        return f"{self.name} {self.dtype}[{', '.join('any' if size is None else str(size) for size in self.shape)}]"


class Network:
    """A network gives the outputs that are named, or else all of them."""

    def __init__(self, path: Path, provider: str = CPU, outputs: Sequence[str] | None = None) -> None:
        if provider not in (available := onnxruntime.get_available_providers()):
            raise InputError(
                f"This onnxruntime has no {provider}, only {', '.join(available)}. Install a build that has it."
            )
        if not path.is_file():
            raise InputError(f"There are no weights at {path}. Check the path, or install gazepipe again.")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # on networks this small, more threads only spin
        options.log_severity_level = 4  # its errors are raised too
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=[provider])
        except Exception as error:
            raise InputError(f"{path} is not an ONNX model that can be run: {error}") from error
        self._path, self.input_tensors = path, _tensors(self._session.get_inputs())
        self._output_tensors = _tensors(self._session.get_outputs())
        self.inputs, names = ([each.name for each in side] for side in (self.input_tensors, self._output_tensors))
        if unknown := [name for name in outputs or () if name not in names]:
            raise InputError(f"{path} has no output '{unknown[0]}'. {suggest(unknown[0], names)}")
        self._outputs = list(outputs or names)

    def __str__(self) -> str:
        return f"{self._path} takes {_listed(self.input_tensors)}, and gives {_listed(self._output_tensors)}"

    def __call__(self, *batches: NDArray[Any]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = self._session.run(self._outputs, dict(zip(self.inputs, batches, strict=True)))
        return outputs

    def attempt(self, *batches: NDArray[Any]) -> list[NDArray[Any]]:
        """Returns the outputs, or none if the model cannot run on these or gives anything but arrays."""
        try:
            outputs = self(*batches)
        except Exception:  # onnxruntime's errors share no other base
            return []
        return outputs if all(isinstance(each, np.ndarray) for each in outputs) else []

    def check_like(self, built_in: Path, counts: Sequence[int] = (1,), outputs: int | None = None) -> None:
        """Refuses it unless it can stand in for those weights, on batches of these sizes, in that many outputs."""
        if self._path == built_in:
            return
        model = Network(built_in)
        pairs = list(zip(model.input_tensors, cycle(counts)))
        batches = [np.zeros([size or count for size in each.shape], each.dtype) for each, count in pairs]
        wanted = model(*batches)[:outputs]
        if [each.shape for each in self.attempt(*batches)[:outputs]] != [each.shape for each in wanted]:
            takes = (each._replace(shape=batch.shape) for each, batch in zip(model.input_tensors, batches, strict=True))
            gives = (each._replace(shape=got.shape) for each, got in zip(model._output_tensors, wanted, strict=False))
            raise InputError(
                f"{self}. In place of {built_in.name}, it must take {_listed(takes)}, and give {_listed(gives)}. "
                "A model that gives angles or a vector goes in `gaze_net`."
            )


def _tensors(declared: Iterable[Any]) -> list[Tensor]:
    return [
        Tensor(
            each.name,
            DTYPES.get(kind := each.type.removeprefix("tensor(").removesuffix(")"), kind),
            tuple(size if isinstance(size, int) else None for size in each.shape),
        )
        for each in declared
    ]


def _listed(tensors: Iterable[Tensor]) -> str:
    return " and ".join(map(str, tensors)) or "nothing"
