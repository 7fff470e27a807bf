import asyncio
import logging
import math
import time
from contextlib import ExitStack, nullcontext, suppress
from importlib.metadata import version
from threading import Lock
from typing import Annotated, Any

import msgpack
import zmq
from pydantic import Field

from ...pipeline import Missing, Stamp
from ...pipeline.clock import unix_now
from ...pipeline.codec import MALFORMED, pack
from ...pipeline.event_loop import in_background
from ...pipeline.publisher import answering, serving
from ..markers.marker import Marker
from ..messages import Gaze
from ..requests import CalibrationError, Requester
from .dots import calibrate_with_dots
from .row import checked, gaze_point
from .server import LINGER_S, LOOPBACK, Server, age_s

EYE_IDS = 1, 0  # of the left eye and the right
# PsychoPy reads these from each eye. gazepipe does not measure them.
UNMEASURED = {
    "norm_pos": (math.nan,) * 2,
    "sphere": {"center": (math.nan,) * 3},
    **dict.fromkeys(("phi", "theta", "diameter", "diameter_3d"), math.nan),
}
# Each is far from the one before, and the first from the middle.
DOTS = (0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9), (0.5, 0.5), (0.5, 0.1), (0.9, 0.5), (0.5, 0.9), (0.1, 0.5)
log = logging.getLogger("gazepipe")


class Pupil(Server, Requester):
    """Serves Pupil Core's network API. Gaze is in `surfaces.<name>`, in fractions from the bottom left."""

    port: Annotated[int, Field(ge=1, le=65533)] = 50020
    """Pupil Remote's. `SUB_PORT` and `PUB_PORT` are the next two."""
    origin_px: tuple[int, int] = (0, 0)
    """The screen's top left corner on the desktop, for the dots of a calibration."""

    def where(self) -> str:
        return f"Pupil Core's network API on {LOOPBACK}:{self.port}"

    def process(self, gaze: Gaze | Missing, stamp: Stamp) -> list[Marker]:
        timestamp, on_surface = self._now_s() - age_s(stamp), []
        if isinstance(gaze := checked(gaze), Gaze):
            self._surface, (x, y) = gaze.surface.name, gaze.point
            common = {"timestamp": timestamp, "confidence": gaze_point(gaze, stamp).confidence}
            ids = sorted(eye for eye, point in zip(EYE_IDS, gaze.eye_points, strict=True) if point) or [0, 1]
            eyes = [{"topic": f"pupil.{eye}.3d", "id": eye, **common, **UNMEASURED} for eye in ids]
            topic, datum = f"gaze.3d.{''.join(map(str, ids))}.", {"norm_pos": (x, 1 - y), **common}
            self._publish(topic, datum | {"base_data": eyes})
            inside = bool(0 <= x <= 1 and 0 <= y <= 1)
            on_surface = [datum | {"topic": f"{topic}_on_surface", "on_surf": inside, "base_data": (topic, timestamp)}]
        data = {"name": self._surface, "timestamp": timestamp, "fixations_on_surfaces": []}
        self._publish(f"surfaces.{self._surface}", data | {"gaze_on_surfaces": on_surface})
        return self._inbox.take(stamp)

    def _start(self, stack: ExitStack) -> None:
        self._offset_s, self._surface, self._sending = 0.0, "main", Lock()
        self._remote, self._out, inbox = (
            stack.enter_context(serving(kind, f"tcp://{LOOPBACK}:{self.port + step}", linger=int(LINGER_S * 1000)))
            for step, kind in enumerate((zmq.REP, zmq.PUB, zmq.SUB))
        )
        inbox.subscribe(b"")
        self._calibrating: asyncio.Task[None] | None = None
        self._loop = stack.enter_context(in_background(nullcontext()))
        stack.enter_context(answering({self._remote: self._reply, inbox: self._pass_on}))

    def _now_s(self) -> float:
        return time.perf_counter() + self._offset_s

    def _publish(self, topic: str, data: dict[str, Any]) -> None:
        self._send([topic.encode(), pack({"topic": topic, **data})])

    def _send(self, parts: list[bytes]) -> None:
        with self._sending:
            self._out.send_multipart(parts)

    def _notify(self, subject: str, **data: Any) -> None:
        self._publish(f"notify.{subject}", {"subject": subject, "timestamp": self._now_s(), **data})

    def _set_calibrating(self, on: bool) -> None:
        running = self._calibrating and not self._calibrating.done()
        if on and not running:
            self._calibrating = self._loop.create_task(self._calibrate())
        elif self._calibrating and running and not on:
            self._calibrating.cancel()
        elif not on:
            self._notify("calibration.stopped")

    async def _calibrate(self) -> None:
        """PsychoPy takes `stopped` for an abort, unless the outcome has come before it."""
        self._notify("calibration.started")
        try:
            outcome = await calibrate_with_dots(self, DOTS, self._surface, self.origin_px)
            errors = {"mean_mm": outcome.mean_mm, "mean_deg": outcome.mean_deg} if outcome else {}
            self._notify("calibration.successful", **errors)
        except CalibrationError as error:
            log.warning("A client's calibration changed nothing. %s", error)
            self._notify("calibration.failed", reason=str(error))
        finally:
            self._notify("calibration.stopped")

    def _reply(self, parts: list[bytes]) -> None:
        if len(parts) > 1:
            self._pass_on(parts)
            self._remote.send_string(
                "Notification received." if parts[0].startswith(b"notify.") else "Message forwarded."
            )
        else:
            self._remote.send_string(self._obey(parts[0].decode(errors="replace")))

    def _obey(self, request: str) -> str:
        command, _, argument = request.partition(" ")
        match command:
            case "SUB_PORT" | "PUB_PORT":
                return str(self.port + (1 if command == "SUB_PORT" else 2))
            case "t":
                return repr(self._now_s())
            case "T":
                with suppress(ValueError):
                    if math.isfinite(now_s := float(argument)):
                        self._offset_s = now_s - time.perf_counter()
                        return "Timesync successful."
                return "The time must be a number of seconds."
            case "v":
                return version("gazepipe")
            case "R" | "r":  # files are written throughout, so these only mark the place
                subject = "recording.started" if command == "R" else "recording.stopped"
                self._inbox.post(f"{subject} {argument}")
                self._notify(subject)
                return "OK"
            case "C" | "c":
                self._loop.call_soon_threadsafe(self._set_calibrating, command == "C")
                return "OK"
        return "Unknown command."

    def _pass_on(self, parts: list[bytes]) -> None:
        """To all subscribers, as Pupil's backbone does. An annotation is a marker too."""
        with suppress(*MALFORMED):
            if not isinstance(message := msgpack.unpackb(parts[1]), dict):
                return
            if (topic := parts[0].decode()).startswith(("annotation", "notify.annotation")):
                at_s = message.get("timestamp")
                self._inbox.post(
                    message.get("label"), unix_now() + at_s - self._now_s() if isinstance(at_s, int | float) else None
                )
            if not topic.startswith(("gaze", "surfaces")):
                self._send(parts[:2])
            if topic in ("notify.calibration.should_start", "notify.calibration.should_stop"):
                self._loop.call_soon_threadsafe(self._set_calibrating, topic.endswith("start"))
