"""A drawing over a surface, which can be saved as SVG or PNG."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...formats.drawings import DRAWING, signed
from ...formats.suffixes import suffix_of
from ...operators.geometry import Array
from ...operators.messages import Surface
from ...pipeline.files import Output
from .labels import Labels, width_of
from .markup import Markup, tag
from .stimulus import BACKGROUND, Stimulus

SIDE, MAX_SIDE_PX = 1000, 4096  # marks are laid out as if the surface's longer side had this length
OPACITY, LINE_HEIGHT, WHITE = 0.7, 1.45, "#ffffff"
Point = tuple[float, float]


class Line(NamedTuple):
    points: Sequence[Point]
    colour: str


class Disc(NamedTuple):
    centre: Point
    radius: float
    colour: str
    about: str


class Text(NamedTuple):
    corner: Point
    text: str
    size: float
    colour: str
    plate: bool  # whether it lies on white


def picture_output(path: Path, overwrite: bool) -> Output:
    suffix_of(path, ".png", ".svg")
    return Output(path, DRAWING, overwrite)


def size_px_of(surface: Surface) -> tuple[int, int]:
    zoom = min(1, MAX_SIDE_PX / max(surface.size_px))
    return max(1, round(zoom * surface.size_px[0])), max(1, round(zoom * surface.size_px[1]))


@dataclass
class Drawing:
    surface: Surface
    stimulus: Stimulus | None = None
    heat: Array | None = None  # blue, green, red and opacity, over the whole surface
    lines: list[Line] = field(default_factory=list)
    discs: list[Disc] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.width, self.height = (SIDE * side / max(self.surface.size_px) for side in self.surface.size_px)
        self._labels = Labels(self.width, self.height)

    def label(self, text: str, size: float, corners: Sequence[Point], colour: str, *, plate: bool = False) -> None:
        """Writes at the first of the corners that is free, or else not at all."""
        if corner := self._labels.place(width_of(text, size) + 4, LINE_HEIGHT * size, corners):
            self.texts.append(Text(corner, text, size, colour, plate))

    def encoded(self, suffix: str) -> bytes:
        suffix = suffix.lower()
        return signed(self.svg("gaze").encode(errors="replace") if suffix == ".svg" else _png(self.image()), suffix)

    def svg(self, name: str) -> Markup:
        whole = {"width": self.width, "height": self.height}
        marks = [tag("rect", fill="#{2:02x}{1:02x}{0:02x}".format(*BACKGROUND), **whole)]
        for layer in (self._background() if self.stimulus else None, self.heat):
            if layer is not None:
                url = f"data:image/png;base64,{base64.b64encode(_png(layer)).decode()}"
                marks.append(tag("image", **{"xlink:href": url}, preserveAspectRatio="none", **whole))
        for points, colour in self.lines:
            listed = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
            marks.append(tag("polyline", points=listed, fill="none", stroke=colour, stroke_width=1.5))
        for (x, y), radius, colour, about in self.discs:
            style = {"fill": colour, "fill_opacity": OPACITY, "stroke": WHITE}
            marks.append(tag("circle", tag("title", about), cx=x, cy=y, r=radius, **style))
        for (x, y), text, size, colour, plate in self.texts:
            width = width_of(text, size)
            marks += [tag("rect", x=x, y=y, width=width + 4, height=LINE_HEIGHT * size, fill=WHITE)] * plate
            held = {"textLength": width, "lengthAdjust": "spacingAndGlyphs"}
            marks.append(tag("text", text, x=x + 2, y=y + 1.07 * size, font_size=size, fill=colour, **held))
        spaces = {"xmlns": "http://www.w3.org/2000/svg", "xmlns:xlink": "http://www.w3.org/1999/xlink"}
        view = f"0 0 {self.width:.1f} {self.height:.1f}"
        return tag("svg", *marks, id=name, class_="screen", viewBox=view, font_family="sans-serif", **spaces)

    def image(self) -> Array:
        """Draws it at the surface's own size in pixels."""
        image = self._background()
        zoom, smooth = max(image.shape[:2]) / SIDE, cv2.LINE_AA

        def pixel(x: float, y: float) -> tuple[int, int]:
            return round(min(max(zoom * x, -1e6), 1e6)), round(min(max(zoom * y, -1e6), 1e6))

        if self.heat is not None:
            heat = cv2.resize(self.heat, image.shape[1::-1])
            opacity = heat[..., 3] / np.float32(255)
            image = cv2.blendLinear(image, np.ascontiguousarray(heat[..., :3]), 1 - opacity, opacity)
        for points, colour in self.lines:
            corners = np.array([pixel(*point) for point in points], np.int32).reshape(-1, 2)
            cv2.polylines(image, [corners], False, _bgr(colour), max(1, round(1.2 * zoom)), smooth)
        opaque = image.copy()
        for centre, radius, colour, _ in self.discs:
            cv2.circle(opaque, pixel(*centre), round(zoom * radius), _bgr(colour), cv2.FILLED, smooth)
            cv2.circle(opaque, pixel(*centre), round(zoom * radius), _bgr(WHITE), max(1, round(zoom)), smooth)
        image = cv2.addWeighted(opaque, OPACITY, image, 1 - OPACITY, 0)
        for (x, y), text, size, colour, plate in self.texts:
            width, font = width_of(text, size), cv2.FONT_HERSHEY_SIMPLEX
            if plate:
                cv2.rectangle(image, pixel(x, y), pixel(x + width + 4, y + LINE_HEIGHT * size), _bgr(WHITE), cv2.FILLED)
            scale = zoom * min(size / 28, width / max(1, cv2.getTextSize(text, font, 1, 1)[0][0]))
            cv2.putText(image, text, pixel(x + 2, y + 1.07 * size), font, scale, _bgr(colour), 1, smooth)
        return image

    def _background(self) -> Array:
        size_px = size_px_of(self.surface)
        if self.stimulus:
            return self.stimulus.laid_on(self.surface, size_px)
        return np.full((*size_px[::-1], 3), BACKGROUND, np.uint8)


def _bgr(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:])[::-1])


def _png(image: Array) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()
