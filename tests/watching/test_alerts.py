import math

import numpy as np
import pytest

from crowdgauge import Alert, Observation, WatchOptions, load_scene, watch
from crowdgauge.watching.alerts import AlertTracker, Figure, Smoother
from crowdgauge.watching.observation import AlertState
from crowdgauge.watching.table import table_lines
from helpers import whole_frame_scene, write_video

BLIND = None


def events(counts, headroom=1):
    """Feed one count a second, and return (second, level, event) for each alert."""
    file = whole_frame_scene((8, 8), warning_count=10, limit_count=20)
    tracker, found = AlertTracker(load_scene(file), AlertState()), []
    for second, count in enumerate(counts):
        figures = {} if count is BLIND else {("all", "count"): Figure(count, count * headroom)}
        found += [(second, alert.level, alert.event) for alert in tracker.update(second, figures)]
    return found


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([0, 30, 30, 0, 30, 30, 0], []),
        ([12] * 6, [(2, "warning", "raised")]),
        ([12, 12, 12, 9, 10, 9, 9, 9, 9], [(2, "warning", "raised")]),
        ([12, 12, 12, 8, 8, 8, 8], [(2, "warning", "raised"), (5, "warning", "cleared")]),
        (
            [12, 25, 25, 25, 15, 15, 15],
            [(2, "warning", "raised"), (3, "limit", "raised"), (6, "limit", "cleared")],
        ),
        ([12, 12, 12, 0, BLIND, BLIND, 0, 0], [(2, "warning", "raised")]),
        ([12, BLIND, 12], [(2, "warning", "raised")]),
    ],
)
def test_alerts_hold_and_are_raised_and_cleared_once(counts, expected):
    assert events(counts) == expected


def test_a_lower_bound_can_raise_an_alert_but_never_clear_one():
    assert events([12, 12, 12, 1, 1, 1, 1], headroom=math.inf) == [(2, "warning", "raised")]


def test_a_faint_picture_clears_only_what_would_clear_with_all_that_it_may_hide():
    assert events([12, 12, 12, 6, 6, 6, 4, 4, 4], headroom=2)[1:] == [(8, "warning", "cleared")]


@pytest.mark.parametrize("steps", [1, 4, 50])
def test_smoothing_follows_the_clock_whatever_the_frame_rate(steps):
    smooth = Smoother(2)
    assert (smooth("zone", 0, 0), smooth("other", 7, 0)) == (0, 7)
    values = [smooth("zone", 100, 2 * (step + 1) / steps) for step in range(steps)]
    assert values[-1] == pytest.approx(100 * (1 - 1 / math.e))


def test_smoothing_keeps_one_wild_frame_from_raising_an_alert(tmp_path, few, crowd):
    video = write_video(tmp_path / "v.mp4", [few, crowd, few], rate=1)

    def rows(smoothing_s):
        alerts = {"alerts": {"hold_s": 0, "smoothing_s": smoothing_s, "early_warning": False}}
        scene = whole_frame_scene((640, 360), limit_count=45) | alerts
        return [seen.row for seen in watch(video, WatchOptions(scene=scene))]

    assert [len(row["alerts"]) for row in rows(0)] == [0, 1, 1]
    before, spike, after = rows(4)
    assert before["alerts"] == spike["alerts"] == after["alerts"] == []
    expected = before["count"] + (spike["count"] - before["count"]) * (1 - math.exp(-1 / 4))
    smoothed = spike["smoothed_count"], spike["zones"][0]["smoothed_count"]
    assert smoothed == pytest.approx((expected, expected), abs=0.01)


def test_the_table_never_says_that_a_standing_limit_has_cleared():
    mean = Alert("cleared", "gate", "limit", "per_m2", 3, 4)
    peak = Alert("raised", "gate", "limit", "peak_per_m2", 7, 6)
    (line,) = table_lines(Observation("a", 0, "ok", alerts=(mean,), standing=AlertState((peak,))))
    assert "still stands" in line
    assert "cleared" not in line.lower()
    (line,) = table_lines(Observation("a", 0, "ok", alerts=(mean,)))
    assert "LIMIT ALERT FOR GATE CLEARED" in line


def early_warnings(counts, **alerts):
    """(second, alert) for each warning of a zone whose only threshold is a limit of 100."""
    scene = load_scene(whole_frame_scene((8, 8), limit_count=100) | {"alerts": alerts})
    tracker, found, outlook = AlertTracker(scene, AlertState()), [], []
    for second, count in enumerate(counts):
        changes = tracker.update(second, {("all", "count"): Figure(count, count)})
        found += [(second, alert) for alert in changes if alert.level == "warning"]
        outlook.append(tracker.seconds_to_limit.get("all"))
    return found, outlook


def noise(seconds, seed):
    """It drifts over some seconds, as a count does, and its standard deviation is 1."""
    white = np.random.default_rng(seed).normal(size=seconds + 8)
    return np.convolve(white, np.full(9, 1 / 3), "valid")


def test_a_count_within_its_error_of_the_limit_warns_and_says_so():
    counts = [70] * 5 + [85] * 5 + [76] * 5 + [60] * 5
    (_, raised), (cleared_at, _) = early_warnings(counts)[0]
    assert (raised.cause, raised.threshold, raised.value) == ("near_limit", 100, 85)
    assert cleared_at > 15
    assert early_warnings(counts, early_warning=False)[0] == []


@pytest.mark.parametrize("fill_s", [120, 240, 600])
def test_a_filling_zone_warns_a_minute_ahead_and_says_when(fill_s):
    people = np.append(np.full(120, 20), np.linspace(20, 100, fill_s))
    found, outlook = early_warnings(people * (1 + 0.02 * noise(len(people), fill_s)))
    second, alert = found[0]
    assert (alert.cause, alert.seconds_to_limit <= 120) == ("rising", True)
    assert len(people) - second >= 60
    assert not any(outlook[:120])
    assert outlook[-60] == pytest.approx(60, rel=0.4)


def test_an_hour_of_noise_at_half_the_limit_warns_of_nothing():
    assert early_warnings(50 + 5 * noise(3600, 0))[0] == []


def test_a_rise_that_ends_well_under_the_limit_is_withdrawn():
    found, outlook = early_warnings(np.append(np.linspace(0, 50, 60), np.full(60, 50)))
    assert ([alert.event for _, alert in found], outlook[-1]) == (["raised", "cleared"], None)


def test_a_restart_gives_no_all_clear_until_a_rise_could_have_been_seen():
    scene = load_scene(whole_frame_scene((8, 8), limit_count=100))
    rising = Alert("raised", "all", "warning", "count", 40, 100, cause="rising")
    tracker, level = AlertTracker(scene, AlertState((rising,))), {("all", "count"): Figure(45, 45)}
    (cleared_s,) = (second for second in range(60) if tracker.update(second, level))
    assert cleared_s > 30


def test_an_early_warning_never_clears_while_the_limit_stands():
    scene = load_scene(whole_frame_scene((8, 8), limit_count=100))
    tracker = AlertTracker(scene, AlertState())
    for second, count in enumerate([120] * 4 + [10] * 4):
        tracker.update(second, {("all", "count"): Figure(count, count)})
        assert [alert.level for alert in tracker.state.raised] != ["limit"]
    assert not tracker.state.raised
