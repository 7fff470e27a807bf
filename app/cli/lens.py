from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from ...formats.drawings import DRAWING, signed
from ...formats.suffixes import suffix_of
from ...pipeline.errors import InputError
from ...pipeline.files import Kind, Output, writing
from . import options

VERSION = 1
LENS = Kind.starting("a lens from gazepipe", rb"# From \d+ views, which it fits")
MIN_VIEWS, MAX_VIEWS = 6, 40
NEW_VIEW = 0.04  # a board counts again once it has moved by this share of the picture's width
MAX_ERROR_PX, MIN_TILT_DEG = 2, 20  # without tilts, the focal length cannot be told from the distance


def lens(
    source: Annotated[
        str | None, Option("--input", metavar="SOURCE", help="Pictures of the board, or a camera.")
    ] = None,
    output: Annotated[Path, Option(metavar="FILE", help="Where to write the lens.")] = Path("lens.yaml"),
    board: Annotated[Path | None, Option(metavar="FILE", help="Write the board as a .png, to print.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measures a lens with a ChArUco board. Use the result with --set camera.intrinsics=FILE."""
    import cv2

    from ...operators.geometry.charuco import draw_board

    if not (source or board):
        raise InputError("Print a board with --board board.png, film it, and then name the film with --input.")
    with ExitStack() as drafts:
        if board:
            suffix_of(board, ".png")
            draft = drafts.enter_context(writing(Output(board, DRAWING, overwrite), [source, output]))
            draft.write_bytes(signed(cv2.imencode(".png", draw_board())[1].tobytes(), ".png"))
        if source:
            draft = drafts.enter_context(writing(Output(output, LENS, overwrite), [source]))
            draft.write_text(f"{(text := _measure(source))}version: {VERSION}\n")
    if board:
        print(f"Wrote {board}. Print it at any size, keep it flat, and film it tilted in many ways across the view.")
    if source:
        print(f"{text}Wrote {output}.")


def _measure(source: str) -> str:
    import numpy as np

    from ...operators.geometry import Array
    from ...operators.geometry.charuco import View, find_board, fit_lens
    from .frames import values_of

    views: list[View] = []
    extents: list[Array] = []
    size_px = 0, 0
    for values in values_of("camera", source, {}):
        if view := find_board(values["camera"].image):
            if views and size_px != values["camera"].lens.size_px:
                raise InputError("The pictures differ in size. Take them all with one camera, held one way up.")
            size_px = values["camera"].lens.size_px
            extent = np.r_[view[1].min(0), view[1].max(0)] / size_px[0]
            if all(abs(extent - earlier).max() > NEW_VIEW for earlier in extents):
                views.append(view)
                extents.append(extent)
        if len(views) == MAX_VIEWS:
            break
    if len(views) < MIN_VIEWS:
        raise InputError(
            f"The board was seen in {len(views)} different places, and {MIN_VIEWS} are needed. Move it about."
        )
    found, error_px, tilt_deg = fit_lens(views, size_px)
    if not (error_px < MAX_ERROR_PX and tilt_deg > MIN_TILT_DEG):
        raise InputError("These views do not fix the lens. Keep the board flat and sharp, and tilt it by 30° or more.")
    lines = [f"# From {len(views)} views, which it fits to {error_px:.2f} pixels.", f"size_px: {list(size_px)}"]
    lines += [f"{name}: {getattr(found, name):.2f}" for name in ("fx", "fy", "cx", "cy")]
    return "\n".join([*lines, f"distortion: [{', '.join(f'{term:.5f}' for term in found.distortion)}]\n"])
