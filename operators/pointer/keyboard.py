"""An on-screen keyboard. It has few keys to a page, so that each is hit with a dwell and no zoom."""

from collections.abc import Callable, Sequence

from .chooser import Chooser
from .layout import KEYBOARDS, Task, View, in_two_rows
from .person import Person

MODIFIERS = {"Shift": "shift", "Ctrl": "ctrl", "Alt": "alt"}  # as pynput names them. Each holds for one key.
NAMED = {"Space": "space", "Delete": "backspace", "Enter": "enter", "Tab": "tab", "Esc": "esc"}
NAMED |= {"←": "left", "→": "right", "↑": "up", "↓": "down"}
PAGES = {
    "a-m": [*"abcdefghijklm", "Space", "Delete", "n-z", "More", "Close"],
    "n-z": [*"nopqrstuvwxyz", "Space", "Delete", "a-m", "More", "Close"],
    "More": [*MODIFIERS, "Enter", "Tab", "Esc", *".,?", *"←→↑↓", "Move", "Delete", "a-m", "123", "Close"],
    "123": [*"1234567890+-=", "Space", "Delete", "a-m", "Signs", "Close"],
    "Signs": [*"!'\"@:;/()_&%#$*", "a-m", "More", "Close"],
}
FIRST_PAGE = next(iter(PAGES))


def type_by_gaze(person: Person, chooser: Chooser, press: Callable[[str, Sequence[str]], None]) -> Task[None]:
    """`press` gets a character or a key's name, and the modifiers."""
    page, key, held = FIRST_PAGE, "", list[str]()
    sheets = [person.screens[0].box.part(each) for each in KEYBOARDS]

    def view_now() -> View:
        """A key stays lit until the gaze leaves it, to show that it was typed."""
        lit = [*held, *["More"] * bool(held), *[key] * (person.dwell.spent and key not in MODIFIERS)]
        return View(sheet=sheets[0], tiles=in_two_rows(PAGES[page], sheets[0], lit))

    while (key := str((yield from chooser.choose(view_now, typing=True)))) != "Close":
        if key in PAGES:
            page = key
        elif key == "Move":
            sheets.reverse()
        elif key in MODIFIERS:
            held = [each for each in MODIFIERS if (each in held) != (each == key)]
        else:
            press(NAMED.get(key, key), [MODIFIERS[each] for each in held])
            held = []
