"""The build backend: setuptools, after MediaPipe's face models have been fetched and converted."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

from setuptools import build_meta
from setuptools.build_meta import *  # noqa: F403 - the hooks that are not replaced below

MODELS = Path(__file__).parents[1] / "models"
# The last release that ships the models. They are the same on every platform, so one wheel is pinned.
REQUIREMENT = "mediapipe==0.10.21 --hash=sha256:05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3"
WHEEL_TAGS = "--platform=manylinux_2_28_x86_64", "--python-version=3.11", "--implementation=cp", "--abi=cp311"
SOURCES = {
    "face_detector.onnx": ("face_detection/face_detection_short_range.tflite", True),
    "face_mesh.onnx": ("face_landmark/face_landmark.tflite", False),
}


def build_wheel(*args: Any, **kwargs: Any) -> str:  # type: ignore[no-redef]
    _make_face_models()
    return build_meta.build_wheel(*args, **kwargs)


def build_editable(*args: Any, **kwargs: Any) -> str:  # type: ignore[no-redef]
    _make_face_models()
    return build_meta.build_editable(*args, **kwargs)


def _make_face_models() -> None:
    import tflite_to_onnx

    converter_changed = Path(tflite_to_onnx.__file__).stat().st_mtime
    if all((MODELS / name).exists() and (MODELS / name).stat().st_mtime > converter_changed for name in SOURCES):
        return
    with TemporaryDirectory() as folder:
        pinned = Path(folder, "requirement.txt")
        pinned.write_text(REQUIREMENT)
        download = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", *WHEEL_TAGS]
        subprocess.run([*download, "--requirement", pinned, "--dest", folder], check=True)
        with ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            for name, (source, signed_input) in SOURCES.items():
                flatbuffer = wheel.read(f"mediapipe/modules/{source}")
                (MODELS / name).write_bytes(tflite_to_onnx.convert(flatbuffer, signed_input=signed_input))
