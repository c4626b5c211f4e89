import json
import random
import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest

from crowdgauge import CrowdgaugeError, Observation, load_scene
from crowdgauge.watching.alerts import AlertTracker, Figure
from crowdgauge.watching.sinks.courier import DeliveryError
from crowdgauge.watching.sinks.history import History
from crowdgauge.watching.sinks.outbox import Outbox
from crowdgauge.watching.sinks.webhook import Webhook
from helpers import run, running, serving, wait_for, whole_frame_scene, write_json, write_video
from streams import held_by

UNLIMITED = resource.RLIM_INFINITY
STEPS = ["raise", "clear", "blind", "receiver", "disk", "rename", "restart"]


def scene_file(zone):
    at_once = {"alerts": {"hold_s": 0, "smoothing_s": 0, "early_warning": False}}
    return whole_frame_scene((640, 360), name=zone, limit_count=40) | at_once


scene_with = cache(lambda zone: load_scene(scene_file(zone)))


def held_by_history(path):
    with closing(sqlite3.connect(path)) as database:
        rows = database.execute("SELECT camera, zone, level, event FROM alerts ORDER BY rowid")
        latest = {tuple(key): event for *key, event in rows}
    return {key for key, event in latest.items() if event == "raised"}


def limit_files(most_bytes):
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, UNLIMITED))


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("crowdgauge.watching.sinks.courier._RETRY_S", (0.002, 0.02))
    yield
    limit_files(UNLIMITED)


@pytest.fixture
def quick_folder():
    """In memory where the system offers that: thousands of commits wait minutes for a disk."""
    with TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as folder:
        yield Path(folder)


class Line:
    """One run's connection to a receiver, which ends with the run."""

    name, address, takes_statuses = "webhook", "", True

    def __init__(self, inbox, is_up):
        self.inbox, self.is_up = inbox, is_up

    def deliver(self, message):
        if not self.is_up:
            raise DeliveryError("down")
        about = message.alert.row if message.alert else {"status": message.camera.status}
        self.inbox.append({"id": message.id, "source": message.source, **about})


class Run:
    """A service without its camera and model. It ends without warning, as if killed."""

    def __init__(self, folder, receiver, zone="z0"):
        self.receiver, self.scene = receiver, scene_with(zone)
        self.history = History(folder / "history")
        self.outbox = Outbox(folder / "outbox", [self.history, receiver], last_chance_s=0)
        earlier = self.outbox.resume("gate", self.scene, self.history.standing_alerts("gate"))
        self.tracker = AlertTracker(self.scene, earlier)

    def see(self, people):
        key = self.scene.zone_names[0], "count"
        alerts = self.tracker.update(0, {} if people is None else {key: Figure(people, people)})
        status, state = "no_signal" if people is None else "ok", self.tracker.state
        context = {"alerts": alerts, "standing": state, "scene": self.scene}
        self.outbox.add(Observation("gate", 0, status, datetime.now(UTC), **context))

    def drain(self):
        wait_for(lambda: not self.outbox.undelivered, pause_s=0.001)

    def close(self):
        self.outbox.close()
        self.history.close()


def test_200_random_sequences_leave_receiver_and_history_in_the_true_state(quick_folder):
    for seed in range(200):
        rng, inbox, folder = random.Random(seed), [], quick_folder / str(seed)
        folder.mkdir()
        zone, people, most_bytes = "z0", 0, UNLIMITED
        service = Run(folder, Line(inbox, True))
        for number, step in enumerate(rng.choices(STEPS, k=12), start=1):
            people = {"raise": 90, "clear": 5, "blind": None}.get(step, people)
            if step == "receiver":
                service.receiver.is_up ^= True
            elif step == "disk":  # no file can grow, or not one byte can be written
                full = rng.choice([(folder / "outbox").stat().st_size, 0])
                limit_files(most_bytes := full if most_bytes == UNLIMITED else UNLIMITED)
            elif step in ("rename", "restart"):
                is_up, service.receiver.is_up = service.receiver.is_up, False
                service.close()
                if step == "rename":
                    zone = f"z{number}"
                    limit_files(most_bytes := most_bytes or UNLIMITED)  # to save the scene
                service = Run(folder, Line(inbox, is_up), zone)
            service.see(people)
            if service.receiver.is_up and most_bytes and rng.random() < 0.7:
                service.drain()
        limit_files(UNLIMITED)
        service.receiver.is_up, people = True, rng.choice([5, 90])
        service.see(people)
        service.drain()
        service.close()
        truth = {("gate", zone, "limit")} if people == 90 else set()
        assert held_by(inbox) == held_by_history(folder / "history") == truth, seed
        once = {message["id"]: message for message in inbox}.values()
        assert ["ok", *(m["status"] for m in once if "status" in m)][-1] == "ok", seed
        shutil.rmtree(folder, ignore_errors=True)


def test_waiting_messages_keep_their_id_and_order_across_a_restart(tmp_path, webhook):
    tried = []
    webhook.refuses, webhook.failures_left = tried.append, 10**9
    with closing(Run(tmp_path, Webhook(webhook.url))) as service:
        for people in (90, None, 5):
            service.see(people)
        wait_for(lambda: tried)
    webhook.failures_left = 0
    with closing(Run(tmp_path, Webhook(webhook.url))) as service:
        service.see(5)
        service.drain()
    once = list({message["id"]: message for message in webhook.messages}.values())
    assert [m.get("event", m["status"]) for m in once] == ["raised", "no_signal", "ok", "cleared"]
    assert once[0] == tried[0]


def test_a_refused_message_holds_nothing_up_and_arrives_in_the_end(tmp_path, webhook):
    webhook.refuses = lambda message: message["type"] == "alert"
    with closing(Run(tmp_path, Webhook(webhook.url))) as service:
        service.see(90)
        service.see(None)
        wait_for(lambda: webhook.messages)
        webhook.refuses = lambda message: False
        service.drain()
    assert [message["type"] for message in webhook.messages] == ["status", "alert"]


def test_a_new_address_is_told_what_stands(tmp_path, webhook):
    for url in (webhook.url, webhook.url, f"{webhook.url}2"):
        with closing(Run(tmp_path, Webhook(url))) as service:
            service.see(90)
            service.drain()
    assert [message["event"] for message in webhook.messages] == ["raised", "raised"]


def test_a_long_outage_drops_only_what_is_out_of_date(tmp_path, monkeypatch):
    monkeypatch.setattr("crowdgauge.watching.sinks.courier.MOST_WAITING", 4)
    with closing(Run(tmp_path, Line(inbox := [], False))) as service:
        for people in (None, 90, *[None, 90] * 5):
            service.see(people)
        service.receiver.is_up = True
        service.drain()
    assert (len(inbox), held_by(inbox), inbox[-1]["status"]) == (4, {("gate", "z0", "limit")}, "ok")


def test_an_outbox_that_is_in_use_or_damaged_is_named(tmp_path):
    with closing(Outbox(tmp_path / "a", [])), closing(Outbox(tmp_path / "a", [])) as second:
        assert "another crowdgauge" in second.fault
    (tmp_path / "b").write_text("not a database" * 20)
    with pytest.raises(CrowdgaugeError, match=r"b: .*Move it away"):
        Outbox(tmp_path / "b", [])


@pytest.mark.parametrize(
    "steps",
    [
        "receiver raise restart receiver blind restart",
        "raise rename disk clear raise restart clear",
        "disk raise rename clear",
    ],
)
def test_a_real_service_that_is_killed_ends_in_the_true_state(
    tmp_path, snapshots, webhook, crowd, few, steps
):
    def get(path):
        return httpx.get(server.url + path, trust_env=False, timeout=60).json()

    def has_seen_it():
        (row,) = get("/v1/cameras")
        if picture is None:
            return row["status"] == "no_signal" and "utc" in row
        return row["status"] == "ok" and bool(row["standing_alerts"]) == (picture is crowd)

    @contextmanager
    def started():
        write_json(tmp_path / "scene.json", scene_file(zone))
        with serving("--cameras", cameras, "--webhook", webhook.url) as process:
            yield process

    camera = {"name": "gate", "source": snapshots.show(picture := few), "scene": "scene.json"}
    camera |= {"every_s": 0.2, "stall_after_s": 0.7}
    cameras, zone = write_json(tmp_path / "cameras.json", {"cameras": [camera]}), "z0"
    steps = iter(steps.split())
    while True:
        with started() as server:
            wait_for(has_seen_it)
            for step in steps:
                if step in ("rename", "restart"):
                    break
                if step == "receiver":
                    webhook.failures_left = 0 if webhook.failures_left > 0 else 10**9
                elif step == "disk":
                    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (0, UNLIMITED))
                    wait_for(lambda: get("/health")["history_fault"])
                else:
                    snapshots.show(picture := {"raise": crowd, "clear": few, "blind": None}[step])
                    wait_for(has_seen_it)
                    assert webhook.failures_left <= 0 or get("/health")["undelivered_messages"]
            else:
                snapshots.show(picture := crowd if picture is None else picture)
                wait_for(lambda: has_seen_it() and not get("/health")["undelivered_messages"])
                break
        zone += "'" * (step == "rename")
    truth = {("gate", zone, "limit")} if picture is crowd else set()
    assert held_by(webhook.messages) == held_by_history(tmp_path / "cameras.sqlite") == truth
    assert "raised" in [message.get("event") for message in webhook.messages]
    assert webhook.messages[-1]["status"] == "ok"


def test_a_watch_that_is_killed_mid_alert_clears_it_in_its_next_record(
    tmp_path, snapshots, webhook, crowd, few
):
    scene = write_json(tmp_path / "scene.json", scene_file("all"))
    options = "--scene", scene, "--out", tmp_path, "--no-video", "--webhook", webhook.url
    for picture, record, event in ((crowd, "rows", "raised"), (few, "rows-2", "cleared")):
        with running("watch", snapshots.show(picture), *options, "--format", "jsonl") as process:
            next(row for row in map(json.loads, process.stdout) if row["alerts"])
            wait_for(lambda event=event: event in [m.get("event") for m in webhook.messages])
        assert event in (tmp_path / f"{record}.jsonl").read_text()
    assert held_by(webhook.messages) == set()


def test_a_recording_that_ended_in_alert_is_cleared_by_the_next(tmp_path, webhook, crowd, few):
    scene = write_json(tmp_path / "scene.json", scene_file("all"))
    for picture in (crowd, few):
        video = write_video(tmp_path / "v.mp4", [picture])
        run("watch", video, "--scene", scene, "--webhook", webhook.url)
    assert [message["event"] for message in webhook.messages] == ["raised", "cleared"]
