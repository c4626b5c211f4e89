"""The summary of one model, or of two on the same photos."""

from collections.abc import Sequence
from typing import Any

from crowdgauge.evaluation.metrics import PhotoScore, summarise, summarise_counts
from crowdgauge.evaluation.paired import paired_change
from crowdgauge.evaluation.zones import ZoneScore


def summarise_against(
    scores: Sequence[PhotoScore], first: Sequence[PhotoScore] | None = None
) -> dict[str, Any]:
    """The whole picture and each zone, with the change from `first`'s errors if it is given."""
    summary: dict[str, Any] = summarise(scores) | _change(first, scores)
    zones = []
    for index, zone in enumerate(scores[0].zones):
        own = [score.zones[index] for score in scores]
        other = [score.zones[index] for score in first or ()]
        zones.append({"name": zone.name, **summarise_counts(own), **_change(other, own)})
    return summary | ({"zones": zones} if zones else {})


def _change(
    first: Sequence[PhotoScore | ZoneScore] | None, second: Sequence[PhotoScore | ZoneScore]
) -> dict[str, Any]:
    if not first:
        return {}
    return paired_change([s.error for s in first], [s.error for s in second]).row
