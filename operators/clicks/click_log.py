from pathlib import Path

from ...pipeline import Feed, InputError
from ...pipeline.table import read_table
from ..messages import Click

LEFT, OTHER_BUTTONS = ("", "left", "1"), ("middle", "right", "2", "3")


class ClickLog(Feed[Click]):
    """Replays a file of clicks, each at the moment of its release."""

    path: Path

    def reset(self) -> None:
        super().reset()
        for click in read_clicks(self.path):
            self.post(click, click.t + click.duration_s)


def read_clicks(path: Path) -> list[Click]:
    clicks = []
    for row in read_table(path, ("t", "duration_s", "x", "y")):
        click = Click(row.number("t"), row.number("duration_s"), *row.fractions(), row.text("application"))
        if not (0 <= click.t < 1e7 and click.duration_s >= 0):
            raise InputError(f"{row.origin}: t is in seconds from the first frame, and duration_s is not negative.")
        if (button := row.text("button").lower()) not in LEFT + OTHER_BUTTONS:
            raise InputError(f"{row.origin}: the button is '{row.text('button')}'. Write left, middle or right.")
        if button in LEFT:
            clicks.append(click)
    return sorted(clicks, key=lambda click: click.t + click.duration_s)
