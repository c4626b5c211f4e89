"""Whether one way of counting beats another on the same photos by more than chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtr, stdtrit

from crowdgauge.arrays import Floats

SIGNIFICANCE = 0.05
_FEWEST_PHOTOS = 3


@dataclass(frozen=True)
class Change:
    """The second mean absolute error less the first, with its 95% interval."""

    mean: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    """None when there are too few photos to say."""

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        if self.p_value is None or self.p_value >= SIGNIFICANCE:
            return "unclear"
        return "better" if self.mean < 0 else "worse"

    @property
    def row(self) -> dict[str, float | str | None]:
        figures = {"mae_change": self.mean, "mae_change_low": self.low}
        figures |= {"mae_change_high": self.high, "p_value": self.p_value}
        rounded = {key: value and round(value, 4) for key, value in figures.items()}
        return {**rounded, "verdict": self.verdict}


def paired_change(first_errors: Sequence[float], second_errors: Sequence[float]) -> Change:
    """A paired t-test on absolute errors, which are in the photos' order."""
    changes = np.abs(second_errors) - np.abs(first_errors)
    mean = float(changes.mean())
    if len(changes) < _FEWEST_PHOTOS:
        return Change(mean)
    if not changes.any():
        return Change(0.0, 0.0, 0.0, 1.0)
    if np.ptp(changes) == 0:  # copies of one photo are one piece of evidence
        return Change(mean)
    photos = _independent_photos(changes)
    spread = float(changes.std(ddof=1)) / math.sqrt(photos)
    margin = spread * float(stdtrit(photos - 1, 1 - SIGNIFICANCE / 2))
    p_value = 2 * float(stdtr(photos - 1, -abs(mean) / spread))
    return Change(mean, mean - margin, mean + margin, p_value)


def _independent_photos(changes: Floats) -> float:
    """Neighbouring frames repeat each other, so they count as fewer (the effective sample size)."""
    centred, photos = changes - changes.mean(), len(changes)
    likeness = float(centred[1:] @ centred[:-1] / (centred @ centred))
    # Autocorrelation is underestimated in a short series, by about this much (Kendall's bias).
    likeness = max(0.0, likeness + (1 + 3 * likeness) / photos)
    return max(_FEWEST_PHOTOS, photos * (1 - likeness) / (1 + likeness))
