import sys
from contextlib import chdir, suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from . import options

AT_LOGIN = "Only set this command to start at every login, or undo that."


def pointer(
    graph: options.GraphName = "webcam",
    inputs: options.Inputs = None,
    profile: Annotated[
        str, Option(metavar="NAME|FILE", help="If it is new, the pointer calibrates first.")
    ] = "pointer",
    settings: options.Settings = None,
    at_login: Annotated[bool | None, Option("--at-login/--not-at-login", help=AT_LOGIN, show_default=False)] = None,
) -> None:
    """Works the mouse and the keyboard by gaze, all day."""
    from ...tracking.autostart import start_at_login, stop_starting_at_login
    from ...tracking.pointing import Pointing
    from ...tracking.tracker import from_anywhere

    if at_login is False:
        stop_starting_at_login()
        print("The pointer will not start at login.")
        return
    graph = from_anywhere(graph)
    pointing = Pointing(graph, options.read_inputs(inputs), profile, options.read_settings(settings))
    if not at_login:
        with suppress(KeyboardInterrupt):  # the usual end
            pointing.run()
        return
    with chdir(Path.home()):  # as at login, where nobody would see a mistake
        pointing.prepare()
    command = [sys.executable, "-P", "-m", "gazepipe.app", "pointer", graph, f"--profile={pointing.profile}"]
    command += [*(f"--input={each}" for each in inputs or ()), *(f"--set={each}" for each in settings or ())]
    print(f"The pointer will start at login, by {start_at_login(command)}.")
    print("`gazepipe pointer --not-at-login` undoes that.")
