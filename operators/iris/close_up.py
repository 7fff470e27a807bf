"""Runs the iris network on a close-up of each iris that is large enough."""

import cv2
import numpy as np

from ...models.eye import CROP_MM_PER_PX, CROP_SIZE_PX
from ...models.iris import CLOSE_UP_MIDDLE_PX, CLOSE_UP_MM_PER_PX, CLOSE_UP_SIZE_PX
from ...models.loader import Network
from ..geometry import Array
from ..geometry.cone import LIMBUS_RADIUS_MM
from ..messages import CloseUps, Eyes

MIN_IRIS_PX = 36  # about the smallest that the network has seen
ZOOM = CROP_MM_PER_PX / CLOSE_UP_MM_PER_PX


def close_ups(network: Network, eyes: Eyes, centres_px: Array) -> CloseUps | None:
    """Looks around these places in the crops. It gives None for a small iris, which the crop shows in full."""
    if 2 * LIMBUS_RADIUS_MM * eyes.head.px_per_mm < MIN_IRIS_PX:
        return None
    corners_px, fineness = centres_px - CLOSE_UP_MIDDLE_PX / ZOOM, eyes.fine.shape[2] / CROP_SIZE_PX[0]
    step, flags = fineness / ZOOM, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    pictures = [
        cv2.warpAffine(
            fine, np.array([[step, 0, x], [0, step, y]]), CLOSE_UP_SIZE_PX, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        for fine, (x, y) in zip(eyes.fine, ((corners_px + 0.5) * fineness - 0.5).tolist(), strict=True)
    ]
    scores, outlines_px, sigmas_px = network(np.array(pictures)[..., None])
    outlines_px[:, 1:] += outlines_px[:, :1]
    return CloseUps(scores, corners_px, corners_px[:, None] + outlines_px / ZOOM, sigmas_px * CLOSE_UP_MM_PER_PX)
