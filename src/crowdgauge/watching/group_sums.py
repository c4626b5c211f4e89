"""Adding up what several cameras see."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from crowdgauge.counting.estimate import Estimate
from crowdgauge.scene.figures import WatchedZone
from crowdgauge.scene.scene import Scene
from crowdgauge.watching.cameras_file import MAX_CAMERAS, Member
from crowdgauge.watching.motion.totals import Occupancy
from crowdgauge.watching.observation import Observation, SumOf

TOTAL = "total"
_MOST_NAMED = 3


@dataclass(frozen=True)
class Sum:
    zone: WatchedZone
    at_most: float = math.inf
    """What the count may truly be. Infinite while a part is unseen, so that it clears nothing."""
    fault: str | None = None
    of: SumOf | None = None


@dataclass(frozen=True)
class _Part:
    count: float | None = None
    low: float | None = None
    high: float | None = None
    at_most: float = math.inf
    is_seen: bool = False
    is_gone: bool = False


def sum_of_zones(
    members: Sequence[Member], seen: Mapping[str, Observation], area_m2: float | None
) -> Sum:
    """With a member that is unseen or gone, a lower bound that has no upper end."""
    parts = [_part(member, seen.get(member.camera)) for member in members]
    counted = [part for part in parts if part.count is not None]
    unseen = [place(one) for one, part in zip(members, parts, strict=True) if not part.is_seen]
    gone = [place(one) for one, part in zip(members, parts, strict=True) if part.is_gone]
    lack = f"there is no {_listed(gone)} any more" if gone else f"{_listed(unseen)} cannot be seen"
    count = _total([part.count for part in counted])
    # Cameras tend to err the same way, so the ends of their ranges add up in full.
    low = _total([part.low for part in counted])
    high = None if unseen else _total([part.high for part in counted])
    per_m2, least, most = (
        n / area_m2 if area_m2 and n is not None else None for n in (count, low, high)
    )
    return Sum(
        WatchedZone(TOTAL, count, low, high, area_m2, area_m2, per_m2, least, most),
        sum(part.at_most for part in parts),
        f"{lack}, so there may be more" if unseen else None,
        SumOf(tuple(map(place, members))),
    )


def sum_of_lines(occupancy: Occupancy | None) -> Sum:
    if occupancy is None:
        return Sum(WatchedZone(TOTAL), fault="no line adds to this occupancy")
    zone = WatchedZone(TOTAL, float(occupancy.people))
    lines = tuple(sorted(map(": ".join, occupancy.lines)))
    summed = Sum(zone, occupancy.people, None, SumOf(lines, occupancy.since_utc))
    if occupancy.is_blind:
        fault = "a line cannot be seen, so people who cross it are not counted"
        return replace(summed, at_most=math.inf, fault=fault)
    return summed


def area_of(members: Sequence[Member], scenes: Mapping[str, Scene | None]) -> float | None:
    """None unless each member has one. It is known from the scenes, with the cameras blind too."""
    return _total([_areas(scenes.get(one.camera)).get(one.zone) for one in members])


def place(member: Member) -> str:
    return f"{member.camera}: {member.zone}" if member.zone else member.camera


def _part(member: Member, seen: Observation | None) -> _Part:
    if seen is None:
        return _Part(is_gone=True)
    zone = next((zone for zone in seen.zones if zone.name == member.zone), None)
    whole = seen.survey.estimate if seen.survey else None
    figures = zone if member.zone else whole
    if figures is None or figures.count is None:
        return _Part(is_gone=figures is None and seen.status == "ok")
    if seen.status != "ok" or (member.zone is None and seen.unseen_zones):
        return _Part(figures.count, figures.low)
    smoothed, at_most = seen.smoothed_counts[member.zone], seen.counts_at_most[member.zone]
    at_most += figures.count - smoothed
    return _Part(figures.count, figures.low, figures.high, at_most, is_seen=True)


@lru_cache(MAX_CAMERAS)
def _areas(scene: Scene | None) -> dict[str | None, float | None]:
    if scene is None:
        return {}
    nobody = Estimate(*scene.file.image_size, np.zeros((8, 8), np.float32), "")
    return {zone.name: zone.seen_m2 for zone in scene.measure(nobody).zones}


def _total(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known and len(known) == len(values) else None


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(f"“{name}”" for name in names[:_MOST_NAMED]) + more
