from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ...pipeline.errors import InputError, RunError
from . import options
from .studio import MM_PER_INCH, Browser, Diagonal

if TYPE_CHECKING:
    from ...calibration.accuracy import Accuracy


def calibrate(
    graph: options.GraphName,
    inputs: Annotated[
        list[str], Option("--input", metavar="SOURCE", help="A recording with targets; or a camera, for the studio.")
    ],
    profile: Annotated[str, Option(metavar="FILE|NAME", help="Where to keep what is learned.")],
    settings: options.Settings = None,
    placement: options.PlacementName = None,
    host: options.Host = None,
    diagonal: Diagonal = None,
    browser: Browser = True,
) -> None:
    """Learns a person's eyes and where the screen is, from looks at known points."""
    from ...tracking.inputs import source_for

    given = options.read_inputs(inputs)
    if isinstance(given, str) and (Path(given).exists() or "path" in source_for(given)[1]):
        from_recording(graph, Path(given), profile, settings, placement, host)
        return
    if placement or host:
        raise InputError("A live calibration runs in one process. Leave out --placement and --host.")

    from ...calibration.profiles import profile_path
    from ...tracking.live.options import Options
    from ..studio.server import open_studio

    path, diagonal_mm = profile_path(profile), diagonal and diagonal * MM_PER_INCH
    chosen = Options(graph, given, options.read_settings(settings), destination=path, diagonal_mm=diagonal_mm)  # type: ignore[arg-type]
    if not open_studio(chosen, browser=browser).profile_name:
        raise RunError("The calibration was not finished, so nothing was saved.")


def from_recording(
    graph: str,
    recording: Path,
    profile: str | Path,
    settings: list[str] | None = None,
    placement: str | None = None,
    host: str | None = None,
) -> None:
    from ...calibration.profiles import check_replaceable, profile_path
    from ...tracking.tracker import Tracker
    from .progress import Tally

    tracker = Tracker(graph, settings=options.read_settings(settings), placement=placement, host=host)
    check_replaceable(profile := profile_path(profile))
    accuracy = tracker.calibrate(recording, watch=Tally().watch)
    if tracker.profile:
        tracker.save(profile)
        print(f"Saved {profile}.")
    if accuracy:
        print(_verdict(accuracy))


def _verdict(accuracy: "Accuracy") -> str:
    from ...calibration.accuracy import grade_of

    lines = [
        f"Mean error on {accuracy.unseen} left out of the fit: {accuracy.mean_mm:.1f} mm ({accuracy.mean_deg:.1f}°)."
    ]
    if accuracy.unseen != "points":
        lines.append("With so few points none could be left out, so expect more error between them.")
    if (grade := grade_of(accuracy.mean_deg)) != "good":
        worst = sorted(accuracy.by_target_mm.items(), key=lambda item: -item[1])[:3]
        places = ", ".join(f"({x:.2f}, {y:.2f}) by {error_mm:.0f} mm" for (x, y), error_mm in worst)
        words = "ordinary for a webcam" if grade == "ordinary" else grade
        lines.append(f"That is {words}. The worst points were off: {places}.")
    return "\n".join(lines)
