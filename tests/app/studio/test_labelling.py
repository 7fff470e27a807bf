import urllib.error
import urllib.request

import cv2
import numpy as np
import pytest

from gazepipe.app.studio.guard import MAX_UPLOAD_BYTES
from tests.app.studio.actors import serving, tab
from tests.support import wait_until


def test_a_mask_is_corrected_by_mouse_and_keyboard_and_saved_whole(browser, tmp_path):
    for name in ("a", "b <i>"):
        cv2.imwrite(tmp_path / f"{name}.jpg", np.full((132, 176, 3), 90, np.uint8))
        cv2.imwrite(tmp_path / f"{name}.png", np.zeros((132, 176), np.uint8))

    def mask(name):
        return cv2.imread(tmp_path / f"{name}.png", cv2.IMREAD_GRAYSCALE)

    with serving("label", tmp_path) as labelling, tab(browser, labelling.link, (1280, 720)) as page:
        page.wait_for_selector("#easel:focus")
        box = page.locator("#easel").bounding_box()
        page.mouse.click(box["x"] + box["width"] / 4, box["y"] + box["height"] / 4)
        page.keyboard.press("n")
        page.wait_for_selector("#eye-name:text('b <i>')")
        page.wait_for_selector("#easel:focus:not([inert])")
        assert np.argwhere(mask("a") == 128).mean(0) == pytest.approx([32.5, 43.5], abs=0.6)
        for key in ("3", "Space", "Shift+ArrowRight"):
            page.keyboard.press(key)
        wait_until(lambda: mask("b <i>")[66, 91] == 255)
        page.keyboard.type("zz")
        wait_until(lambda: not mask("b <i>").any())

        before = mask("a")
        for body, status in ((b"\1" * 5, 400), (b"\3" * before.size, 400), (bytes(MAX_UPLOAD_BYTES + 1), 413)):
            with pytest.raises(urllib.error.HTTPError, match=str(status)):
                urllib.request.urlopen(urllib.request.Request(f"{labelling.link}eyes/0", body, method="PUT"))
        assert (mask("a") == before).all()

        cv2.imwrite(tmp_path / "a.png", np.full_like(before, 255))  # in a picture editor
        with pytest.raises(urllib.error.HTTPError, match="409"):
            urllib.request.urlopen(urllib.request.Request(f"{labelling.link}eyes/0", bytes(before.size), method="PUT"))
        assert mask("a").all()


def test_two_tabs_keep_each_others_strokes_and_a_deleted_eye_is_passed_over(browser, tmp_path):
    for name in "abc":
        cv2.imwrite(tmp_path / f"{name}.jpg", np.full((132, 176, 3), 90, np.uint8))
        cv2.imwrite(tmp_path / f"{name}.png", np.zeros((132, 176), np.uint8))

    def painted():
        return (cv2.imread(tmp_path / "a.png", cv2.IMREAD_GRAYSCALE)[66, [44, 88, 132]] > 0).tolist()

    def paint(page, share):
        box = page.locator("#easel").bounding_box()
        page.mouse.click(box["x"] + box["width"] * share, box["y"] + box["height"] / 2)
        page.wait_for_selector("#saved:text('Saved')")

    with serving("label", tmp_path) as labelling, browser.new_page() as first, browser.new_page() as second:
        for page in (first, second):
            page.goto(labelling.link)
            page.wait_for_selector("#easel:focus")
        for page, share in ((first, 0.25), (second, 0.5), (first, 0.75)):
            paint(page, share)
        assert painted() == [True, True, True]
        second.keyboard.press("z")
        wait_until(lambda: painted() == [True, False, True])

        (tmp_path / "b.jpg").unlink()
        first.keyboard.press("n")
        first.wait_for_selector("#failure:text('b.jpg has been deleted')")
        first.keyboard.press("n")
        first.wait_for_selector("#picture")
        (tmp_path / "c.png").unlink()
        first.keyboard.press("Space")
        first.wait_for_selector("#failure:text('c.png has been deleted')")
        first.keyboard.press("n")
        first.wait_for_selector("#eye-name:text('a')")
