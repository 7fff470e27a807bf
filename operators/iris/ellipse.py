import logging
from collections import deque
from statistics import median
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat

from ...models.eye import EYEBALL, LIMBUS
from ...pipeline import Missing, Operator
from ..geometry import Array
from ..geometry.camera import Lens, camera_from_view
from ..geometry.cone import LIMBUS_RADIUS_MM
from ..geometry.ellipse import EllipsePrior, Estimate, fit_ellipse, longer_radius, outlined_ellipse
from ..messages import IRIS_TOO_SMALL, Boundaries, Irises

# All are over the radius: of the network's centre, among people, and of one person's limbus as the face mesh scales it.
CENTRE_SIGMA, RADIUS_SIGMA, OWN_RADIUS_SIGMA = 0.04, 0.05, 0.015
RADII_KEPT = 120
log = logging.getLogger("gazepipe")


class Ellipse(Operator):
    """Fits an ellipse to each eye's limbus points: directly, then robustly, with its uncertainty.

    The lids often leave one short arc. So the fit also goes by the iris network's outline, where there is one, and by
    the size of both limbi in the last frames.
    """

    min_points: Annotated[int, Field(ge=6)] = 10
    min_iris_px: NonNegativeFloat = 40
    """The shape of an iris narrower than this does not give its direction."""

    def reset(self) -> None:
        self._warned = False
        self._sizes: deque[float] = deque(maxlen=RADII_KEPT)  # of the outlines, over that of an average limbus

    def process(self, boundaries: Boundaries) -> Irises | Missing:
        head, lens = boundaries.head, boundaries.head.lens
        if (iris_px := 2 * LIMBUS_RADIUS_MM * head.px_per_mm) < self.min_iris_px:
            return self._too_small(iris_px)
        # Each eye is fitted as a camera would see it that looked straight at it, through a perfect lens.
        camera_from_eye, radius = camera_from_view(lens.rays(boundaries.points_px[:, EYEBALL])), iris_px / 2 / lens.fx
        ellipses, covariances = np.array([[0, 0, 1 / radius, 0, 1 / radius]] * 2), np.array([np.eye(5)] * 2)
        found = [False, False]
        outlines = [_outlined(boundaries, eye, camera_from_eye[eye]) for eye in (0, 1)]
        self._sizes.extend(longer_radius(ellipse) / radius for ellipse, _ in filter(None, outlines))
        for eye, rim_px in enumerate(boundaries.rims_px):
            fit = outlines[eye]
            if len(known_px := rim_px[np.isfinite(rim_px[:, 0])]) >= self.min_points:
                points_px = np.concatenate([boundaries.points_px[eye, None, LIMBUS], known_px])
                fit = self._fitted(_flat(lens, camera_from_eye[eye], points_px), radius, fit)
            if fit:
                (ellipses[eye], covariances[eye]), found[eye] = fit, True
        if not any(found):
            return Missing("no_iris")
        return Irises(head, (found[0], found[1]), camera_from_eye, ellipses, covariances)

    def _fitted(self, points: Array, radius: float, outlined: Estimate | None) -> Estimate | None:
        """Takes the eye network's centre, and then the points on the limbus."""
        if not outlined:
            return fit_ellipse(
                points[1:], EllipsePrior(points[0], CENTRE_SIGMA * radius, radius, RADIUS_SIGMA * radius)
            )
        own = EllipsePrior(outlined[0][:2], np.inf, median(self._sizes) * radius, OWN_RADIUS_SIGMA * radius)
        return fit_ellipse(points[1:], own, outlined) or outlined

    def _too_small(self, iris_px: float) -> Missing:
        if not self._warned:
            self._warned = True
            log.warning(
                "The iris is too small to read its shape: %.0f pixels wide, where %.0f are needed. "
                "Zoom in, come closer, or use the webcam graph.",
                iris_px,
                self.min_iris_px,
            )
        return IRIS_TOO_SMALL


def _outlined(boundaries: Boundaries, eye: int, camera_from_eye: Array) -> Estimate | None:
    if not (outline := boundaries.outlines[eye]):
        return None
    points = _flat(boundaries.head.lens, camera_from_eye, outline.points_px)
    return outlined_ellipse(points, outline.sigmas_mm / LIMBUS_RADIUS_MM)


def _flat(lens: Lens, camera_from_eye: Array, points_px: Array) -> Array:
    rays = lens.rays(points_px) @ camera_from_eye
    return np.asarray(rays[:, :2] / rays[:, 2:])
