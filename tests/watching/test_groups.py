import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdgauge.scene.figures import WatchedZone
from crowdgauge.watching.cameras_file import GroupEntry, Member
from crowdgauge.watching.group_sums import sum_of_lines, sum_of_zones
from crowdgauge.watching.motion.totals import Occupancy
from crowdgauge.watching.observation import AlertState, Observation
from crowdgauge.watching.watched_group import WatchedGroup, group_scene

TROUBLES = ["no_signal", "view_moved", "zone unseen", "zone renamed", "removed", "may be frozen"]
MEMBERS = [Member(camera=name, zone="z") for name in "abc"]


def observation(count, state):
    zone = WatchedZone("z", count, 0.8 * count, 1.3 * count)
    zones = {
        "no_signal": (),
        "zone unseen": (WatchedZone("z"),),
        "zone renamed": (WatchedZone("y"),),
    }
    return Observation(
        "a",
        0,
        state if state in ("no_signal", "view_moved") else "ok",
        zones=zones.get(state, (zone,)),
        smoothed_counts={"z": count},
        counts_at_most={"z": count if state == "ok" else math.inf},
    )


def total(counts, states):
    members = zip("abc", counts, states, strict=True)
    seen = {name: observation(count, state) for name, count, state in members if state != "removed"}
    return sum_of_zones(MEMBERS, seen, 10)


def group_of(**settings):
    entry = GroupEntry(name="g", **settings)
    return WatchedGroup(entry, group_scene(entry), AlertState())


def limit_stands_after(group, start_s, summed):
    for time_s in range(start_s, start_s + 20):
        seen = group.observe(summed, time_s)
    return seen.standing.levels.get("total") == "limit"


@given(st.tuples(*[st.floats(0, 20)] * 3), st.sampled_from(TROUBLES), st.integers(0, 2))
def test_any_trouble_in_one_member_can_raise_an_alert_but_never_clear_it(counts, trouble, which):
    group, states = group_of(zones=MEMBERS, limit_per_m2=10), ["ok"] * 3
    whole = total(counts, states)
    assert (whole.zone.count, whole.zone.high) == pytest.approx((sum(counts), 1.3 * sum(counts)))
    states[which] = trouble
    assert total(counts, states).zone.count <= whole.zone.count
    assert limit_stands_after(group, 0, total([60] * 3, states))
    assert limit_stands_after(group, 20, total(counts, states))
    assert not limit_stands_after(group, 40, whole)


def test_an_occupancy_clears_only_while_all_its_lines_are_seen():
    group = group_of(occupancy="Hall", limit_count=50)
    assert limit_stands_after(group, 0, sum_of_lines(Occupancy("Hall", 60)))
    assert limit_stands_after(group, 20, sum_of_lines(Occupancy("Hall", 0, is_blind=True)))
    assert limit_stands_after(group, 40, sum_of_lines(None))
    assert not limit_stands_after(group, 60, sum_of_lines(Occupancy("Hall", 0)))


@pytest.mark.parametrize("zones", [[], MEMBERS * 2, [*MEMBERS, Member(camera="a")]])
def test_a_group_that_would_count_nobody_or_somebody_twice_is_refused(zones):
    with pytest.raises(ValueError, match=r"needs either|twice|holds its zones"):
        GroupEntry(name="g", zones=zones)
