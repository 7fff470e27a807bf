from fractions import Fraction

import av
import cv2
import numpy as np
from av.container import OutputContainer

from ...models.eye import IRIS, LIMBUS, SCLERA
from ...pipeline import Missing, Stamp
from ...pipeline.files import continuation
from ..geometry import Array
from ..messages import Frame, Gaze, Rays, Segments
from .file_sink import FileSink

TICK_S = Fraction(1, 90_000)
RAY_MM = 120
GREEN, AMBER, WHITE, GREY = (120, 230, 60), (0, 190, 255), (255, 255, 255), (45, 40, 38)


class Overlay(FileSink):
    """Writes an H.264 video with the eyes, their rays and the gaze point drawn on it. It shows the person's face."""

    def open(self) -> None:
        super().open()
        self._video: OutputContainer | None = None
        self._tick = -1

    def process(
        self,
        frame: Frame,
        gaze: Gaze | Missing,
        stamp: Stamp,
        segments: Segments | None = None,
        rays: Rays | None = None,
    ) -> None:
        picture = frame.image.copy()
        if rays:
            _draw_rays(picture, rays)
        if segments:
            _draw_eyes(picture, segments)
        _draw_surface(picture, gaze)
        if self._video is None:
            self._video = self._start(picture, stamp)
        encoded = av.VideoFrame.from_ndarray(picture, "bgr24")
        self._tick = max(round(stamp.t / TICK_S), self._tick + 1)
        encoded.pts, encoded.time_base = self._tick, TICK_S
        self._video.mux(self._stream.encode(encoded))

    def close(self) -> None:
        if self._video:
            with self._video:
                self._video.mux(self._stream.encode())

    def _start(self, picture: Array, stamp: Stamp) -> OutputContainer:
        self._begin()
        path = continuation(self.path, stamp.frame) if self.resuming else self.path
        # In fragments of half a second, so that the file plays even if the run is killed.
        fragments = {"movflags": "frag_keyframe+empty_moov", "frag_duration": "500000", "flush_packets": "1"}
        video = av.open(path.resolve(), "w", format="mp4", container_options=fragments)
        self._stream = video.add_stream("libx264", options={"preset": "veryfast", "tune": "zerolatency", "g": "30"})
        self._stream.cctx.height, self._stream.cctx.width = (max(2, side_px // 2 * 2) for side_px in picture.shape[:2])
        self._stream.cctx.time_base = TICK_S
        return video


def _pixel(point_px: Array) -> tuple[int, int]:
    x, y = np.clip(point_px, -1e5, 1e5).round().astype(int).tolist()
    return x, y


def _draw_rays(picture: Array, rays: Rays) -> None:
    thickness_px = max(1, picture.shape[0] // 360)
    for origin_mm, axis, seen in zip(rays.origins_mm, rays.axes, rays.open, strict=True):
        if seen:
            start_px, end_px = rays.lens.project(origin_mm + np.outer([11, RAY_MM], axis))
            cv2.arrowedLine(picture, _pixel(start_px), _pixel(end_px), GREEN, thickness_px, cv2.LINE_AA)


def _draw_eyes(picture: Array, segments: Segments) -> None:
    """In the top left corner, enlarged, as they lie in the picture."""
    zoom = picture.shape[1] / 5 / (2 * segments.eyes.crops.shape[2])
    insets = []
    for crop, scores, points_px in zip(segments.eyes.crops, segments.scores, segments.points_px, strict=True):
        inset = cv2.resize(crop, None, fx=max(zoom, 0.1), fy=max(zoom, 0.1), interpolation=cv2.INTER_CUBIC)
        classes = cv2.resize(scores.transpose(1, 2, 0), inset.shape[1::-1]).argmax(2)
        for kind, colour in ((SCLERA, WHITE), (IRIS, GREEN)):
            outlines, _ = cv2.findContours((classes == kind).astype("u1"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            cv2.polylines(inset, outlines, True, colour, 1, cv2.LINE_AA)
        cv2.circle(inset, _pixel((points_px[LIMBUS] + 0.5) * zoom - 0.5), 2, AMBER, -1, cv2.LINE_AA)
        insets.append(inset)
    both = np.hstack([insets[1][:, ::-1], insets[0]])[: picture.shape[0], : picture.shape[1]]
    picture[: both.shape[0], : both.shape[1]] = both


def _draw_surface(picture: Array, gaze: Gaze | Missing) -> None:
    """In the top right corner, as the person sees it."""
    width_mm, height_mm = (16, 9) if isinstance(gaze, Missing) else gaze.surface.size_mm
    px_per_mm = picture.shape[1] / 4 / max(width_mm, height_mm)
    size_px = np.array([width_mm, height_mm]) * px_per_mm
    corner_px = np.array([picture.shape[1] - size_px[0] - 1, 0])
    for colour, thickness_px in ((GREY, -1), (WHITE, 1)):
        cv2.rectangle(picture, _pixel(corner_px), _pixel(corner_px + size_px), colour, thickness_px)
    if isinstance(gaze, Missing):
        origin_px = _pixel(corner_px + size_px * (0.1, 0.55))
        cv2.putText(picture, gaze.reason, origin_px, cv2.FONT_HERSHEY_SIMPLEX, size_px[0] / 320, AMBER, 1, cv2.LINE_AA)
    else:
        centre_px = _pixel(corner_px + size_px * gaze.point)
        cv2.circle(picture, centre_px, round(min(gaze.error_mm, width_mm) * px_per_mm), GREEN, 1, cv2.LINE_AA)
        cv2.circle(picture, centre_px, max(2, picture.shape[1] // 250), AMBER, -1, cv2.LINE_AA)
