import json
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from crowdgauge import load_scene
from crowdgauge.scene.figures import LineFigures
from crowdgauge.watching.notices import FAULT_AFTER_S, Notices
from crowdgauge.watching.observation import MOVEMENT_STARTING, Alert, AlertState, Observation
from crowdgauge.watching.sinks.messages import status_message
from crowdgauge.watching.sinks.notify.wording import words_for
from crowdgauge.web.wall_rows import notice_row
from rendered_crowd import PinholeCamera, box, scene_for

LIMIT = Alert("raised", "front", "limit", "count", 50, 40)


class Room:
    def __init__(self):
        self.stored, self.recorded = "null", []
        self.restart()

    def restart(self):
        def store(value):
            self.stored = json.dumps(value)

        self.notices = Notices(json.loads(self.stored), store, self.recorded.append)

    def see(self, time_s, status="ok", raised=(), **rest):
        self.notices.add(Observation("a", time_s, status, standing=AlertState(raised), **rest))
        return self.notices.all()


@given(st.lists(st.sampled_from(["over", "under", "acknowledge", "restart"]), max_size=25))
def test_no_alert_leaves_the_banner_unacknowledged_and_none_is_announced_twice(steps):
    room, is_over, is_owed, acknowledged = Room(), False, False, 0
    for time_s, step in enumerate(steps):
        if step == "restart":
            room.restart()
        elif step == "acknowledge":
            for notice in room.notices.all():
                room.notices.acknowledge(notice.id)
            acknowledged, is_owed = acknowledged + is_owed, False
        else:
            is_owed |= step == "over" and not is_over
            is_over = step == "over"
            room.see(time_s, raised=(LIMIT,) * is_over)
        waiting = [notice for notice in room.notices.all() if not notice.acknowledged_utc]
        assert (len(waiting), len(room.recorded)) == (is_owed, acknowledged)
        assert room.notices.is_acknowledged("a", LIMIT.key) == (is_over and not is_owed)
        assert len(room.notices.all()) == (is_over or is_owed)


def test_a_camera_fault_is_announced_once_it_lasts_and_a_flicker_does_not_end_it():
    room, step_s = Room(), 0.6 * FAULT_AFTER_S
    statuses = ["no_signal", "ok", "frozen", "frozen", "frozen", "ok", "frozen", "ok", "ok", "ok"]
    seen = [room.see(place * step_s, status) for place, status in enumerate(statuses)]
    assert seen[:4] == [[]] * 4
    assert seen[4:9] == [seen[4]] * 5
    assert [(one.status, bool(one.cleared_utc)) for one in seen[4] + seen[9]] == [
        ("frozen", False),
        ("frozen", True),
    ]


def test_a_camera_that_is_mostly_down_is_announced():
    room = Room()
    for time_s in range(int(2 * FAULT_AFTER_S)):
        notices = room.see(time_s, "no_signal" if time_s % 5 else "ok")
    assert [one.status for one in notices] == ["no_signal"]


def test_a_blind_line_is_announced_and_acknowledging_it_hides_no_later_fault():
    room, blind = Room(), {"lines": (LineFigures("door", is_blind=True),)}
    (notice,) = room.see(0, **blind) + room.see(FAULT_AFTER_S, **blind)
    assert "cannot follow movement at door" in notice_row(notice, False)["text"]
    room.notices.acknowledge(notice.id)
    room.restart()
    for status, is_waiting in (("ok", False), ("no_signal", True)):
        room.see(0, status, **blind)
        (notice,) = room.see(FAULT_AFTER_S, status, **blind)
        assert (notice.status, not notice.acknowledged_utc) == (status, is_waiting)


def test_receivers_are_told_of_a_threshold_on_movement_that_cannot_be_checked():
    zones = [
        {"name": name, "polygon": box(-2, 8, 2, 12), threshold: 4}
        for name, threshold in (("queue", "limit_stopped_per_m2"), ("bar", "limit_count"))
    ]
    scene = load_scene(scene_for(PinholeCamera(), zones))
    starting, slow = (
        status_message(Observation("a", 0, "ok", scene=scene, movement_error=error))
        for error in (MOVEMENT_STARTING, "too few frames")
    )
    assert (starting.row["unseen_movement"], slow.row["unseen_movement"]) == ((), ("queue",))
    assert "cannot follow movement at “queue”" in words_for(slow).body
    assert "(too few frames)" in words_for(slow).body


def test_an_alert_whose_limit_is_removed_leaves_the_banner_and_a_higher_one_comes_afresh():
    room, warning = Room(), replace(LIMIT, level="warning")
    room.notices.acknowledge(room.see(0, raised=(warning,))[0].id)
    notices = room.see(1, raised=(warning, LIMIT))
    assert [one.alert for one in notices if not one.acknowledged_utc] == [LIMIT]
    assert room.see(2, alerts=(warning.as_removed(), LIMIT.as_removed())) == []
