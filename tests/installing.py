"""Installs gazepipe as a user does, into an environment outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, need

OUR_PACKAGES = Path(pytest.__file__).parents[1]
NOT_SHIPPED = "bench", "build_backend", "examples", "tests"


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(tmp_path, way, borrowed=OUR_PACKAGES):
    need("git")
    source, home = tmp_path / "source", tmp_path / "venv"
    listed = call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines()
    names = [name for name in listed if (ROOT / name).exists()]
    for name in names:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
    assert not list(source.glob("models/face_*.onnx"))  # so the build must make them

    pip = sys.executable, "-m", "pip"
    if way == "wheel":
        call(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
        package = next(tmp_path.glob("*.whl"))
    else:
        for arguments in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-m", "."],
        ):
            call("git", *arguments, cwd=source)
        package = f"git+{source.as_uri()}"
    call(sys.executable, "-m", "venv", "--without-pip", home)
    call(*pip, "--python", home / "bin/python", "install", "--no-deps", package)
    shutil.rmtree(source)
    # The dependencies are borrowed. Python does not run the hooks of a folder that is added so.
    packages = next(home.glob("lib/*/site-packages"))
    assert {path.name.split("-")[0] for path in packages.iterdir()} == {"gazepipe"}
    installed = {path.relative_to(packages / "gazepipe").as_posix() for path in packages.glob("gazepipe/**/*.py")}
    assert installed == {name for name in names if name.endswith(".py") and name.split("/")[0] not in NOT_SHIPPED}
    (packages / "borrowed.pth").write_text(str(borrowed))
    assert str(home) in call(home / "bin/python", "-c", "import gazepipe.models as m; print(m.FOLDER)", cwd=tmp_path)
    return home
