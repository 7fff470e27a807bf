"""The `gazepipe` command."""

import logging
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Annotated

import typer

from ...pipeline.errors import InputError, RunError
from ...pipeline.processes import ENVIRONMENT_DEFAULTS
from . import (
    batch,
    bench,
    calibrate,
    check,
    compare,
    demo,
    doctor,
    draw,
    events,
    forget_clicks,
    keys,
    label,
    lens,
    listen,
    ops,
    pointer,
    profiles,
    quality,
    render,
    report,
    run,
    studio,
    train,
    trials,
    validate,
)

ENDING_SIGNALS = "SIGTERM", "SIGHUP", "SIGBREAK"  # each system has two of these

app = typer.Typer(
    help="An eye tracker from ordinary cameras.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo, studio.studio, pointer.pointer, doctor.doctor,
    calibrate.calibrate, forget_clicks.forget_clicks, run.run, listen.listen, check.check, bench.bench, compare.compare,
    ops.ops, ops.messages, ops.schema, draw.draw, keys.keys, lens.lens, label.label, train.train,
    events.events, validate.validate, report.report, batch.batch, trials.trials, quality.quality, render.render,
):  # fmt: skip
    app.command()(command)
app.add_typer(profiles.profiles)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"gazepipe {version('gazepipe')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Takes the options that come before a command."""


class _CurrentStderr(logging.Handler):
    """A progress bar swaps `sys.stderr`, so that messages appear above it."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # the terminal has gone, and the sinks must still be flushed
            print(record.getMessage(), file=sys.stderr)


def main() -> None:
    for name, value in ENVIRONMENT_DEFAULTS.items():
        os.environ.setdefault(name, value)
    _open_closed_streams()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # Windows pipes are not UTF-8
    logging.getLogger("gazepipe").addHandler(_CurrentStderr())
    for number in signal.Signals:
        if number.name in ENDING_SIGNALS and signal.getsignal(number) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(number, _interrupt)
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except (InputError, RunError, OSError) as error:
        if not isinstance(error, BrokenPipeError):  # the reader has had enough, as `head` does
            logging.getLogger("gazepipe").error("Error: %s", error)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try to flush it again
        sys.exit(2 if isinstance(error, InputError) else 1)


def _interrupt(number: int, _: FrameType | None) -> None:
    """Ends the command as Ctrl-C does, which flushes the sinks."""
    if signal.Signals(number).name == "SIGHUP":
        signal.signal(number, signal.SIG_IGN)  # the shell and the system each send one
    raise KeyboardInterrupt


def _open_closed_streams() -> None:
    """Otherwise a print would fail, and a data file could be given the number of standard output."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
            os.set_inheritable(getattr(sys, name).fileno(), True)
