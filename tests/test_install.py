"""A user's install, outside the checkout, does all that the README and the guides show, with no network."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.reader import PAGES, follow
from tests.support import ROOT, need, without_network

NOT_SHIPPED = "bench", "build_backend", "examples", "tests"


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(tmp_path, way):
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
    # The dependencies are borrowed from this environment. Python does not run the hooks of a folder that is added so.
    packages = next(home.glob("lib/*/site-packages"))
    assert {path.name.split("-")[0] for path in packages.iterdir()} == {"gazepipe"}
    installed = {path.relative_to(packages / "gazepipe").as_posix() for path in packages.glob("gazepipe/**/*.py")}
    assert installed == {name for name in names if name.endswith(".py") and name.split("/")[0] not in NOT_SHIPPED}
    (packages / "borrowed.pth").write_text(str(Path(pytest.__file__).parents[1]))
    assert str(home) in call(home / "bin/python", "-c", "import gazepipe.models as m; print(m.FOLDER)", cwd=tmp_path)
    return home


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return install(tmp_path_factory.mktemp("wheel"), "wheel")


def test_an_install_from_git_runs_the_demo(tmp_path):
    assert "Mean error:" in call(*without_network(), install(tmp_path, "git") / "bin/gazepipe", "demo", cwd=tmp_path)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("page", PAGES)
def test_a_reader_can_follow_the_page(wheel, tmp_path, page):
    follow(page, wheel, tmp_path)
