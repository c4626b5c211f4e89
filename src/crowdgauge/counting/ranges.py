"""The 90% range around a count."""

import math

from pydantic import Field

from crowdgauge.schema import Schema

COVERAGE = 0.9
USUAL_DOUBT = 0.5


class RangeCalibration(Schema):
    spreads: float = Field(ge=0)
    """How many spreads from the count held the truth, for 90% of the held-out pictures."""
    images: int = Field(ge=1)

    def around(self, count: float, doubt: float) -> tuple[float, float]:
        margin = self.spreads * spread(count, doubt)
        return max(0.0, count - margin), count + margin


def spread(count: float, doubt: float) -> float:
    """The size of error to expect: chance, which averages out, and doubt, which does not."""
    return 0.5 * math.sqrt(count + 1) + count * doubt**3
