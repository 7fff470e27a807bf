import cv2
import numpy as np

from ...models.eye import CROP_MM_PER_PX, CROP_SIZE_PX, LIMBUS
from ...pipeline import Operator
from ..geometry import Array, middle
from ..geometry.boundary import DIRECTIONS, edge_radii_px, entropy_radii_px
from ..messages import Boundaries, Outline, Segments
from .close_up import ZOOM

MATCH_WINDOW_MM = 1.6
STILL_MM = 0.35  # an iris that moved further has changed its shape too, so the last frame says nothing of this one
STABLE_MM = 0.12
MIN_MATCHES = 12


class Refine(Operator):
    """Takes the limbus from the entropy of the segmentation, and steadies it with the last frame (ASGaze, 3.3).

    Points are matched by Lucas-Kanade flow. The paper's SURF is not in OpenCV's wheels.
    """

    edges: bool = True
    """Move each point to the edge in the full-size picture, which the network does not see."""
    matching: bool = True
    """Drop the points that disagree with their match in the last frame, and average the rest with it."""

    def reset(self) -> None:
        self._last: list[tuple[Array, Array] | None] = [None, None]

    def process(self, segments: Segments) -> Boundaries:
        eyes, close_ups = segments.eyes, segments.close_ups
        fineness = eyes.fine.shape[2] // CROP_SIZE_PX[0]
        points_px = np.full((2, len(DIRECTIONS), 2), np.nan)
        for eye in np.flatnonzero(eyes.open):
            centre_px = segments.points_px[eye, LIMBUS]
            if close_ups:
                radii_px = entropy_radii_px(close_ups.scores[eye], centre_px - close_ups.corners_px[eye], ZOOM)
            else:
                radii_px = entropy_radii_px(segments.scores[eye], centre_px)
            if self.edges:
                radii_px = edge_radii_px(eyes.fine[eye], fineness, centre_px, radii_px)
            points_px[eye] = found_px = centre_px + DIRECTIONS * radii_px[:, None]
            if self.matching and (last := self._last[eye]) and last[0].shape == eyes.fine[eye].shape:
                points_px[eye] = _steadied(found_px, _carried(*last, eyes.fine[eye], fineness), last[1])
            self._last[eye] = eyes.fine[eye], np.where(np.isnan(points_px[eye]), found_px, points_px[eye])
        return Boundaries(
            eyes.head, eyes.in_picture(points_px), eyes.in_picture(segments.points_px), _outlines(segments)
        )


def _outlines(segments: Segments) -> tuple[Outline | None, Outline | None]:
    if not (close_ups := segments.close_ups):
        return None, None
    left, right = map(Outline, segments.eyes.in_picture(close_ups.outlines_px), close_ups.sigmas_mm)
    return left if segments.eyes.open[0] else None, right if segments.eyes.open[1] else None


def _carried(last_fine: Array, last_px: Array, fine: Array, fineness: int) -> Array:
    """Returns where each of the last frame's points is now; NaN without a match."""
    carried_px, known = np.full_like(last_px, np.nan), np.flatnonzero(np.isfinite(last_px[:, 0]))
    if len(known) >= MIN_MATCHES:
        starts_px = ((last_px[known] + 0.5) * fineness - 0.5).astype("f4")
        window_px = max(5, round(MATCH_WINDOW_MM / CROP_MM_PER_PX * fineness))
        stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.02
        ends_px, matched, _ = cv2.calcOpticalFlowPyrLK(
            last_fine, fine, starts_px, starts_px.copy(), winSize=(window_px, window_px), maxLevel=1, criteria=stop
        )
        carried_px[known] = np.where(matched, (ends_px + 0.5) / fineness - 0.5, np.nan)
    return carried_px


def _steadied(found_px: Array, carried_px: Array, last_px: Array) -> Array:
    # Along an edge a match can slide, so only the distance across it counts.
    gaps_px = np.vecdot(carried_px - found_px, DIRECTIONS)
    paired = np.isfinite(gaps_px)
    if paired.sum() < MIN_MATCHES or middle(abs(carried_px - last_px)[paired]) > STILL_MM / CROP_MM_PER_PX:
        return found_px
    stable = abs(gaps_px) < STABLE_MM / CROP_MM_PER_PX
    if stable.sum() < 0.6 * paired.sum():
        return found_px
    return np.where(stable[:, None], found_px + DIRECTIONS * gaps_px[:, None] / 2, np.nan)
