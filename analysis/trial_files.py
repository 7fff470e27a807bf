"""Writes what `gazepipe trials` finds: all of its files or, if any is refused, none."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from ..formats.growing import table_lines
from ..formats.tables import table_output
from ..operators.events.areas_file import trial_key
from ..pipeline import InputError
from ..pipeline.files import check_distinct, writing
from .pictures.drawing import picture_output
from .pictures.stimulus import Stimulus
from .pictures.views import Looks
from .trial_span import Dwell
from .trials import Bin, Trials

TRIAL, PARTICIPANT = "{trial}", "{participant}"


def write_trials(
    trials: Trials,
    table: Path | BinaryIO | None,
    bins: Path | None = None,
    bin_s: float = 0.1,
    pictures: dict[str, Path] | None = None,
    stimulus: Path | None = None,
    place: str | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """`pictures` maps "heat_map" and "scan_path" to a name, in which {trial} and {participant} make one for each."""
    pictures, inputs = pictures or {}, [trials.areas, stimulus]
    tables = [
        table_output(path, row._fields, f"a table of {what} from `gazepipe trials`", overwrite)
        for path, row, what in ((table, Dwell, "dwell"), (bins, Bin, "bins"))
        if isinstance(path, Path)
    ]
    for path in pictures.values():
        picture_output(path, overwrite)
        if stimulus and TRIAL in str(stimulus) and TRIAL not in str(path):
            raise InputError(f"Each trial has its own stimulus, so it needs its own picture. Put {TRIAL} in {path}.")
    check_distinct(inputs, [*(each.path for each in tables), *pictures.values()])
    by_trial = any(TRIAL in str(path) for path in pictures.values())
    lines, drawn = [table_lines([Dwell._fields])], dict[Path, tuple[str, Looks, dict[str, str]]]()
    with ExitStack() as stack:
        drafts = {each.path: stack.enter_context(writing(each, inputs)) for each in tables}
        with ExitStack() as files:
            binned = files.enter_context(drafts[bins].open("wb")) if bins else None
            for number, result in enumerate(
                trials.results(bin_s if bins else None, ("by trial" if by_trial else "together") if pictures else None)
            ):
                lines.append(table_lines(result.dwell))  # while the workers go on
                if binned:
                    binned.write(table_lines([Bin._fields] * (number == 0) + result.bins).encode())
                for kind, path in pictures.items():
                    for trial, looks in result.looks.items():
                        names = {TRIAL: trial, PARTICIPANT: result.run.participant}
                        _gather(
                            drawn, _filled(path, names), kind, looks, {k: v for k, v in names.items() if k in str(path)}
                        )
        areas = trials.read_areas()
        for path, (kind, looks, names) in drawn.items():
            shown = {
                "",
                *map(trial_key, [names[TRIAL]] if TRIAL in names else trials.only if len(trials.only) == 1 else []),
            }
            picture = Stimulus.read(_filled(stimulus, names), place) if stimulus else None
            drawing = getattr(looks, kind)([area for area in areas if area.trial in shown], picture)
            draft = stack.enter_context(
                writing(picture_output(path, overwrite), [stimulus and _filled(stimulus, names)])
            )
            draft.write_bytes(drawing.encoded(path.suffix))
        text = "".join(lines).encode()  # UTF-8, whatever the locale
        if isinstance(table, Path):
            drafts[table].write_bytes(text)
        elif table:
            table.write(text)
    return [*drafts, *drawn]


def _gather(
    drawn: dict[Path, tuple[str, Looks, dict[str, str]]], path: Path, kind: str, looks: Looks, names: dict[str, str]
) -> None:
    if path not in drawn:
        drawn[path] = kind, Looks(looks.surface, looks.time_s, dict(looks.fixations)), names
    elif drawn[path][2] != names:
        raise InputError(f"Two trials or participants would share {path}. Rename one.")
    else:
        drawn[path][1].add(looks)


def _filled(path: Path, names: dict[str, str]) -> Path:
    """A name comes from a marker, so it is kept from reaching another folder."""
    safe = {key: re.sub(r'[\\/:*?"<>|]|^\.+$', "_", name)[:100] for key, name in names.items()}
    return Path(re.sub(r"{trial}|{participant}", lambda found: safe.get(found[0], found[0]), str(path)))
