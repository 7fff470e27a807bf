"""The step that every explicit calibration shares, whether its frames come from a recording or from a person."""

import logging
from collections.abc import Sequence

from ..formats.profile import Profile
from ..operators.messages import Target
from ..pipeline import InputError
from ..pipeline.packet import Packet
from .acceptance import check_accuracy, check_eye_movements, check_targets
from .accuracy import Accuracy, cross_validate, unusable_targets
from .procedure import Calibration
from .usable_eyes import binocular, with_usable_eyes

log = logging.getLogger("gazepipe")


def fit_profile(
    calibration: Calibration, frames: Sequence[Packet], targets: Sequence[Target | None]
) -> tuple[Profile, Accuracy | None]:
    """Fits frames that have been through `calibration.front`, cross-validates the fit, and refuses a wrong one."""
    frames = with_usable_eyes(calibration, frames, targets)
    labelled = [frame for frame, target in zip(frames, targets, strict=True) if target]
    labels = [target for target in targets if target]
    unusable = unusable_targets(calibration.measured, labelled, labels)
    try:
        check_targets(labels)
        profile = calibration.profile(frames, targets)
        check_eye_movements(binocular(calibration).replay({}, labelled), labels)
        if accuracy := cross_validate(calibration, labelled, labels):
            check_accuracy(accuracy, labels)
    except InputError as error:
        raise InputError(f"{error} {unusable}".strip()) from error
    if unusable:
        log.warning(unusable)
    return profile, accuracy
