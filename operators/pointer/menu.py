"""The menu, and its page of settings."""

from collections.abc import Callable

from .chooser import Chooser
from .layout import MENU, Box, Task, View, in_two_rows
from .settings import Settings

ACTIONS = "Right-click", "Double-click", "Drag", "Scroll", "Keyboard", "Fix drift", "Calibrate", "Settings"
DWELLS_S = 0.5, 0.7, 0.9, 1.2, 1.6, 2.0, 3.0
SWITCHES = {"zoom": "Zoom", "every_dwell": "Every dwell clicks", "blink": "Long blink clicks"}
LAPSE_S = 20
Changes = dict[str, object]


def choose_from_menu(chooser: Chooser, monitor: Box, remember: Callable[[Changes], None], *, paused: bool) -> Task[str]:
    """Returns the word on a tile. A dwell beside the menu closes it too."""

    def page(*words: str) -> Task[str]:
        view = View(sheet=monitor.part(MENU), tiles=in_two_rows(words, monitor.part(MENU)))
        choice = yield from chooser.choose(lambda: view, lambda: monitor, limit_s=LAPSE_S)
        return choice if isinstance(choice, str) else "Close"

    while (word := (yield from page(*ACTIONS, "Resume" if paused else "Pause", "Close"))) == "Settings":
        while (word := (yield from page(*(offers := _offers(chooser.settings)), "Back", "Close"))) in offers:
            chooser.settings = chooser.settings.model_copy(update=offers[word])
            remember(offers[word])
        if word == "Close":
            break
    return word


def _offers(settings: Settings) -> dict[str, Changes]:
    """Returns the change that each tile makes, by its words."""
    slower_s = min((each for each in DWELLS_S if each > settings.dwell_s), default=settings.dwell_s)
    faster_s = max((each for each in DWELLS_S if each < settings.dwell_s), default=settings.dwell_s)
    offers: dict[str, Changes] = {
        f"Slower\nthan {settings.dwell_s:g} s": {"dwell_s": slower_s},
        f"Faster\nthan {settings.dwell_s:g} s": {"dwell_s": faster_s},
        "Move the tabs\n" + ("right" if settings.on_left else "left"): {"on_left": not settings.on_left},
    }
    for name, words in SWITCHES.items():
        offers[f"{words}\nis {'on' if getattr(settings, name) else 'off'}"] = {name: not getattr(settings, name)}
    return offers
