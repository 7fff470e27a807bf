from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..pipeline.errors import InputError
from . import options

if TYPE_CHECKING:
    from ..accuracy import Accuracy

POOR_DEG = 4.5


def calibrate(
    graph: options.GraphName,
    recording: Annotated[Path, Option("--input", metavar="RECORDING", help="A recording with targets.")],
    profile: Annotated[Path, Option(metavar="FILE", help="Where to keep what is learned.")],
    settings: options.Settings = None,
    placement: options.PlacementName = None,
    host: options.Host = None,
) -> None:
    """Learns a person's eyes and where the screen is, from looks at known points."""
    from ..pipeline.files import check_writable
    from ..pipeline.profile import is_profile
    from ..tracker import Tracker
    from .progress import Tally

    tracker = Tracker(graph, settings=options.read_settings(settings), placement=placement, host=host)
    check_writable(profile)
    if profile.exists() and profile.stat().st_size and not is_profile(profile):
        raise InputError(f"{profile} exists and is not a profile, so it is left alone. Name another file.")
    accuracy = tracker.calibrate(recording, watch=Tally().watch)
    if tracker.profile:
        tracker.save(profile)
        print(f"Saved {profile}.")
    if accuracy:
        print(_verdict(accuracy))


def _verdict(accuracy: "Accuracy") -> str:
    lines = [
        f"Mean error on {accuracy.unseen} left out of the fit: {accuracy.mean_mm:.1f} mm ({accuracy.mean_deg:.1f}°)."
    ]
    if accuracy.unseen != "points":
        lines.append("With so few points none could be left out, so expect more error between them.")
    if accuracy.mean_deg > POOR_DEG:
        worst = sorted(accuracy.by_target_mm.items(), key=lambda item: -item[1])[:3]
        places = ", ".join(f"({x:.2f}, {y:.2f}) by {error_mm:.0f} mm" for (x, y), error_mm in worst)
        lines.append(f"That is poor. The worst points were off: {places}. Record again, with even light on the face.")
    return "\n".join(lines)
