"""Finds the limbus along spokes from its centre, first in the segmentation and then in the picture."""

import cv2
import numpy as np

from ...models.eye import BACKGROUND, CROP_MM_PER_PX, IRIS, SCLERA
from . import Array

SPOKES = 96
_angles = np.linspace(0, 2 * np.pi, SPOKES, endpoint=False)
DIRECTIONS = np.c_[np.cos(_angles), np.sin(_angles)].astype("f4")
RADII_PX = (np.linspace(3, 8.5, 23) / CROP_MM_PER_PX).astype("f4")
EDGE_STEP_MM = 0.1
EDGE_OFFSETS_PX = (np.arange(-11, 12) * EDGE_STEP_MM / CROP_MM_PER_PX).astype("f4")
LID_MARGIN_STEPS, MAX_LID = 2, 0.25  # a spoke is dropped if a lid is this likely so near to its boundary
_SPOKE_NUMBERS = np.arange(SPOKES)[:, None]


def _along(image: Array, centre_px: Array, radii_px: Array) -> Array:
    """Samples of the image, (spokes, radii, ...)."""
    points_px = centre_px.astype("f4") + DIRECTIONS[:, None] * radii_px[..., None].astype("f4")
    return cv2.remap(image, points_px[..., 0], points_px[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def entropy_radii_px(scores: Array, centre_px: Array) -> Array:
    """Where the network is least sure between iris and sclera (ASGaze, equation 1). NaN where a lid covers it."""
    odds = np.exp(np.moveaxis(_along(cv2.merge(list(scores)), centre_px, RADII_PX), -1, 0).clip(-30, 30))
    odds /= odds[0] + odds[1] + odds[2]
    entropy = -(odds * np.log(odds)).sum(0)
    # Where iris or sclera meets a lid, the other of the two is unlikely, so only the limbus is left.
    ridge = entropy * np.minimum(odds[IRIS], odds[SCLERA])
    near = (ridge.argmax(1)[:, None] + np.arange(-LID_MARGIN_STEPS, LID_MARGIN_STEPS + 1)).clip(0, len(RADII_PX) - 1)
    weights = ridge[_SPOKE_NUMBERS, near]
    crosses = odds[IRIS][_SPOKE_NUMBERS[:, 0], near[:, 0]] > odds[IRIS][_SPOKE_NUMBERS[:, 0], near[:, -1]] + 0.3
    clear = odds[BACKGROUND][_SPOKE_NUMBERS, near].max(1) < MAX_LID
    return np.where(crosses & clear, (weights * RADII_PX[near]).sum(1) / (weights.sum(1) + 1e-20), np.nan)


def edge_radii_px(fine: Array, fineness: int, centre_px: Array, radii_px: Array) -> Array:
    """Moves each radius to the middle of the rise in brightness near it. `fine` is the grey crop, enlarged."""
    known = np.isfinite(radii_px)
    reach_px = np.where(known, radii_px, 0)[:, None] + EDGE_OFFSETS_PX
    profiles = _along(fine, (centre_px + 0.5) * fineness - 0.5, reach_px * fineness).astype("f4")
    rises = np.maximum(np.diff(cv2.GaussianBlur(profiles, (7, 1), 1.2), axis=1), 0)
    peaks = rises.max(1, keepdims=True)
    weights = np.maximum(rises - 0.35 * peaks, 0)
    middles_px = (EDGE_OFFSETS_PX[1:] + EDGE_OFFSETS_PX[:-1]) / 2
    total = weights.sum(1) + 1e-9
    shift_px = weights @ middles_px / total
    # A glint or a lash gives a second rise, which spreads the weights; a shadow gives almost none.
    widths_px = np.sqrt(np.maximum(weights @ middles_px**2 / total - shift_px**2, 0))
    if not known.any():
        return radii_px
    usual_width_px, usual_peak = np.median(widths_px[known]), np.median(peaks[known])
    clean = (widths_px < 1.6 * usual_width_px) & (peaks[:, 0] > 0.3 * usual_peak)
    return np.where(clean, radii_px + shift_px, np.nan)
