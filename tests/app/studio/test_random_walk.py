"""Presses whatever the page offers, in a seeded order, while cameras come and go.

For a longer search: WALK_SEEDS="1 2 3" pytest tests/app/studio/test_random_walk.py
"""

import os
import random
from contextlib import suppress

import pytest
from playwright.sync_api import TimeoutError as Missed

from gazepipe.calibration.profiles import profiles_folder
from gazepipe.tracking.live.saved_profiles import list_profiles
from tests.app.studio.actors import follow_dots, tab
from tests.support import wait_until

ROUNDS, STEPS = 4, 20
CAMERAS, NAMES = ("Desk", "Shelf", "Spare"), ("ann", "bob", "Zoë B", "../x")
PRESSABLE = "#shell :is(a, button:enabled, .tile), #stimulus button, #undo, #recording"


class Walker:
    def __init__(self, page, machine, seed):
        self.page, self.machine, self.random, self.trail = page, machine, random.Random(seed), []

    def step(self):
        actions = {self.press: 10, self.select: 3, self.key: 2, self.plug: 4, self.reshape: 1, self.reload: 1}
        action = self.random.choices(list(actions), list(actions.values()))[0]
        with suppress(Missed):  # the page has moved on meanwhile
            # Each step has dice of its own, so that what the page happened to offer shifts no later step.
            self.trail.append((action.__name__, action(random.Random(self.random.random()))))
        self.page.wait_for_timeout(self.random.choice((0, 0, 100, 400)))

    def press(self, dice):
        if not (offered := self.page.locator(PRESSABLE).filter(visible=True).element_handles()):
            return None
        label = (target := dice.choice(offered)).get_attribute("aria-label") or target.text_content()
        # By its place, as a person does: the page may put something else there just then.
        target.evaluate("(element) => element.scrollIntoView({ block: 'center' })")
        if box := target.bounding_box():
            self.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        if self.page.is_visible("dialog[open]"):
            self.page.keyboard.type(f"{dice.choice(NAMES)}\n")
            self.page.keyboard.press("Escape")
        return label

    def select(self, dice):
        if not (offered := self.page.locator("select").filter(visible=True).all()):
            return None
        target = dice.choice(offered)
        return target.select_option(index=dice.randrange(target.locator("option").count() or 1), timeout=1000)

    def key(self, dice):
        self.page.keyboard.press(key := dice.choice(("r", "d", "c", "Escape")))
        return key

    def plug(self, dice):
        if (name := dice.choice(CAMERAS)) in self.machine.numbers:
            self.machine.unplug(name)
        else:
            self.machine.plug(name, port=name + dice.choice("12"))
        return dict(self.machine.numbers)

    def reshape(self, dice):
        if (name := dice.choice(CAMERAS)) in self.machine.numbers:
            self.machine.show(name, view := dice.choice(("narrow", "level", None)))
            return name, view
        return None

    def reload(self, _):
        self.page.reload()

    def recover(self):
        """Does what a person would, with no reload and no restart, and must come to live gaze."""
        page, machine = self.page, self.machine
        if "Desk" not in machine.numbers:
            machine.plug("Desk")
        machine.show("Desk", "level")

        def settle():
            if page.is_visible("#stimulus"):
                page.click("#discard" if page.is_visible("#result") else "#cancel", timeout=1000)
                return False
            page.evaluate("document.fullscreenElement && document.exitFullscreen()")
            page.click("#to-setup", timeout=1000)
            page.select_option("#graph", "webcam", timeout=1000)
            page.click(".tile:has(b:text-is('Desk')) [type=radio]", timeout=1000)
            if page.is_visible("#any-face"):
                page.click("#any-face", timeout=1000)
            page.wait_for_selector("#setup:has(.picked b:text-is('Desk')) #hint.good", timeout=3000)
            page.wait_for_selector("#start:enabled", timeout=1000)
            page.click("#to-watch", timeout=1000)
            return page.wait_for_selector("#status.good", timeout=3000)

        def settled():
            with suppress(Missed):
                return settle()

        wait_until(settled, 40)


@pytest.mark.parametrize("seed", [int(each) for each in os.environ.get("WALK_SEEDS", "0").split()])
def test_the_page_is_never_stuck_and_no_profile_is_lost(browser, machine, save, tmp_path, seed):
    machine.plug("Desk")
    kept = {save("bob"), save("cy", "multiview", centre=0, left=1), save("ann")}
    with (
        machine.serving("studio", "--recordings", tmp_path / "recordings") as studio,
        tab(browser, studio.link, (1280, 720), permissions=["clipboard-write"]) as page,
    ):
        walker = Walker(page, machine, seed)
        page.wait_for_selector("#status.good")
        try:
            for _ in range(ROUNDS):
                for _ in range(STEPS):
                    walker.step()
                walker.recover()
                stored = {path.read_bytes() for path in profiles_folder().glob("*.json")}
                assert kept <= stored
                assert sum(each.earlier + bool(each.saved_unix) for each in list_profiles()) >= len(kept := stored)
            page.click("#to-setup")
            page.fill("#name", "last")
            page.check("[name=pattern][value='5']")
            page.click("#start")
            follow_dots(page, machine, until="#result")
            page.click("#keep")
            page.wait_for_selector("#profile:text('last')")
        finally:
            print(*walker.trail, page.inner_text("body"), sep="\n")
