import math
import os
import re
import socket
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from threading import Event, Thread
from typing import Any

from pydantic import NonNegativeFloat

from ...pipeline import InputError, Missing, Stamp
from ...pipeline.clock import unix_now
from ..extras import needing
from ..markers.marker import Marker
from ..messages import Gaze
from .row import gaze_point, on_surface
from .server import Server, age_s

# Each field's eye, type and unit, in the words of XDF's conventions for gaze.
CHANNELS = {
    "x": ("both", "ScreenX", "normalized"),
    "y": ("both", "ScreenY", "normalized"),
    "x_px": ("both", "ScreenX", "pixels"),
    "y_px": ("both", "ScreenY", "pixels"),
    "confidence": ("both", "Confidence", "normalized"),
    "valid": ("both", "Validity", "boolean"),
    "x_raw": ("both", "ScreenX", "normalized"),
    "y_raw": ("both", "ScreenY", "normalized"),
    "left_x": ("left", "ScreenX", "normalized"),
    "left_y": ("left", "ScreenY", "normalized"),
    "right_x": ("right", "ScreenX", "normalized"),
    "right_y": ("right", "ScreenY", "normalized"),
    "distance_mm": ("both", "Distance", "millimeters"),
    "frame": ("both", "FrameNumber", "count"),
    "t": ("both", "Time", "seconds"),
}
THIS_MACHINE = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
[lab]
KnownPeers = {127.0.0.1}
[log]
level = -3
"""
WAIT_S = 0.2


class Lsl(Server):
    """Streams gaze on Lab Streaming Layer, with the type `Gaze`, stamped with the time of capture."""

    name: str = "gazepipe"
    rate_hz: NonNegativeFloat = 0
    """The nominal rate. 0 declares it irregular, so that readers keep each frame's own time."""
    network: bool = False
    """Lets other machines find and read the stream, by LSL's own settings. LSL has no passwords."""
    marker_stream: str | None = None
    """The name of a stream to take markers from."""
    surface: str = "main"
    """The one that is the screen."""

    def where(self) -> str:
        return f"the LSL stream '{self.name}' to {'the network' if self.network else 'this machine'}"

    def process(self, gaze: Gaze | Missing, stamp: Stamp) -> list[Marker]:
        point = gaze_point(on_surface(gaze, self.surface), stamp)
        sample = [math.nan if (value := getattr(point, name)) is None else value for name in CHANNELS]
        self._outlet.push_sample(sample, self._lsl.local_clock() - age_s(stamp))
        return self._inbox.take(stamp)

    def _start(self, stack: ExitStack) -> None:
        with needing("lsl"):
            import pylsl

        if not self.network:
            if sys.platform != "linux":
                raise InputError(
                    "On this system, other machines can read an LSL stream. To allow it: --set lsl.network=true"
                )
            pylsl.set_config_content(THIS_MACHINE)
        self._lsl = pylsl
        self._outlet = pylsl.StreamOutlet(self._description())
        stack.callback(delattr, self, "_outlet")  # which is how pylsl closes one
        stack.callback(lambda: time.sleep(WAIT_S * self._outlet.have_consumers()))  # it drops what it has not sent
        if not self.network:
            _keep_to_loopback(self._outlet.get_info().as_xml())
        if self.marker_stream:
            done = Event()
            thread = Thread(target=self._take_markers, args=(done,), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(done.set)

    def _description(self) -> Any:
        source = f"gazepipe:{socket.gethostname()}:{self.name}"  # by which readers find it again after a restart
        info = self._lsl.StreamInfo(self.name, "Gaze", len(CHANNELS), self.rate_hz, "double64", source)
        channels = info.desc().append_child("channels")
        for label, about in CHANNELS.items():
            channel = channels.append_child("channel")
            for key, value in zip(("label", "eye", "type", "unit"), (label, *about), strict=True):
                channel.append_child_value(key, value)
        info.desc().append_child("acquisition").append_child_value("manufacturer", "gazepipe")
        return info

    def _take_markers(self, done: Event) -> None:
        resolver = self._lsl.ContinuousResolver()
        while not done.wait(WAIT_S):
            if found := [info for info in resolver.results() if info.name() == self.marker_stream]:
                inlet = self._lsl.StreamInlet(found[0], recover=False, processing_flags=self._lsl.proc_clocksync)
                while not done.is_set():
                    try:
                        sample, at_s = inlet.pull_sample(WAIT_S)
                    except (self._lsl.util.TimeoutError, UnicodeError):
                        continue
                    except self._lsl.util.LostError:
                        break
                    if sample:
                        self._inbox.post(sample[0], unix_now() + at_s - self._lsl.local_clock())


def _keep_to_loopback(description: str) -> None:
    """liblsl listens on every interface, and has no setting for that. Linux can tie a socket to one afterwards."""
    ports = set(map(int, re.findall(r"<v[46](?:data|service)_port>([1-9]\d*)<", description)))
    for link in Path("/proc/self/fd").iterdir():
        with ExitStack() as stack:
            try:
                stack.callback(os.close, descriptor := os.dup(int(link.name)))
                stack.callback((each := socket.socket(fileno=descriptor)).detach)
            except OSError:  # closed since, or no socket
                continue
            if each.family in (socket.AF_INET, socket.AF_INET6) and each.getsockname()[1] in ports:
                each.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
