"""Draws what gets in a camera's way: hair, glare, rims, a hat, a face mask, a patch or dark glasses."""

import cv2
import numpy as np

from ...strip import PORTRAIT_EYES_PX, PORTRAIT_PX_PER_MM
from ..camera import draw_glare, draw_oval, draw_stray_hair
from ..sampling import Array


def occlude(rng: np.random.Generator, portrait: Array, mask: Array, middles_px: Array) -> None:
    """Draws on the portrait, and clears the mask where an eye is hidden."""
    if rng.random() < 0.1:
        for _ in range(rng.integers(2, 20)):
            draw_stray_hair(rng, portrait, PORTRAIT_PX_PER_MM)
    if rng.random() < 0.12:
        _draw_fringe(rng, portrait)
    if rng.random() < 0.2:
        for middle_px in middles_px.repeat(rng.integers(0, 3, 2), axis=0):
            draw_glare(rng, portrait, rng.normal(middle_px, [14, 8]), PORTRAIT_PX_PER_MM)
    if rng.random() < 0.12:
        _draw_slipped_glasses(rng, portrait, mask, middles_px)
    if rng.random() < 0.1:
        centre_px = PORTRAIT_EYES_PX + PORTRAIT_PX_PER_MM * np.array([rng.normal(0, 8), -rng.uniform(50, 65)])
        draw_oval(portrait, centre_px, PORTRAIT_PX_PER_MM * np.array([160, 70]), rng.normal(0, 12), _cloth(rng), 1)
    if rng.random() < 0.15:
        _draw_face_mask(rng, portrait)
    if rng.random() < 0.08:
        colour = rng.uniform(0, rng.choice([45, 220])) + rng.uniform(0, 15, 3)
        axes_px, turn_deg = PORTRAIT_PX_PER_MM * rng.uniform([34, 24], [60, 48]), rng.normal(0, 12)
        for middle_px in middles_px[[[0], [1], [0, 1]][rng.choice(3, p=[0.45, 0.45, 0.1])]]:
            draw_oval(portrait, middle_px, axes_px, turn_deg, colour, rng.uniform(0.96, 1))
            draw_oval(mask, middle_px, axes_px, turn_deg, np.zeros(1), 1)


def _cloth(rng: np.random.Generator) -> Array:
    return np.asarray(rng.uniform(0, 190) + rng.uniform(0, 65, 3))


def _draw_face_mask(rng: np.random.Generator, portrait: Array) -> None:
    """Covers the nose, which is the best sign of the head's turn, with a cloth that peaks on its bridge."""
    peak_mm, cheeks_mm = rng.uniform(8, 28), rng.uniform(18, 34)
    edge_mm = [[-70, 90], [-70, cheeks_mm], [-30, cheeks_mm], [0, peak_mm], [30, cheeks_mm], [70, cheeks_mm], [70, 90]]
    edge_px = PORTRAIT_EYES_PX + PORTRAIT_PX_PER_MM * (rng.normal(np.array(edge_mm), 2.5) + rng.normal(0, [5, 0]))
    cv2.fillPoly(portrait, [edge_px.astype("i4")], _cloth(rng).tolist(), cv2.LINE_AA)


def _draw_fringe(rng: np.random.Generator, portrait: Array) -> None:
    """Hangs hair over the forehead, down to about the brows."""
    end_px = PORTRAIT_EYES_PX[1] - PORTRAIT_PX_PER_MM * rng.uniform(12, 28)
    colour, sweep_px = rng.uniform(0, rng.choice([40, 140])) * np.array([0.8, 0.9, 1]), rng.normal(0, 15)
    for _ in range(rng.integers(60, 160)):
        x_px = rng.uniform(0, portrait.shape[1])
        tip_px = int(x_px + rng.normal(sweep_px, 8)), int(rng.normal(end_px, 8))
        cv2.line(portrait, (int(x_px), 0), tip_px, (colour * rng.uniform(0.6, 1.5)).tolist(), int(rng.integers(1, 6)))


def _draw_slipped_glasses(rng: np.random.Generator, portrait: Array, mask: Array, middles_px: Array) -> None:
    """Real glasses slide down the nose, until the upper rim lies on the lids and looks like an eye's lashes."""
    radii_mm, clearance_mm = rng.uniform([21, 13], [27, 19]), rng.uniform(2, 11)
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 32)).view(float).reshape(-1, 2)
    rim_mm = np.sign(circle) * abs(circle) ** rng.uniform(0.35, 0.8) * radii_mm
    shift_mm = rng.normal(0, 4), radii_mm[1] - clearance_mm
    rims_px = (middles_px[:, None] + PORTRAIT_PX_PER_MM * (rim_mm + shift_mm)).astype("i4")
    width_px = int(PORTRAIT_PX_PER_MM * rng.uniform(1, 4.5))
    cv2.polylines(portrait, list(rims_px), True, rng.uniform(0, 35, 3).tolist(), width_px, cv2.LINE_AA)
    cv2.polylines(mask, list(rims_px), True, (0,), width_px)
