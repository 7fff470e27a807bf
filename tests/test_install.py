"""A user's install, outside the checkout, does all that the README and the guides show, with no network."""

import pytest

from tests.installing import call, install
from tests.reader import PAGES, follow
from tests.support import without_network


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return install(tmp_path_factory.mktemp("wheel"), "wheel")


def test_an_install_from_git_runs_the_demo(tmp_path):
    assert "Mean error:" in call(*without_network(), install(tmp_path, "git") / "bin/gazepipe", "demo", cwd=tmp_path)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("page", PAGES)
def test_a_reader_can_follow_the_page(wheel, tmp_path, page):
    follow(page, wheel, tmp_path)
