import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from ...pipeline.errors import InputError, RunError
from . import options

TIMED_S, WARM_UP_S = 2.0, 0.7  # a camera sets its exposure first
SLOW_FPS, FRAME_MS = 20, 1000 / 30
LEAST_WIDTH_PX = 960


class Finding(NamedTuple):
    subject: str
    fact: str
    fix: str = ""


def doctor(inputs: options.Inputs = None) -> None:
    """Checks the cameras, models, ports and speed, and says what to fix."""
    fixes = 0
    for findings in (_cameras(inputs or []), _models(), _ports(), _profiles(), _speed()):
        for subject, fact, fix in findings:
            print(f"{'FIX' if fix else 'ok':<4}{subject}: {fact}" + f"\n    {fix}" * bool(fix), flush=True)
            fixes += bool(fix)
    if fixes:
        raise RunError(f"{fixes} to fix, as marked above.")


def _cameras(inputs: list[str]) -> Iterator[Finding]:
    from ...operators.sources.devices import list_cameras, name_of
    from ...operators.sources.stream import stream_name

    named = {each: stream_name(each) if "://" in each else each for each in inputs}
    identities = {str(each.number): each.identity for each in list_cameras()}
    cameras = named or {number: name_of(identity) for number, identity in identities.items()}
    if not cameras:
        yield Finding("Camera", "none was found.", "Plug one in and let this program use it, or use a phone.")
    for given, name in cameras.items():
        subject = f"Camera {given} ({name})" if given.isdecimal() and name != given else f"Camera {name}"
        try:
            fact, fix = _measure(given)
            yield Finding(
                subject, fact + (f" Its identity is '{identities[given]}'." if given in identities else ""), fix
            )
        except (InputError, RunError) as error:
            yield Finding(subject, "it gives no pictures.", str(error))


def _measure(given: str) -> tuple[str, str]:
    from ...operators.messages import Frame
    from ...operators.sources.camera import Camera
    from ...pipeline.runtime.stage import opened
    from ...tracking.inputs import with_input
    from ...tracking.tracker import Tracker
    from ..studio.hints import hints

    frame, times_s, ends_s = None, [], None
    with opened(with_input(Tracker().graph, given).sources[0]) as source:
        for capture in source.read():  # type: ignore[attr-defined]
            ends_s = ends_s or time.perf_counter() + WARM_UP_S + TIMED_S
            if isinstance(capture.value, Frame):
                frame = capture.value
                times_s.append(capture.time_s)
            if time.perf_counter() > ends_s:
                break
        raw = isinstance(source, Camera) and source.uncompressed
    times_s = [time_s for time_s in times_s if time_s >= times_s[0] + WARM_UP_S]
    if frame is None or len(set(times_s)) < 2:
        raise InputError("It opened, but sent almost nothing. Plug it in again, or check the network.")
    fps, (width_px, height_px) = (len(times_s) - 1) / (times_s[-1] - times_s[0]), frame.lens.size_px
    fact, fix = f"{width_px}x{height_px} at {fps:.1f} frames a second{', not MJPEG' * raw}.", ""
    if fps < SLOW_FPS:
        fix = "That is slow." + " Add light, as a camera slows down in the dark." * ("dark" in hints(frame, None))
        fix += " Give it a USB 3 port of its own." * raw
    elif max(width_px, height_px) < LEAST_WIDTH_PX:
        fix = "That is coarse. Sit close, or use a 720p camera or a phone."
    return fact, fix


def _models() -> Iterator[Finding]:
    from ...pipeline.runtime.stage import Stage
    from ...tracking.live.planner import shipped_graphs
    from ...tracking.tracker import Tracker

    for name in shipped_graphs():
        try:
            Stage(node for node in Tracker(name).graph.nodes.values() if not (node.is_source or node.is_sink)).close()
            yield Finding(f"Graph {name}", "its models load.")
        except (InputError, RunError) as error:
            yield Finding(f"Graph {name}", "it cannot start.", str(error))


def _ports() -> Iterator[Finding]:
    """Returns the ports on which installed operators listen by default."""
    import socket

    from ...pipeline.graph.catalog import find_operator, installed_operators

    ports: dict[int, str] = {}
    for name in installed_operators():
        try:
            kind = find_operator(name)
        except InputError:  # it needs an extra
            continue
        if (port := str(getattr(kind, "port", getattr(kind, "address", ""))).rpartition(":")[2]).isdecimal():
            ports[int(port)] = name
    for number, name in sorted(item for item in ports.items() if item[0]):
        try:
            socket.create_server(("127.0.0.1", number)).close()
            yield Finding(f"Port {number} ({name})", "it is free.")
        except OSError:
            fix = "Stop the program that listens there, which may be gazepipe, or give that node another with --set."
            yield Finding(f"Port {number} ({name})", "it is taken.", fix)


def _profiles() -> Iterator[Finding]:
    from ...calibration.profiles import named_path, saved_names
    from ...formats.profile import Profile

    for name in saved_names():
        try:
            Profile.load(named_path(name))
            yield Finding(f"Profile {name}", f"it is in {named_path(name).parent}.")
        except InputError as error:
            yield Finding(f"Profile {name}", "it does not open.", str(error))


def _speed() -> Iterator[Finding]:
    from ...pipeline.runtime import local as runtime
    from ...pipeline.runtime.measure import summarise
    from ...tracking.tracker import Tracker
    from .demo import SAMPLE

    try:
        with closing(runtime.run(graph := Tracker().prepare(SAMPLE / "test"))) as packets:
            frame_ms = summarise(graph, list(islice(packets, 40)))["end_to_end"]["p50_ms"]
    except (InputError, RunError) as error:
        yield Finding("Speed", "it cannot be measured.", str(error))
        return
    fix = "That is too slow for 30 frames a second. Close busy programs, or plug in the power." * (frame_ms > FRAME_MS)
    yield Finding("Speed", f"the webcam graph takes {frame_ms:.1f} ms for a 720p frame.", fix)
