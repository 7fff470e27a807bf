from pathlib import Path

import cv2
import numpy as np

from ...formats.run_record import read_record
from ...formats.video import VideoWriter
from ...models.eye import IRIS, LIMBUS, SCLERA
from ...pipeline import Missing, Stamp
from ...pipeline.files import Kind, head_of
from ..geometry import Array
from ..messages import Frame, Gaze, Rays, Segments
from .file_sink import FileSink

COMMENT = "Drawn by gazepipe"
RAY_MM = 120
GREEN, AMBER, WHITE, GREY = (120, 230, 60), (0, 190, 255), (255, 255, 255), (45, 40, 38)


def _is_ours(path: Path) -> bool:
    """0.2.0 wrote no comment, so its videos are known by their fragments and their record."""
    head, record = head_of(path), read_record(path)
    return COMMENT.encode() in head or bool(b"mvex" in head and b"x264" in head and record and "inputs" not in record)


class Overlay(FileSink):
    """Writes an H.264 video with the eyes, their rays and the gaze point drawn on it. It shows the person's face."""

    kind = Kind("a video that gazepipe drew", _is_ours)

    def open(self) -> None:
        super().open()
        self._video: VideoWriter | None = None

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
            self._begin()
            path = self.continuation(stamp.frame) if self.resuming else self.path
            self._video = VideoWriter(path, (picture.shape[1], picture.shape[0]), {"preset": "veryfast"}, COMMENT)
            self._held.callback(self._video.close)
        self._video.write(picture, stamp.t)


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
    """Draws the eyes in the top left corner, enlarged, as they lie in the picture."""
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
    """Draws the surface in the top right corner, as the person sees it."""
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
