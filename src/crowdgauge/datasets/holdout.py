"""Dividing samples so that a held-out figure is not flattered by near copies."""

import hashlib
import math
from collections.abc import Sequence

from crowdgauge.datasets.samples import Sample
from crowdgauge.errors import LabelError
from crowdgauge.media.finding import natural_order

_HELD_OUT_SHARE = 0.15
_FEWEST_TO_DIVIDE = 4
_UCF_CC_50_HEADS = 63_974


def hold_out(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Training and validation samples. Test samples are in neither.

    Without a validation split, the last block in name order is held out: frames next to each
    other are nearly the same picture.
    """
    training = [sample for sample in samples if sample.split in ("train", None)]
    validation = [sample for sample in samples if sample.split == "val"]
    nobody = not any(len(sample.points_xy) for sample in training)
    if validation or nobody or len(training) < _FEWEST_TO_DIVIDE:
        return training, validation
    ordered, held = _in_name_order(training), math.ceil(_HELD_OUT_SHARE * len(training))
    return ordered[:-held], ordered[-held:]


def make_folds(samples: Sequence[Sample], folds: int) -> list[list[Sample]]:
    if not 2 <= folds <= len(samples):
        raise LabelError(f"{len(samples)} labelled photos cannot make {folds} folds")
    ordered, size = _in_name_order(samples), len(samples)
    if size == 50 and sum(len(sample.points_xy) for sample in samples) == _UCF_CC_50_HEADS:
        # UCF_CC_50 has no agreed folds. Five of these keep together 41 and 46, which are one photo.
        return [ordered[fold::folds] for fold in range(folds)]
    return [ordered[fold * size // folds : (fold + 1) * size // folds] for fold in range(folds)]


def labels_sha256(samples: Sequence[Sample]) -> str:
    """Identifies what is trained on, wherever the folder has been moved to."""
    digest = hashlib.sha256()
    for sample in samples:
        digest.update(sample.image_path.name.encode(errors="replace") + sample.points_xy.tobytes())
    return digest.hexdigest()


def _in_name_order(samples: Sequence[Sample]) -> list[Sample]:
    return sorted(samples, key=lambda sample: natural_order(sample.image_path))
