"""Small pictures for the page, and the outlines that it draws on the eyes."""

import base64
from typing import Any

import cv2
import numpy as np

from ...models.eye import IRIS, LIMBUS, SCLERA
from ...operators.geometry import Array
from ...operators.geometry.ellipse import shape_matrix
from ...operators.messages import Circles, Eyes, Frame, Irises, Rays, Segments

PREVIEW_PX, EYE_ZOOM = 640, 4
NORMAL_MM = 16
_TURNS = np.linspace(0, 2 * np.pi, 40, endpoint=False)
UNIT_CIRCLE = np.c_[np.cos(_TURNS), np.sin(_TURNS)]


def preview(frame: Frame) -> str:
    zoom = min(1, PREVIEW_PX / max(frame.lens.size_px))
    return _address(cv2.resize(frame.image, [max(1, round(side_px * zoom)) for side_px in frame.lens.size_px]))


def eye_views(values: dict[type, Any]) -> list[dict[str, Any]]:
    """From one camera's messages, by type. Points are pixels of the eye's crop, with centres at whole numbers."""
    frame, segments = values.get(Frame), values.get(Segments)
    eyes: Eyes | None = segments.eyes if segments else values.get(Eyes)
    return [_eye_view(eye, frame, eyes, values) for eye in (0, 1)] if frame and eyes else []


def _eye_view(eye: int, frame: Frame, eyes: Eyes, values: dict[type, Any]) -> dict[str, Any]:
    picture_from_crop, (height_px, width_px) = eyes.picture_from_crop[eye], eyes.crops.shape[1:3]
    corner = (1 / EYE_ZOOM - 1) / 2
    picture_from_view = picture_from_crop @ np.array([[1 / EYE_ZOOM, 0, corner], [0, 1 / EYE_ZOOM, corner], [0, 0, 1]])
    size_px, flags = (width_px * EYE_ZOOM, height_px * EYE_ZOOM), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    picture = _address(cv2.warpAffine(frame.image, picture_from_view, size_px, flags=flags))
    crop_from_picture = cv2.invertAffineTransform(picture_from_crop)

    def in_crop(points_px: Array) -> Array:
        return np.asarray(points_px @ crop_from_picture[:, :2].T + crop_from_picture[:, 2])

    lines: dict[str, list[Array]] = {}
    segments: Segments | None = values.get(Segments)
    irises: Irises | None = values.get(Irises)
    circles: Circles | None = values.get(Circles)
    rays: Rays | None = values.get(Rays)
    if segments and eyes.open[eye]:
        classes = cv2.resize(segments.scores[eye].transpose(1, 2, 0), size_px).argmax(2)
        for name, kind in (("sclera", SCLERA), ("iris", IRIS)):
            outlines, _ = cv2.findContours(
                (classes == kind).astype("u1"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_TC89_KCOS
            )
            lines[name] = [outline[:, 0] / EYE_ZOOM + corner for outline in outlines]
    if irises and irises.open[eye]:
        flat = irises.ellipses[eye, :2] + UNIT_CIRCLE @ np.linalg.inv(shape_matrix(irises.ellipses[eye]))
        rim = np.c_[flat, np.ones(len(flat))] @ irises.camera_from_eye[eye].T
        lines["ellipse"] = [in_crop(irises.head.lens.project(rim))]
    if circles and circles.open[eye]:
        pairs = zip(circles.centres_mm[eye], circles.normals[eye], strict=True)
        lines["cone"] = [in_crop(circles.lens.project(centre + np.outer([0, NORMAL_MM], way))) for centre, way in pairs]
    if rays and rays.open[eye] and segments:
        axis_px = in_crop(rays.lens.project(rays.origins_mm[eye] + np.outer([0, NORMAL_MM], rays.axes[eye])))
        lines["axis"] = [axis_px - axis_px[0] + segments.points_px[eye, LIMBUS]]
    shapes = {name: [line.round(2).tolist() for line in each] for name, each in lines.items()}
    return {"picture": picture, "size_px": (width_px, height_px), "open": bool(eyes.open[eye]), "shapes": shapes}


def _address(image: Array) -> str:
    jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
