import json
import subprocess
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import unquote

import jinja2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdgauge import CrowdgaugeError, Observation, load_scene
from crowdgauge.scene.figures import LineFigures, WatchedZone
from crowdgauge.watching.observation import Alert, AlertState
from crowdgauge.watching.sinks.mqtt.publisher import Mqtt
from crowdgauge.watching.sinks.mqtt.topics import level
from crowdgauge.watching.sinks.outbox import Outbox
from helpers import running, wait_for, whole_frame_scene, write_json
from services import SECRET, Chats, Mosquitto
from streams import held_by

ZONE, ROOT = "A/+#{{ 7*7 }}", "crowdgauge/North%2Fgate"
ALERT = f"{ROOT}/alerts/A%2F%2B%23{{{{ 7*7 }}}}"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("crowdgauge.watching.sinks.courier._RETRY_S", (0.01, 0.05))
    monkeypatch.setattr("crowdgauge.watching.sinks.mqtt.connection._RECONNECT_S", (0.05, 0.1))


def seen(people, event=None, zone=ZONE):
    scene = load_scene(whole_frame_scene((640, 360), name=zone, limit_count=40, area_m2=50))
    alert = Alert("raised", zone, "limit", "count", 90.0, 40.0)
    return Observation(
        "North/gate",
        0,
        "ok" if people else "no_signal",
        datetime.now(UTC),
        zones=(WatchedZone(zone, people, per_m2=people / 50),) if people else (),
        lines=(LineFigures("Door", 12, 3, 6.0, 1.0),),
        alerts=(replace(alert, event=event),) if event else (),
        standing=AlertState((alert,) if people == 90 else ()),
        scene=scene,
    )


def sensors(heard):
    """What Home Assistant would show, by following the discovery messages."""
    latest, shown = dict(heard), {}
    for topic, payload in latest.items():
        if topic.startswith("homeassistant/") and payload:
            sensor = json.loads(payload)
            assert topic.replace("/", "").isalnum()
            if (state := latest.get(sensor["state_topic"])) and "value_template" in sensor:
                template = jinja2.Template(
                    sensor["value_template"], undefined=jinja2.StrictUndefined
                )
                state = template.render(value_json=json.loads(state))
            is_online = latest.get(sensor["availability_topic"]) == "online"
            shown[sensor["name"]] = state if is_online else "unavailable"
    return shown


def events(heard):
    return [json.loads(payload) for topic, payload in heard if topic == f"{ROOT}/events"]


def test_home_assistant_follows_a_camera_through_blindness_renaming_and_removal(tmp_path):
    def shows(expected):
        return wait_for(lambda: expected.items() <= sensors(heard).items())

    with Mosquitto(tmp_path) as broker:
        heard = broker.read()
        with closing(Outbox(tmp_path / "outbox", [Mqtt(broker.url)])) as outbox:
            outbox.add(seen(5))
            shows({f"{ZONE} count": "5", f"{ZONE} density": "0.1", f"{ZONE} alert": "clear"})
            shows({"Status": "ok", "Door in": "12", "Door rate out": "1.0"})
            outbox.add(seen(None))
            shows({"People": "None", f"{ZONE} count": "None", f"{ZONE} alert": "unknown"})
            outbox.add(seen(90, "raised"))
            shows({f"{ZONE} count": "90", f"{ZONE} alert": "limit"})
        shows({f"{ZONE} alert": "unavailable"})
        assert broker.retained()[ALERT] == "limit"
        with closing(Outbox(tmp_path / "outbox", [Mqtt(broker.url)])) as outbox:
            outbox.add(seen(5, zone="B"))
            shows({"B alert": "clear"})
            wait_for(lambda: not any(ZONE in name for name in sensors(heard)))
            wait_for(lambda: ALERT not in broker.retained())
            outbox.retire("North/gate")
        assert broker.retained() == {}
        wait_for(lambda: not held_by(events(heard)))


def test_a_group_is_published_as_its_total(tmp_path):
    with Mosquitto(tmp_path) as broker:
        heard = broker.read()
        with closing(Outbox(tmp_path / "outbox", [Mqtt(broker.url)])) as outbox:
            outbox.add(replace(seen(90, zone="total"), is_group=True, lines=()))
            expected = {"Status": "ok", "total count": "90", "total alert": "limit"}
            wait_for(lambda: sensors(heard) == expected)
    assert json.loads(dict(heard)[f"{ROOT}/state"])["count"] == 90


def test_alerts_wait_for_a_broker_and_its_state_is_restored_after_it_forgets(tmp_path):
    broker = Mosquitto(tmp_path)
    with closing(Outbox(tmp_path / "outbox", [Mqtt(broker.url)], 0)) as outbox:
        outbox.add(seen(90, "raised"))
        assert "refused" in wait_for(lambda: outbox.failing)["MQTT broker"]
    with broker:
        heard = broker.read()
        outbox = Outbox(tmp_path / "outbox", [Mqtt(broker.url)], 0)
        outbox.add(seen(90))
        wait_for(lambda: held_by(events(heard)) == {("North/gate", ZONE, "limit")})
    with broker, closing(outbox):
        heard = broker.read()
        wait_for(lambda: sensors(heard).get(f"{ZONE} alert") == "limit")


def test_a_secure_broker_needs_its_certificate_the_password_and_the_right_to_write(tmp_path):
    def cause(url):
        with closing(Outbox(tmp_path / "outbox", [Mqtt(url)], 0)) as outbox:
            outbox.add(seen(90))
            wait_for(lambda: outbox.failing or not outbox.undelivered)
            return outbox.failing.get("MQTT broker")

    key, pem, users, rights = (tmp_path / name for name in ("key", "pem", "users", "rights"))
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=broker"
    names = "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", pem
    subprocess.run(["openssl", *request.split(), *names], check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-c", "-b", users, "me", f"{SECRET}/@"], check=True)
    rights.write_text("user me\ntopic site/#\n")
    settings = f"keyfile {key}", f"certfile {pem}", f"password_file {users}", f"acl_file {rights}"
    with Mosquitto(tmp_path, *settings) as broker:
        url, trust = f"mqtts://me:{SECRET}%2F@@127.0.0.1:{broker.port}", f"?certificate={pem}"
        assert "certificate is not trusted" in cause(url)
        assert cause(url.replace("%2F", "") + trust) == "Not authorized"
        assert cause(url + trust) == "Not authorized"
        assert cause(f"{url}/site/a{trust}&version=3&discovery=off") is None
        assert {topic[:19] for topic in broker.retained()} == {"site/a/North%2Fgate"}
    assert SECRET.encode() not in (tmp_path / "outbox").read_bytes()


@given(st.text(min_size=1) | st.text("/+#%2F\0$", min_size=1))
def test_any_name_is_one_level_of_its_own(name):
    assert not set(level(name)) & set("/+#\0")
    assert unquote(level(name)) == name


@pytest.mark.parametrize(
    "url",
    [
        "http://me:{}@host",
        "mqtt://me:{}/x@host",
        "mqtt://me:12#{}@host",
        "mqtt://me:{}",
        "mqtt://me:{}@host/a/+",
        "mqtt://me:{}@host/a/#",
        "mqtt://host?password={}",
    ],
)
def test_a_wrong_address_is_refused_and_not_shown(url):
    with pytest.raises(CrowdgaugeError, match="--mqtt") as caught:
        Mqtt(url.format(SECRET))
    assert SECRET not in str(caught.value)


def test_a_watch_tells_people_and_the_broker_and_is_missed_when_killed(tmp_path, snapshots, crowd):
    scene = whole_frame_scene((640, 360), limit_count=20) | {"alerts": {"hold_s": 0}}
    options = "--scene", write_json(tmp_path / "scene.json", scene), "--name", "North/gate"
    with Mosquitto(tmp_path) as broker, Chats() as chats:
        heard = broker.read()
        receivers = "--mqtt", broker.url, "--notify", chats.ntfy, "--remind-every", 0.01
        with running("watch", snapshots.show(crowd), *options, *receivers, "--every", 0.3):
            wait_for(lambda: held_by(events(heard)) >= {("North/gate", "all", "limit")})
            wait_for(lambda: float(sensors(heard)["all count"]) > 20)
            wait_for(lambda: any(text.startswith("Reminder") for text in chats.shown["ntfy"]))
        wait_for(lambda: sensors(heard)["all count"] == "unavailable")
    assert "“all” on camera “North/gate” reached its limit" in chats.shown["ntfy"][0]
