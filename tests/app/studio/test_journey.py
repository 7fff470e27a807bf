"""A new user's first minute, in a real browser and from the keyboard alone."""

import math

import numpy as np

from gazepipe import Tracker
from tests.app.studio.actors import DIAGONAL_IN, GLANCES, Person, follow_dots, live_error_mm, serving, tab
from tests.support import wait_until


def tab_to(page, element_id):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.id") == element_id:
            return
    raise AssertionError(f"the keyboard does not reach #{element_id}")


def test_from_an_empty_configuration_to_live_gaze(browser, config, tmp_path):
    with (
        Person() as person,
        serving("studio", "--input", person.source, "--recordings", tmp_path / "recordings") as studio,
        tab(browser, studio.link, (1280, 720), device_scale_factor=1.5) as page,
    ):
        page.wait_for_selector("#hint.good")
        page.wait_for_selector("#start[data-left]")  # it would start by itself, but a key holds it
        tab_to(page, "diagonal")
        assert page.get_attribute("#start", "data-left") is None
        page.keyboard.type(str(DIAGONAL_IN))
        tab_to(page, "name")
        page.keyboard.type("Zoë B")
        page.keyboard.press("Enter")
        page.wait_for_selector("#dot")
        assert page.evaluate("getComputedStyle(stimulus).backgroundColor") == "rgb(128, 128, 128)"
        person_s = follow_dots(page, person, until="#result")
        assert page.evaluate("!!document.fullscreenElement")
        checked_mm = float(page.inner_text("#error-mm"))
        page.wait_for_selector("#keep[data-left]:focus")
        page.evaluate("() => { const now = performance.now.bind(performance); performance.now = () => now() + 8000 }")
        page.wait_for_selector("#status.good")  # saved, with no hands
        live_mm = np.mean([live_error_mm(page, person, point) for point in GLANCES])
        print(f"{person_s:.1f} s of the person's frames; {checked_mm} mm on fresh points, {live_mm:.1f} mm live")
        assert max(checked_mm, live_mm) < 25
        assert page.locator("#eyes polygon.iris").count() >= 2
        page.wait_for_selector("#flow text:text('segment')")

        # So far, nothing that shows a face has been written.
        assert sorted(path.name for path in tmp_path.rglob("*") if path.is_file()) == ["Zoë B.json", "studio.json"]
        assert page.is_hidden("#recording")
        page.keyboard.press("r")
        page.wait_for_selector("#recording")
        wait_until(lambda: any(path.read_text().count("\n") > 8 for path in tmp_path.glob("recordings/*/*.csv")))
        studio.kill()
        page.wait_for_selector("#ended")

    tracker = Tracker(profile="Zoë B")
    points = list(tracker.track(next(tmp_path.glob("recordings/*"))))
    assert len(points) > 3
    assert math.dist((points[-1].x_px, points[-1].y_px), np.multiply(GLANCES[-1], (1920, 1080))) < 120
