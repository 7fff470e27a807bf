"""On Windows and macOS a plain `pip install` needs no compiler, and its hints for the extras work."""

import os
import re
import subprocess
import sys

import pytest

from gazepipe import InputError
from gazepipe.operators import extras
from tests.support import ROOT, need_linux

PYTHONS = "3.11", "3.12", "3.13", "3.14"
# Each with the oldest macOS that the README names, and its Pythons.
SYSTEMS = {
    "x86_64-pc-windows-msvc": ("", PYTHONS),
    "aarch64-apple-darwin": ("14.0", PYTHONS),
    "x86_64-apple-darwin": ("13.0", PYTHONS[:-1]),
}
EXTRAS = "--extra=desktop", "--extra=lsl", "--extra=batch"


def uv_pip(*arguments, macos="", **options):
    need_linux("the package index")
    command, variables = [sys.executable, "-m", "uv", "pip", *arguments], {"MACOSX_DEPLOYMENT_TARGET": macos}
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def resolve(system, python, *options):
    """Like pip, it takes the newest version that is allowed, whether or not that has a wheel."""
    target = f"--python-platform={system}", f"--python-version={python}"
    return uv_pip("compile", *target, "--no-header", "--no-annotate", *options, macos=SYSTEMS[system][0])


@pytest.mark.parametrize(("system", "python"), [(name, each) for name in SYSTEMS for each in SYSTEMS[name][1]])
def test_every_dependency_has_a_wheel(system, python, tmp_path):
    (chosen := tmp_path / "chosen.txt").write_text(resolve(system, python, ROOT / "pyproject.toml", *EXTRAS))
    assert "onnxruntime==" in resolve(system, python, chosen, "--only-binary=:all:")


def test_the_demo_runs_on_the_older_libraries_of_an_intel_mac(tmp_path):
    chosen = resolve("x86_64-apple-darwin", "{}.{}".format(*sys.version_info), ROOT / "pyproject.toml").split()
    older = [each for each in chosen if each.startswith(("numpy=", "onnxruntime=", "opencv"))]
    uv_pip("install", "--no-deps", f"--target={tmp_path / 'older'}", *older)
    program = "import cv2; print(cv2.__version__); from gazepipe.app.cli.main import main; main()"
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "older")}
    said = subprocess.check_output([sys.executable, "-c", program, "demo"], cwd=tmp_path, env=variables, text=True)
    assert said.startswith("4.12.")
    assert float(re.search(r"Mean error: (\S+) mm", said)[1]) < 25


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_hint_for_an_extra_runs_in_a_shell_and_names_its_packages(installer, monkeypatch, tmp_path):
    if installer == "uv":
        need_linux("uv's own program")
    own = extras.distribution("gazepipe")
    monkeypatch.setattr(
        own, "read_text", lambda name, read=own.read_text: installer if name == "INSTALLER" else read(name)
    )
    monkeypatch.setattr(extras, "distribution", lambda _: own)
    with pytest.raises(InputError, match="This needs absent") as refusal, extras.needing("desktop"):
        import absent  # noqa: F401
    hint = str(refusal.value).partition("with: ")[2].replace("uv pip", f"{sys.executable} -m uv pip")
    assert re.findall(r'"(\w+)>', hint) == ["mss", "pynput", "screeninfo"]
    subprocess.run(f"{hint} --dry-run", shell=True, check=True, cwd=tmp_path)
    assert not list(tmp_path.iterdir())  # as there would be if the shell had taken ">=" for itself
