"""Runs the guided procedures on a workspace's cameras, and keeps what they give."""

from contextlib import closing

from ...calibration.collector import SampleCollector
from ...calibration.guided import GuidedCalibration, guide_drift_correction
from ...calibration.live import LiveCalibration
from ...calibration.patterns import Pattern
from ...calibration.presenter import Presenter, Prompt
from ...operators.messages import Gaze, Surface
from ...pipeline import InputError
from .workspace import Workspace

SPOKEN = "surface"  # the name of a surface that is not the screen


async def calibrate(
    workspace: Workspace,
    presenter: Presenter,
    pattern: Pattern,
    surface: Surface,
    name: str,
    *,
    replace: bool,
    guessed: bool = False,
) -> bool:
    """Calibrates into the profile of that name, and returns whether it was saved.

    `guessed` says that the person has not given the size of the screen.
    """
    path = workspace.destination(name)
    if (replacing := path.exists()) and not (replace or workspace.options.destination):
        raise InputError(f"There is already a profile called {name}. Choose another name, or replace it.")
    workspace.task = "setup" if workspace.task == "calibrate" else workspace.task
    if not (guessed or surface.name == SPOKEN):
        await workspace.change(workspace.note_diagonal, surface)
    try:
        # An old profile may be for another size of picture, or so far off that no gaze meets its surface.
        await workspace.change(workspace.restart, calibrated=False)
        plan = await workspace.change(workspace.planner.uncalibrated, workspace.arrangement)
        with closing(LiveCalibration(plan.tracker.graph)) as live:
            procedure = GuidedCalibration(_collector(presenter, live, surface), replacing=replacing)
            profile = await procedure.run(pattern, workspace.recorder.note_targets)
        if not (profile and procedure.result):
            return False
        await workspace.change(workspace.keep, name, profile)
        words = f"Saved {path}. Mean error on fresh points: {procedure.result.mean_mm:.1f} mm."
        workspace.tell(words + " The screen's size was a guess." * guessed, undoable=path if replacing else None)
        return True
    finally:
        await workspace.change(workspace.restart)


async def correct_drift(workspace: Workspace, presenter: Presenter, screen: Surface | None) -> None:
    """Corrects the profile in use, on whichever surface the person is looking at."""
    await workspace.change(workspace.refresh_profile)
    graph, profile = workspace.tracker.graph, workspace.tracker.profile
    if profile is None:
        raise InputError("There is no profile to correct. Calibrate first.")
    workspace.task = "watch"
    workspace.check_screen(screen)
    whose = f"{workspace.profile_name}'s"
    await presenter.ask(Prompt(f"Looking for {whose} eyes…"))
    while not isinstance(gaze := (await presenter.next_packet()).values[graph.output], Gaze):
        pass
    with closing(LiveCalibration(graph, profile)) as live:
        outcome = await guide_drift_correction(_collector(presenter, live, gaze.surface), whose)
    await workspace.change(workspace.amend, live.profile or profile)
    await workspace.change(workspace.restart)
    workspace.tell(
        f"Corrected a drift of {outcome.mean_mm:.0f} mm in {whose} profile.", undoable=workspace.plan.profile_path
    )


def _collector(presenter: Presenter, live: LiveCalibration, surface: Surface) -> SampleCollector:
    return SampleCollector(presenter, live, surface, spoken=surface.name == SPOKEN)
