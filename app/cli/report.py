import math
from pathlib import Path
from typing import Annotated

from typer import Option

from ...formats.suffixes import suffix_of
from ...pipeline.errors import InputError
from . import options

OUTPUT = "The page, by default beside the gaze; or a .png or .svg, for the heat map alone."


def report(
    gaze: options.GazeFile,
    output: Annotated[Path | None, Option(metavar="FILE", help=OUTPUT)] = None,
    stimulus: Annotated[Path | None, Option(metavar="PICTURE", help="What was on the screen.")] = None,
    stimulus_at: options.StimulusPlace = None,
    scan_path: Annotated[bool, Option("--scan-path", help="Make the .png or .svg the scan path.")] = False,
    areas: options.AreasFile = None,
    recording: Annotated[
        Path | None, Option("--input", metavar="RECORDING", help="The gaze's recording, if it has targets.")
    ] = None,
    start_s: Annotated[float | None, Option(help="Leave out what is earlier.")] = None,
    end_s: Annotated[float | None, Option(help="Leave out what is later.")] = None,
    trial: Annotated[str | None, Option(metavar="NAME", help="Report on this trial alone.")] = None,
    start: Annotated[str | None, Option(metavar="PATTERN", help=options.START)] = None,
    end: options.TrialEnd = None,
    settings: options.Settings = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Writes one self-contained web page: heat map, scan path, traces, areas of interest and data quality."""
    from ...analysis.pictures.drawing import picture_output
    from ...analysis.pictures.stimulus import Stimulus
    from ...analysis.pictures.views import Looks
    from ...analysis.quality import Quality
    from ...analysis.saved import SavedGaze
    from ...analysis.trial_markers import one_trial
    from ...operators.events.areas_file import areas_in_trial, read_areas
    from ...pipeline.files import Output, writing
    from .page.page import REPORT, page

    output = output or gaze.with_suffix(".html")
    is_page = output.suffix.lower() not in (".png", ".svg")
    (wanted := Output(output, REPORT, overwrite) if is_page else picture_output(output, overwrite)).check()
    if output.suffix.lower() not in (".htm", ""):
        suffix_of(output, ".html", ".png", ".svg")
    if (trial or end) and not start:
        raise InputError(
            "A trial is found by its markers. Add them, as in --start 'trial * start' --end 'trial * end'."
        )
    with writing(wanted, [gaze, stimulus, areas]) as draft:
        shapes = read_areas(areas, by_trial=bool(start)) if areas else []
        picture, points = Stimulus.read(stimulus, stimulus_at) if stimulus else None, SavedGaze.load(gaze)
        quality = Quality.of(points, recording) if recording else None
        if start:
            chosen = one_trial(points, start, end, trial)
            points, shapes = (
                points.between(chosen.start_s, chosen.end_s or 0),
                areas_in_trial(shapes, chosen.name, chosen.start_s),
            )
        if start_s is not None or end_s is not None:
            points = points.between(-math.inf if start_s is None else start_s, math.inf if end_s is None else end_s)
        events = points.find_events(shapes, options.read_settings(settings))
        if is_page:
            draft.write_text(page(gaze.name, points, events, shapes, picture, quality), "utf-8", "replace")
        elif surface := points.main_surface:
            looks = Looks.of(points, surface, [slice(0, len(points))], {"": events if scan_path else ()})
            draft.write_bytes(
                (looks.scan_path if scan_path else looks.heat_map)(shapes, picture).encoded(output.suffix)
            )
        else:
            raise InputError(f"No frame of {gaze} has a gaze point, so there is nothing to draw.")
    print(f"Wrote {output}.")
