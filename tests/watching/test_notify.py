import io
import logging
import re
import threading
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from apprise.url import URLBase
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crowdgauge import CrowdgaugeError, Observation
from crowdgauge.cli.options import receivers_for
from crowdgauge.scene.figures import LineFigures, WatchedZone
from crowdgauge.watching.observation import Alert, AlertState
from crowdgauge.watching.sinks.messages import alert_message
from crowdgauge.watching.sinks.notify import Trial, notifiers, send_test
from crowdgauge.watching.sinks.notify.wording import as_text, words_for
from crowdgauge.watching.sinks.outbox import Outbox
from helpers import wait_for
from services import DISCORD, SECRET, SLACK, TEAMS, TELEGRAM, Chats

LIMIT = Alert("raised", "Queue", "limit", "count", 93.0, 80.0)
WARNING = replace(LIMIT, level="warning", threshold=60.0)
QUEUE = WatchedZone("Queue", 93.0, 80.0, 105.0)


@pytest.fixture
def chats(monkeypatch):
    monkeypatch.setattr("crowdgauge.watching.sinks.courier._RETRY_S", (0.002, 0.02))
    monkeypatch.setattr(URLBase, "throttle", lambda *_, **__: None)
    with Chats() as services:
        yield services


def seen(time_s=0, *alerts, standing=(), status="ok", source="Gate", **more):
    more = {"zones": (QUEUE,) * (status == "ok"), "utc": datetime.now(UTC)} | more
    state = AlertState((*standing, *(alert for alert in alerts if alert.event == "raised")))
    return Observation(source, time_s, status, alerts=alerts, standing=state, **more)


def tell(outbox, *observations):
    for observation in observations:
        outbox.add(observation)
        wait_for(lambda: not outbox.undelivered, pause_s=0.002)


def titles(texts):
    return [text.split("\n")[0] for text in texts]


def test_pasted_addresses_get_one_sentence_in_which_names_stay_text(tmp_path, chats, crowd):
    zone, camera = "@everyone <!channel> *Bar* & gate_1", "<at>Ann</at> [x](https://x.example)"
    alerts = replace(WARNING, zone=zone), replace(LIMIT, zone=zone)
    receivers = notifiers([f" <{SLACK}>\n", TEAMS, TELEGRAM, chats.ntfy, DISCORD], [DISCORD])
    with closing(Outbox(tmp_path / "outbox", receivers)) as outbox:
        tell(outbox, seen(0, *alerts, source=camera, zones=(replace(QUEUE, name=zone),), rgb=crowd))
    ((text,), *others) = chats.shown.values()
    assert others == [[text]] * 4
    assert re.fullmatch(
        r"Crowd LIMIT reached\n“.everyone .!channel. .Bar. & gate_1” on camera “.+” reached its "
        r"limit at \d\d:\d\d:\d\d \S+: 93 people \(likely 80 to 105\)\. The limit is 80\.",
        text,
    )
    assert not re.search(r"[@<>*\[\]]|://", text)
    assert [Image.open(io.BytesIO(jpeg)).format for jpeg in chats.pictures] == ["JPEG"]
    assert SECRET.encode() not in (tmp_path / "outbox").read_bytes()


@given(st.text(st.sampled_from("@<>[]*_~`|:/&#;\\ \n\u202e\x00ab1é")) | st.text())
def test_no_name_can_mention_link_style_or_break_a_line(name):
    assert not re.search(r"[@<>\[\]*~`|\\\n\u202e\x00]|://|\b_|_\b|:\w+:|&\w+;", as_text(name))


def test_a_limit_is_repeated_until_it_is_acknowledged(tmp_path, chats):
    acknowledged = set()
    outbox = Outbox(
        tmp_path / "outbox", notifiers([SLACK], (), 300), 5, lambda *key: key in acknowledged
    )
    with closing(outbox):
        tell(outbox, seen(0, LIMIT), *(seen(s, standing=[LIMIT]) for s in (299, 301, 599)))
        tell(outbox, seen(602, standing=[LIMIT], status="no_signal"))
        acknowledged.add(("Gate", LIMIT.key))
        tell(outbox, seen(603, standing=[LIMIT]), seen(2000, standing=[LIMIT]))
        tell(outbox, seen(2001, replace(LIMIT, event="cleared", value=50.0), standing=[WARNING]))
    _, first, blind, *_, cleared = chats.shown["slack"]
    assert titles(chats.shown["slack"]).count("Reminder: crowd LIMIT") == 2
    assert "93 people" in first
    assert "cannot be seen" in blind
    assert "people" not in blind
    assert re.search(r"back under its limit .*: 50 people .* warning alert still stands", cleared)


def test_nobody_is_told_that_a_warning_is_over_while_its_limit_stands(tmp_path, chats):
    with closing(Outbox(tmp_path / "outbox", notifiers([SLACK]))) as outbox:
        tell(outbox, seen(0, WARNING), seen(1, LIMIT, standing=[WARNING]))
        tell(outbox, seen(2, replace(WARNING, event="cleared"), standing=[LIMIT]))
    assert titles(chats.shown["slack"]) == ["Crowd warning", "Crowd LIMIT reached"]


def test_people_hear_of_lasting_faults_once_and_of_blips_never(tmp_path, chats):
    def watch_for(statuses):
        with closing(Outbox(tmp_path / "outbox", notifiers([SLACK]))) as outbox:
            for second, status in enumerate(statuses):
                outbox.add(seen(second, status=status))
        return titles(chats.shown["slack"])

    assert watch_for((["no_signal"] * 4 + ["ok"] * 9) * 5) == []
    assert watch_for(["no_signal", "no_picture", "no_signal", "ok"] * 20) == ["Camera fault"]
    assert watch_for(["ok"] * 20) == ["Camera fault", "Camera working again"]


def test_a_target_that_is_down_delays_no_other_and_catches_up_after_a_restart(
    tmp_path, chats, caplog
):
    caplog.set_level(logging.INFO)
    chats.answer["slack"] = 503
    an_hour_ago = datetime.now(UTC) - timedelta(hours=1)
    with closing(Outbox(tmp_path / "outbox", notifiers([SLACK, TEAMS], (), 1), 0)) as outbox:
        outbox.add(seen(0, LIMIT, utc=an_hour_ago))
        outbox.add(seen(5, standing=[LIMIT]))
        wait_for(lambda: outbox.undelivered == 1 and outbox.failing)
        assert list(outbox.failing.values()) == ["status 503"]
    wait_for(lambda: not any("Slack" in thread.name for thread in threading.enumerate()))
    chats.answer.clear()
    with closing(Outbox(tmp_path / "outbox", notifiers([TEAMS, SLACK]))) as outbox:
        tell(outbox, seen(0, standing=[LIMIT]))
    (late,) = chats.shown["slack"]
    assert late.endswith("This message is 60 minutes late.")
    assert titles(chats.shown["teams"]).count("Crowd LIMIT reached") == 1
    assert "Slack notification" in caplog.text
    assert SECRET not in caplog.text


def test_a_removal_is_told_to_those_who_knew_of_the_camera(tmp_path, chats):
    with closing(Outbox(tmp_path / "outbox", notifiers([SLACK]))) as outbox:
        tell(outbox, seen(0, LIMIT))
    for _ in range(2):
        with closing(Outbox(tmp_path / "outbox", notifiers([SLACK, TEAMS]))) as outbox:
            outbox.retire("Gate")
    assert titles(chats.shown["slack"])[1:] == ["No longer watched", "Crowd alert withdrawn"]
    assert chats.shown["teams"] == []


def test_a_test_message_says_which_target_failed(chats):
    chats.answer |= {"discord": 404, "teams": 307}
    trials = send_test([object(), *notifiers([SLACK, DISCORD, TEAMS])])
    assert trials == [Trial("Slack"), Trial("Discord", "status 404"), Trial("Teams", "status 307")]
    assert titles(chats.shown["slack"]) == ["Test from crowdgauge"]


@pytest.mark.parametrize(
    ("observation", "expected"),
    [
        (
            seen(0, replace(WARNING, cause="rising", threshold=120.0, seconds_to_limit=47.0)),
            "its limit in about 50 seconds: 93 people (likely 80 to 105). The limit is 120.",
        ),
        (
            seen(0, replace(WARNING, cause="near_limit", threshold=100.0)),
            "allowing for counting error: 93 people (likely 80 to 105). The limit is 100.",
        ),
        (
            seen(
                0, replace(LIMIT, zone="Door", measure="in_per_min"), lines=(LineFigures("Door"),)
            ),
            "93 people a minute going in. The limit is 80.",
        ),
        (seen(0, replace(LIMIT, measure="pressure", value=0.03)), "0.030/s² (not validated)."),
        (seen(0, replace(WARNING, event="cleared", cause="rising")), "no longer heading for its"),
        (seen(0, LIMIT, status="no_picture"), "so there may be more."),
        (seen(0, LIMIT, is_group=True), "The total for “Gate” reached its limit"),
        (seen(0, LIMIT.as_removed()), "This says nothing about the crowd."),
        (seen(81, LIMIT, utc=None), "at 0:01:21 into the recording"),
    ],
)
def test_each_kind_of_alert_gives_its_reason(observation, expected):
    assert expected in words_for(alert_message(observation, *observation.alerts)).body


def test_times_are_local(monkeypatch):
    with monkeypatch.context() as changed:
        changed.setenv("TZ", "CET-1")
        time.tzset()
        observation = seen(0, LIMIT, utc=datetime(2026, 1, 2, 18, 4, 5, tzinfo=UTC))
        body = words_for(alert_message(observation, LIMIT)).body
    time.tzset()
    assert "at 19:04:05 CET on 2 January:" in body


@pytest.mark.parametrize(
    ("urls", "picture_urls", "advice"),
    [
        ([SLACK, f"https://example.org/{SECRET}"], [], "number 2: .*--webhook"),
        ([f"https://x.webhook.office.com/webhookb2/{SECRET}"], [], "retired"),
        ([SECRET], [], "not an address"),
        ([], [SLACK], "Slack address takes no pictures"),
        ([], [TEAMS], "Teams address takes no pictures"),
    ],
)
def test_a_wrong_address_is_explained_and_not_shown(urls, picture_urls, advice):
    with pytest.raises(CrowdgaugeError, match=advice) as caught:
        notifiers(urls, picture_urls)
    assert SECRET not in str(caught.value)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(CrowdgaugeError, match=r"\[notify\]"):
        receivers_for(None, [SLACK], None, 5, None)
    with pytest.raises(CrowdgaugeError, match=r"\[mqtt\]"):
        receivers_for(None, None, None, 5, "mqtt://127.0.0.1")
