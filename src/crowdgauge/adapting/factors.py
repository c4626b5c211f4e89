"""A zone's correction factor, and whether the checked frames support one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crowdgauge.arrays import Floats
from crowdgauge.evaluation.paired import paired_change
from crowdgauge.evaluation.zones import ZoneScore

FEWEST_FRAMES = 10
_FEWEST_PEOPLE = 50
_BLOCKS = 5
_LIMITS = 0.5, 2.0


@dataclass(frozen=True)
class Finding:
    people: int
    """Checked heads in the zone, over all the frames."""
    most_counted: float
    mae: float | None = None
    factor: float | None = None
    """None unless the frames support it."""
    corrected_mae: float | None = None
    """Each frame is corrected by a factor that was fitted without it or its neighbours."""
    why_not: str | None = None


def find_factor(scores: Sequence[ZoneScore]) -> Finding:
    """`scores` are one zone's, in time order."""
    counts = np.array([score.count for score in scores], float)
    truths = np.array([score.true_count for score in scores], float)
    mae = float(np.abs(counts - truths).mean()) if scores else None
    facts = int(truths.sum()), float(counts.max(initial=0)), mae
    if len(scores) < FEWEST_FRAMES:
        why_not = f"It needs {FEWEST_FRAMES} checked frames that the model has not learnt"
        return Finding(*facts, why_not=f"{why_not}, and there are {len(scores)}.")
    if truths.sum() < _FEWEST_PEOPLE:
        why_not = f"It needs {_FEWEST_PEOPLE} checked people in this zone"
        return Finding(*facts, why_not=f"{why_not}, and there are {truths.sum():.0f}.")
    factor = _ratio(truths, counts)
    if not _LIMITS[0] <= factor <= _LIMITS[1]:
        why_not = "The counts are too far out for a factor. Fine-tune, or improve the view."
        return Finding(*facts, why_not=why_not)
    corrected = counts.copy()
    for block in np.array_split(np.arange(len(scores)), _BLOCKS):
        corrected[block] *= _ratio(np.delete(truths, block), np.delete(counts, block))
    corrected_mae = float(np.abs(corrected - truths).mean())
    change = paired_change((counts - truths).tolist(), (corrected - truths).tolist())
    if change.verdict != "better":
        why_not = "One would not lower the error by more than chance."
        return Finding(*facts, corrected_mae=corrected_mae, why_not=why_not)
    return Finding(*facts, round(factor, 3), corrected_mae)


def _ratio(truths: Floats, counts: Floats) -> float:
    return float(truths.sum() / max(counts.sum(), 1))
