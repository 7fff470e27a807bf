"""Calibration and watching, in the second engine."""

import os

import pytest
from selenium.webdriver import Firefox, FirefoxOptions, FirefoxService

from tests.app.studio.actors import DIAGONAL_IN, GLANCES, SCREEN, Person, follow_dots, live_error_mm, serving
from tests.support import ROOT, need_linux, wait_until

PROGRAMS = ROOT / ".venv-firefox/bin"


class Page:
    """As much of Playwright's page as the shared steps use."""

    def __init__(self, driver):
        self._driver = driver

    def find(self, selector):
        return self._driver.find_element("css selector", selector)

    def evaluate(self, function):
        return self._driver.execute_script(f"return ({function})()")

    def is_visible(self, selector):
        return self.evaluate(f"() => !!document.querySelector({selector!r})?.checkVisibility()")

    def inner_text(self, selector):
        return self.find(selector).text

    def wait_for_timeout(self, delay_ms):
        self.evaluate(f"() => new Promise((done) => setTimeout(done, {delay_ms}))")


@pytest.fixture
def firefox():
    need_linux("Firefox")
    if not (PROGRAMS / "geckodriver").exists():
        pytest.skip("needs `make firefox`")
    options, (width, height) = FirefoxOptions(), SCREEN.size_px
    options.binary_location = str(PROGRAMS / "FirefoxApp/firefox")
    options.add_argument("-headless")
    screen = {"MOZ_HEADLESS_WIDTH": str(width), "MOZ_HEADLESS_HEIGHT": str(height)}
    with Firefox(options, FirefoxService(str(PROGRAMS / "geckodriver"), env=os.environ | screen)) as driver:
        yield driver


def test_a_person_calibrates_and_watches(firefox):
    with Person() as person, serving("studio", "--input", person.source) as studio:
        firefox.get(studio.link)
        page = Page(firefox)
        page.evaluate(
            "() => { window.faults = []; onerror = onunhandledrejection = (e) => faults.push(`${e.reason ?? e}`) }"
        )
        wait_until(lambda: page.is_visible("#hint.good"))
        page.find("#diagonal").clear()
        page.find("#diagonal").send_keys(str(DIAGONAL_IN))
        page.find("#start").click()
        follow_dots(page, person, until="#result")
        checked_mm = float(page.inner_text("#error-mm"))
        page.find("#keep").click()
        wait_until(lambda: page.is_visible("#status.good") and page.inner_text("#profile") == "me")
        live_mm = max(live_error_mm(page, person, point) for point in GLANCES)
        print(f"{checked_mm} mm on fresh points, at most {live_mm:.1f} mm live")
        assert max(checked_mm, live_mm) < 25
        wait_until(lambda: page.is_visible("#eyes polygon.iris") and "segment" in page.inner_text("#flow"))
        assert page.inner_text("#watch-note") == ""  # so the screen's size was read alike in a window and in full
        assert page.evaluate("() => faults") == []
