"""Finds the limbus along spokes from its centre, first in the segmentation and then in the picture."""

import cv2
import numpy as np

from ...models.eye import BACKGROUND, CROP_MM_PER_PX, IRIS, SCLERA
from . import Array, middle

SPOKES = 96
_angles = np.linspace(0, 2 * np.pi, SPOKES, endpoint=False)
DIRECTIONS = np.c_[np.cos(_angles), np.sin(_angles)].astype("f4")
RADII_PX = (np.linspace(3, 8.5, 23) / CROP_MM_PER_PX).astype("f4")
EDGE_STEP_MM = 0.1
EDGE_OFFSETS_PX = (np.arange(-11, 12) * EDGE_STEP_MM / CROP_MM_PER_PX).astype("f4")
LID_MARGIN_STEPS, MAX_LID = 2, 0.5  # a spoke is dropped if a lid is this likely so near to its boundary
_NEAR = np.arange(-LID_MARGIN_STEPS, LID_MARGIN_STEPS + 1)
_EDGE_MIDDLES_PX = (EDGE_OFFSETS_PX[1:] + EDGE_OFFSETS_PX[:-1]) / 2
_SPOKE_STARTS = np.arange(SPOKES)[:, None] * len(RADII_PX)
_SPOKES_PX = (DIRECTIONS.T[:, :, None] * RADII_PX).astype("f4")


def _sampled(image: Array, x_px: Array, y_px: Array) -> Array:
    return cv2.remap(image, x_px, y_px, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def entropy_radii_px(scores: Array, centre_px: Array, zoom: float = 1) -> Array:
    """Finds where the network is least sure between iris and sclera (ASGaze, equation 1), or NaN under a lid.

    The scores have `zoom` pixels for each of the crop's, in which the centre and the radii are measured.
    """
    x_px, y_px = (_SPOKES_PX + centre_px.astype("f4")[:, None, None]) * zoom
    odds = np.exp(np.clip([_sampled(each, x_px, y_px) for each in scores], -30, 30))
    odds /= odds[0] + odds[1] + odds[2]
    entropy = -(odds * np.log(odds)).sum(0)
    # Where iris or sclera meets a lid, the other of the two is unlikely, so only the limbus is left.
    ridge = entropy * np.minimum(odds[IRIS], odds[SCLERA])
    steps = np.minimum(np.maximum(ridge.argmax(1)[:, None] + _NEAR, 0), len(RADII_PX) - 1)
    weights, iris, lid = (each.take(_SPOKE_STARTS + steps) for each in (ridge, odds[IRIS], odds[BACKGROUND]))
    clear = (iris[:, 0] > iris[:, -1] + 0.3) & ~(lid >= MAX_LID).any(1)
    return np.where(clear, np.vecdot(weights, RADII_PX.take(steps)) / (weights.sum(1) + 1e-20), np.nan)


def edge_radii_px(fine: Array, fineness: int, centre_px: Array, radii_px: Array) -> Array:
    """Moves each radius to the middle of the rise in brightness near it. `fine` is the grey crop, enlarged."""
    if not len(known := np.flatnonzero(np.isfinite(radii_px))):
        return radii_px
    reach_px = (radii_px[known, None] + EDGE_OFFSETS_PX) * fineness
    points_px = DIRECTIONS[known].T[:, :, None] * reach_px + ((centre_px + 0.5) * fineness - 0.5)[:, None, None]
    profiles = cv2.GaussianBlur(_sampled(fine, *points_px.astype("f4")).astype("f4"), (7, 1), 1.2)
    rises = profiles[:, 1:] - profiles[:, :-1]
    peaks = np.maximum(rises.max(1), 0)
    weights = np.maximum(rises - 0.35 * peaks[:, None], 0)
    total = weights.sum(1) + 1e-9
    shifts_px = weights @ _EDGE_MIDDLES_PX / total
    # A glint or a lash gives a second rise, which spreads the weights; a shadow gives almost none.
    widths_px = np.sqrt(np.maximum(weights @ _EDGE_MIDDLES_PX**2 / total - shifts_px**2, 0))
    clean = (widths_px < 1.6 * middle(widths_px)) & (peaks > 0.3 * middle(peaks))
    moved_px = radii_px.copy()
    moved_px[known] += np.where(clean, shifts_px, np.nan)
    return moved_px
