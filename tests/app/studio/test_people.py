"""Several people share one computer."""

import json

from gazepipe.calibration.profiles import named_path, saved_names
from tests.app.studio.actors import DIAGONAL_IN, Person, follow_dots, frames_by_target, serving, tab
from tests.operators.test_face import faces_in
from tests.support import gazepipe, wait_until
from tests.tracking.setups import with_eyes_exchanged


def calibrate(page, machine):
    page.check("[name=pattern][value='5']")
    page.click("#start")
    follow_dots(page, machine, until="#result")


def test_a_second_person_replaces_only_their_own_profile_and_can_undo_that(browser, machine, save, config):
    machine.plug("Desk")
    bob, ann = save("bob"), save("ann")
    with machine.serving("studio", "--profile", "ann") as studio, tab(browser, f"{studio.link}#setup") as page:
        page.wait_for_selector("#start:text('replacing ann')")
        page.click("[aria-label='Use bob']")
        page.wait_for_selector("#profile:text('bob')")
        page.click("#to-setup")
        assert page.input_value("#name") == "bob"
        assert "guess" in page.inner_text("#screen-note")

        calibrate(page, machine)
        assert "for a webcam" in page.inner_text("#verdict-note")
        assert "light" not in page.inner_text("#result")
        page.wait_for_selector("#keep[data-left]")
        places = [page.locator(button).bounding_box() for button in ("#discard", "#redo", "#keep")]
        page.keyboard.press("Shift")
        page.wait_for_selector("#keep:not([data-left])")
        assert [page.locator(button).bounding_box() for button in ("#discard", "#redo", "#keep")] == places
        page.click("#keep")
        page.wait_for_selector("#notice:has-text('size was a guess')")
        assert named_path("ann").read_bytes() == ann
        assert named_path("bob").read_bytes() != bob
        assert json.loads((config / "studio.json").read_text())["diagonals_mm"] == {}

        page.click("#undo")
        page.wait_for_selector("#notice:has-text('Restored bob')")
        assert named_path("bob").read_bytes() == bob


def test_drift_says_whose_profile_it_corrects_and_is_undone(browser, machine, save):
    machine.plug("Desk")
    ann = save("ann")
    with machine.serving("studio", "--drift", "--diagonal", DIAGONAL_IN) as studio, tab(browser, studio.link) as page:
        page.wait_for_selector('#caption:has-text("ann\'s profile")')
        page.wait_for_selector('#notice:has-text("in ann\'s profile")')
        assert named_path("ann").read_bytes() != ann
        page.dblclick("#undo")
        page.wait_for_selector("#notice:has-text('Restored ann')")
        page.wait_for_selector("#status.good")
    assert named_path("ann").read_bytes() == ann


def test_profiles_are_renamed_deleted_and_restored_on_the_page_and_beside_it(browser, machine, save):
    machine.plug("Desk")
    bob, ann = save("bob"), save("ann")
    with machine.serving("studio") as studio, tab(browser, f"{studio.link}#setup") as page:
        page.wait_for_selector("#profile:text('ann')")
        assert page.input_value("#name") == "me"  # whoever sits down need not be the last person
        for name, answer in (("bob", "#notice:has-text('already a profile')"), ("Ann B", "#profile:text('Ann B')")):
            page.click("[aria-label='Rename ann']")
            page.keyboard.type(f"{name}\n")
            page.wait_for_selector(answer)
        page.click("[aria-label='Delete Ann B']")
        page.wait_for_selector("#profile:empty", state="attached")
        assert (saved_names(), page.input_value("#name")) == (["bob"], "me")
        page.click("[aria-label='Restore Ann B']")
        page.click("[aria-label='Use Ann B']")
        page.wait_for_selector("#profile:text('Ann B')")

        gazepipe("profiles", "delete", "Ann B")
        page.wait_for_selector("#notice:has-text('Ann B is no longer in use')")
        gazepipe("profiles", "restore", "Ann B")
        page.click("#to-setup")
        wait_until(lambda: page.is_enabled("[aria-label='Use Ann B']"))
    assert [named_path(name).read_bytes() for name in saved_names()] == [ann, bob]


def test_light_is_blamed_for_a_result_only_if_the_face_was_dark(browser, machine):
    machine.plug("Desk", view="dim")
    with machine.serving("studio", "--diagonal", DIAGONAL_IN) as studio, tab(browser, studio.link) as page:
        page.wait_for_selector("#hint:has-text('too dark')")
        look_at, machine.look_at = (
            machine.look_at,
            lambda point: look_at((0.5, 0.5) if 0.8 < point[0] < 0.9 else point),
        )
        calibrate(page, machine)  # two of the check dots are missed
        assert "too dark" in page.inner_text("#advice")
        page.click("#discard", delay=200)
        page.wait_for_selector("#start")
    assert saved_names() == []


def test_a_click_on_the_picture_chooses_the_face(browser, machine):
    def click(share):
        box = page.locator(".frame").bounding_box()
        page.mouse.click(box["x"] + share * box["width"], box["y"] + box["height"] * 0.5)

    def followed():
        box = page.locator(".frame").bounding_box()
        return (face := page.locator(".face").bounding_box()) and (face["x"] + face["width"] / 2 - box["x"]) / box[
            "width"
        ]

    machine.plug("Desk", view="pair")
    with machine.serving("studio") as studio, tab(browser, studio.link) as page:
        page.wait_for_selector(".face")
        for share in (0.25, 0.75):
            click(share)
            wait_until(lambda share=share: abs((followed() or 9) - share) < 0.1)
        click(0.02)
        page.wait_for_selector("#hint:has-text('No face is where you clicked')")
        page.click("#any-face")
        page.wait_for_selector(".face")


def test_the_result_and_the_watch_page_tell_of_an_eye_that_does_not_move(browser):
    sound = frames_by_target()
    images = [sound[0.5, 0.5][-1], *(image for each in sound.values() for image in each)]
    _, *frozen = with_eyes_exchanged(images, faces_in(images), "left", lambda _: 0)
    frames = {target: [frozen.pop(0) for _ in each] for target, each in sound.items()}
    with (
        Person(frames=frames) as person,
        serving("studio", "--input", person.source, "--diagonal", DIAGONAL_IN) as studio,
        tab(browser, studio.link) as page,
    ):
        page.wait_for_selector("#hint.good")
        page.click(".frame")
        page.wait_for_selector("#any-face")
        calibrate(page, person)
        assert "The left eye hardly moves" in page.inner_text("#advice")
        page.click("#keep")
        page.wait_for_selector("#eyes .left.unused")
        assert page.locator("#eyes .right.unused").count() == 0
        page.wait_for_selector("#any-face[hidden]", state="attached")  # the profile knows the face now
