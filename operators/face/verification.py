"""Checks that a face is the one that was calibrated, and that its picture has not been mirrored since."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import cached_property

import numpy as np

from ...models.loader import Network
from ...models.strip import MIRROR, SIGNATURE_WEIGHTS
from ..geometry import Array, length, unit

# On simulated people in a new light, each of these two wrongs about one in a hundred.
STRANGER_BELOW = 0.38  # the cosine between the signatures
SURE_ABOVE = 0.6  # below this cosine, a better match may be in view
MIRROR_RATIO = 0.6  # the cosine distance of the mirror image, over that of the face as it is
# A face that is turned further from the camera looks less like itself. With this added to its cosine, a tenth of
# simulated people are then taken for strangers, and not a third.
MAX_TURN_RAD, TURN_ALLOWANCE = np.radians(30), 0.18
MEMORY = 0.6  # the share of the running signature that outlasts each new one
CONTINUED_ABOVE = 0.6  # the cosine with it, below which a new signature starts afresh, as after a cut


class Verdict(Enum):
    SAME = auto()
    MIRRORED = auto()
    STRANGER = auto()


class Verifier:
    """Compares the running mean of a face's signatures with the one from calibration."""

    def __init__(self, calibrated: Sequence[float] | None, provider: str) -> None:
        self._provider = provider
        self._calibrated = None if calibrated is None else unit(np.array(calibrated))
        self.reset()

    @cached_property
    def _network(self) -> Network:
        """Opens the network at its first use, which never comes in tracking without a profile."""
        return Network(SIGNATURE_WEIGHTS, self._provider)

    def reset(self) -> None:
        self._running = np.zeros(len(MIRROR))

    def sign(self, strip: Array) -> Array:
        """Returns the signature. It is averaged with the mirror image's, so that a mirror changes just its signs."""
        plain, mirrored = self._network(np.array([strip, strip[:, ::-1]]))[0]
        return unit(plain + MIRROR * mirrored)

    def likeness(self, signature: Array) -> float:
        """Returns the cosine with the calibrated face, or with its mirror image if that is nearer."""
        return max(self._cosines(signature))

    def judge(self, signature: Array, *, turned: bool = False) -> tuple[Verdict, float]:
        """Takes the face's next signature, and returns the verdict and the likeness of the running mean."""
        continued = self._running @ signature > CONTINUED_ABOVE * length(self._running)
        self._running = MEMORY * continued * self._running + signature
        plain, mirrored = self._cosines(unit(self._running))
        if (likeness := max(plain, mirrored) + TURN_ALLOWANCE * turned) < STRANGER_BELOW:
            return Verdict.STRANGER, likeness
        return Verdict.MIRRORED if 1 - mirrored < MIRROR_RATIO * (1 - plain) else Verdict.SAME, likeness

    def _cosines(self, signature: Array) -> tuple[float, float]:
        if self._calibrated is None:
            return 1, 1
        products = signature * self._calibrated
        return float(products.sum()), float(products @ MIRROR)
