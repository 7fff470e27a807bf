import csv
import math
import shutil
from pathlib import Path
from statistics import fmean
from typing import Annotated

from typer import Argument

from ...pipeline.files import replacing
from . import options
from .calibrate import from_recording
from .run import run

SAMPLE = Path(__file__).parents[1] / "sample"


def demo(
    folder: Annotated[Path, Argument(file_okay=False, help="Where to write.")] = Path("gazepipe-demo"),
    overwrite: options.Overwrite = False,
) -> None:
    """Calibrates and tracks on a bundled, rendered recording."""
    from ...operators.sinks.csv_file import CsvFile
    from ...operators.sinks.overlay import Overlay
    from ...operators.sources.recording_format import read_targets

    folder.mkdir(parents=True, exist_ok=True)
    profile, table, video = (folder / name for name in ("profile.json", "gaze.csv", "gaze.mp4"))
    for sink in (CsvFile(path=table), Overlay(path=video)):  # before the profile is saved
        sink.output().check()
    print("Calibrating on a simulated person who looks at 13 points.")
    from_recording("webcam", SAMPLE / "calibration", profile)
    print("Tracking the same person at 24 other points, with a freely moving head.", flush=True)
    run("webcam", [str(SAMPLE / "test")], str(profile), [table, video], overwrite=overwrite)
    _copy_sample(folder)

    targets, errors_mm = read_targets(SAMPLE / "test"), []
    for row in csv.DictReader(table.read_text().splitlines()):
        if row["valid"] == "1" and (target := targets.get(int(row["frame"]))):
            truth_mm = target.x * target.surface.size_mm[0], target.y * target.surface.size_mm[1]
            errors_mm.append(math.dist((float(row["x_mm"]), float(row["y_mm"])), truth_mm))
    print(f"Mean error: {fmean(errors_mm):.1f} mm, on rendered frames. Wrote {table} and {video}.")
    print(f"The two recordings are in {folder / SAMPLE.name}, to try other commands on.")


def _copy_sample(folder: Path) -> None:
    """Leaves alone a copy that is there already, which the user may have changed."""
    if not (copy := folder / SAMPLE.name).exists():
        with replacing(copy) as draft:
            shutil.copytree(SAMPLE, draft)
