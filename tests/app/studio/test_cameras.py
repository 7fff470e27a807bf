"""Cameras come, go and change while the page is open."""

from tests.app.studio.actors import DOT, tab
from tests.support import wait_until

PLACES = "Object.fromEntries([...document.querySelectorAll('.tile')].map((tile) => [tile.querySelector('b').textContent, tile.querySelector('select').value]))"  # noqa: E501


def place(page, camera, source):
    page.select_option(f".tile:has(b:text-is('{camera}')) select", source)


def test_the_first_camera_is_noticed_and_one_that_has_gone_gives_way_to_the_next(browser, machine):
    with machine.serving("studio") as studio, tab(browser, studio.link) as page:
        page.wait_for_selector("#hint:has-text('No camera was found')")
        machine.plug("Desk", 2)
        page.wait_for_selector("#hint.good")
        machine.unplug("Desk")
        page.wait_for_selector("#hint:has-text('not plugged in')")
        machine.plug("Shelf")
        page.wait_for_selector("#setup:has(.picked b:text('Shelf')) #hint.good")
        assert page.locator(".tile b").all_inner_texts() == ["Shelf"]


def test_a_profile_waits_for_its_own_camera_under_any_number_and_in_any_port(browser, machine, save):
    machine.plug("Desk")
    save("ann")
    with machine.serving("studio") as studio, tab(browser, studio.link) as page:
        page.wait_for_selector("#status.good")
        machine.unplug("Desk")
        machine.plug("Shelf", 0)
        page.wait_for_selector("#notice:has-text('Shelf was plugged in')")
        page.wait_for_selector("#watch-note:has-text('Desk has stopped')")
        machine.plug("Desk", 4, port="hub")
        page.wait_for_selector("#command:has-text('--input 4 --profile ann')")
        page.wait_for_selector("#status.good")
    machine.unplug("Desk")
    machine.plug("Desk", 6)
    with machine.serving("studio") as studio, tab(browser, studio.link) as page:
        page.wait_for_selector("#command:has-text('--input 6 --profile ann')")
        page.click("#to-setup")
        for camera, profile in (("Shelf", "#profile:empty"), ("Desk", "#profile:text('ann')")):
            page.click(f".tile:has-text('{camera}')")
            page.wait_for_selector(f".tile.picked:has-text('{camera}')")  # a click on a picked tile chooses a face
            page.wait_for_selector(profile, state="attached")
        assert page.input_value("#name") == "me"  # nobody chose ann


def test_a_picture_of_another_shape_is_named_offers_to_calibrate_and_clears(browser, machine, save):
    machine.plug("Desk")
    save("ann")
    with machine.serving("studio") as studio, tab(browser, studio.link) as page:
        page.wait_for_selector("#status.good")
        machine.show("Desk", "narrow")
        page.wait_for_selector("#watch-note:has-text('another view')")
        page.click("#recalibrate")
        page.wait_for_selector("#hint:has-text('another view')")
        page.click("#start:text('replacing ann')")
        page.wait_for_selector("#caption:empty", state="attached")
        wait_until(lambda: (dot := page.evaluate(DOT)) and dot[0] < 0.1)  # the person was seen, so the dots have begun
        page.click("#cancel")
        page.click("#to-watch")
        page.wait_for_selector("#watch-note:has-text('another view')")
        machine.show("Desk", "level")
        page.wait_for_selector("#status.good")
        assert page.is_hidden("#recalibrate")


def test_two_cameras_outlast_a_third_and_being_swapped(browser, machine, save):
    machine.plug("Desk")
    machine.plug("Shelf", view="rolled")
    save("ann", "multiview", centre=0, left=1)
    with machine.serving("studio") as studio, tab(browser, studio.link) as page:
        page.wait_for_selector("#status.good")
        machine.plug("Spare")
        page.wait_for_selector("#notice:has-text('Spare was plugged in')")
        machine.show("Desk", "rolled")
        machine.show("Shelf", "level")
        page.wait_for_selector("#watch-note:has-text('are swapped')")
        page.click("#recalibrate")
        page.wait_for_selector("#start:enabled")
        place(page, "Desk", "left")
        wait_until(lambda: page.evaluate(PLACES) == {"Desk": "left", "Shelf": "centre", "Spare": ""})
        page.wait_for_selector("#hint.good")
        assert page.inner_text("#profile") == "ann"

        place(page, "Spare", "right")
        page.wait_for_selector("#profile:empty", state="attached")
        place(page, "Shelf", "")
        page.wait_for_selector(".tile:not(.picked):has-text('Shelf')")
        page.wait_for_selector("#hint.good")
        assert page.evaluate(PLACES) == {"Desk": "left", "Shelf": "", "Spare": "right"}
        place(page, "Spare", "")
        page.wait_for_selector("#hint:has-text('needs 2 cameras. Pick more')")


def test_the_moving_dot_waits_for_the_camera(browser, machine):
    machine.plug("Desk")
    with machine.serving("studio") as studio, tab(browser, studio.link) as page:
        page.check("[name=pattern][value=moving]")
        page.click("#start")
        for lose, regain in (
            (lambda: machine.show("Desk", None), lambda: machine.show("Desk", "level")),
            (lambda: machine.unplug("Desk"), lambda: machine.plug("Desk", 3)),
        ):
            wait_until(lambda: page.evaluate("dot.getAnimations()[0]?.effect.getTiming().duration > 1000"))
            lose()
            page.wait_for_selector("#lost:not(:empty)")
            page.wait_for_selector("#caption:has-text('go on from here')")
            assert not page.evaluate("dot.getAnimations().some((each) => each.effect.getTiming().duration > 1000)")
            regain()
        page.wait_for_selector("#caption:empty", state="attached")
