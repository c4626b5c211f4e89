import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest

import crowdgauge
from crowdgauge.counting.runtime import core_count
from crowdgauge.watching.cameras_file import CameraEntry, CamerasFile
from crowdgauge.watching.sinks.webhook import Webhook
from crowdgauge.watching.site import Site
from helpers import run, wait_for, whole_frame_scene, write_json
from streams import held_by


@pytest.fixture(scope="module")
def one_thread():
    return crowdgauge.load(threads=1)


def site_of(folder, cameras, counter, webhook=None):
    file = write_json(folder / "cameras.json", {"cameras": cameras})
    return Site(file, None, counter, [Webhook(webhook.url)] if webhook else [])


def limit_scene(folder, zone):
    scene = whole_frame_scene((640, 360), name=zone, limit_count=40)
    scene["alerts"] = {"hold_s": 0, "early_warning": False}
    return write_json(folder / f"{zone}.json", scene).name


def statuses(site):
    return {name: camera.current().status for name, camera in site.cameras.items()}


def test_cameras_keep_their_own_figures_and_change_one_at_a_time(
    tmp_path, snapshots, webhook, one_thread, crowd, few
):
    def change(name, **settings):
        site.put(CameraEntry(**cameras[name] | settings))

    def wait_until_held(*keys):
        wait_for(lambda: held_by(webhook.messages) == {(*key, "limit") for key in keys})

    pictures = {"busy": crowd, "calm": few, "dead": None, "turned": np.rot90(crowd)}
    shared = {"scene": limit_scene(tmp_path, "all"), "every_s": 0.4}
    cameras = {n: {"name": n, "source": snapshots.show(p, n)} | shared for n, p in pictures.items()}
    with site_of(tmp_path, list(cameras.values())[:3], one_thread, webhook) as site:
        wait_until_held(("busy", "all"))
        wait_for(lambda: statuses(site) == {"busy": "ok", "calm": "ok", "dead": "no_signal"})
        untouched = site.cameras["calm"], site.cameras["busy"]
        change("turned", rotate=90)
        change("busy", scene=limit_scene(tmp_path, "renamed"))
        wait_until_held(("busy", "renamed"), ("turned", "all"))
        with pytest.raises(crowdgauge.CrowdgaugeError, match=r"gone\.json"):
            change("calm", scene="gone.json")
        assert (site.cameras["calm"], site.cameras["busy"]) == untouched
        change("calm", source=cameras["busy"]["source"])
        site.remove("busy")
        wait_until_held(("calm", "all"), ("turned", "all"))
        wait_for(lambda: not site.condition().undelivered_messages)
        assert site.history.standing_alerts("busy") == []
    saved = CamerasFile(tmp_path / "cameras.json").cameras.values()
    assert [(entry.name, entry.rotate) for entry in saved] == [
        ("calm", 0),
        ("dead", 0),
        ("turned", 90),
    ]
    assert (tmp_path / "cameras.json").stat().st_mode & 0o777 == 0o600
    with site_of(tmp_path, [], one_thread, webhook):
        wait_until_held()
    assert {m["reason"] for m in webhook.messages if m.get("event") == "cleared"} == {"removed"}


def test_counting_and_alerts_go_on_while_another_program_locks_the_history(
    tmp_path, snapshots, webhook, one_thread, crowd, few, caplog
):
    camera = {"name": "a", "source": snapshots.show(few), "scene": limit_scene(tmp_path, "all")}
    with site_of(tmp_path, [camera | {"every_s": 0.2}], one_thread, webhook) as site:
        with closing(sqlite3.connect(site.history.path, timeout=30)) as other:
            other.execute("BEGIN IMMEDIATE")
            snapshots.show(crowd)
            wait_for(lambda: held_by(webhook.messages) and site.condition().history_fault)
            assert site.condition().undelivered_messages
            unsaved = wait_for(lambda: (seen := site.cameras["a"].current()).survey and seen)
        wait_for(lambda: site.history.standing_alerts("a") and not site.condition().history_fault)
    assert unsaved.row["utc"] in [
        row["utc"] for row in site.history.read("readings", "a", "0", "A")
    ]
    assert caplog.text.count("history is not being kept") == 1


def test_with_too_many_cameras_old_figures_are_never_ok_and_that_is_said_once(
    tmp_path, snapshots, webhook, few, caplog
):
    class SlowCounter:
        calls = 0

        def count(self, *_):
            self.calls += 1
            time.sleep(0.8)
            return crowdgauge.Estimate(640, 360, np.zeros((9, 16), np.float32), "slow")

    camera, counter = (
        {"source": snapshots.show(few), "every_s": 0, "stall_after_s": 0.5},
        SlowCounter(),
    )
    cameras = [camera | {"name": str(number)} for number in range(5 * core_count())]
    with site_of(tmp_path, cameras, counter, webhook) as site:
        while counter.calls < 1.8 * len(cameras):
            asked = datetime.now(UTC)
            for seen in (camera.current() for camera in site.cameras.values()):
                assert seen.status != "ok" or (asked - seen.utc).total_seconds() < 2.6
            time.sleep(0.05)
        assert site.condition().cameras_behind >= len(cameras) / 2
        site.stop()
        calls_at_stop = counter.calls
    assert counter.calls <= calls_at_stop + core_count()
    assert caplog.text.count("Counting has fallen behind") == 1
    told = [m["source"] for m in webhook.messages if m["error"] == "counting has fallen behind"]
    assert len(told) == len(set(told)) >= len(cameras) / 2
    assert "no_signal" in json.dumps(list(site.history.read("readings", told[0], "0", "A")))


def test_saving_a_scene_does_not_make_a_covered_zone_read_as_empty(
    tmp_path, snapshots, one_thread, crowd
):
    camera = {"name": "a", "source": snapshots.show(crowd), "scene": limit_scene(tmp_path, "all")}
    with site_of(tmp_path, [camera | {"every_s": 0.3}], one_thread) as site:
        current = site.cameras["a"].current
        wait_for(lambda: current().standing.raised)
        snapshots.show(np.hstack([np.full_like(crowd[:, :400], 128), crowd[:, 400:]]))
        wait_for(lambda: current().unseen_zones)
        site.put_scene("a", scene := crowdgauge.load_scene(whole_frame_scene((640, 360))))
        seen = wait_for(lambda: (seen := current()).scene is scene and seen)
    assert (seen.status, seen.unseen_zones) == ("no_picture", ["all"])


def test_an_unforeseen_error_is_told_as_a_fault_and_ends_no_watch(
    tmp_path, snapshots, webhook, one_thread, few, monkeypatch
):
    for part in ("health.check.regrid", "notices.Notices.add"):
        monkeypatch.setattr(f"crowdgauge.watching.{part}", lambda *_: 1 / 0)
    camera = {"name": "a", "source": snapshots.show(few), "every_s": 0.3}
    with site_of(tmp_path, [camera], one_thread, webhook) as site:
        wait_for(lambda: "could not be counted" in json.dumps(webhook.messages))
        wait_for(lambda: "may be lost" in "".join(site.troubles()))
        monkeypatch.undo()
        wait_for(lambda: statuses(site) == {"a": "ok"} and not site.troubles())


def test_a_second_service_leaves_the_cameras_to_the_first(tmp_path, snapshots, one_thread):
    with site_of(tmp_path, [{"name": "a", "source": snapshots.show(None)}], one_thread) as first:
        second = Site(first.path, None, one_thread, [])
        assert second.leave_to_its_service()
        with second, pytest.raises(crowdgauge.CrowdgaugeError, match="another crowdgauge"):
            second.put(first.file.cameras["a"])
        assert not second.cameras


def test_a_dead_camera_that_is_seldom_counted_is_no_signal_at_once(tmp_path, rtsp, one_thread, few):
    rtsp.show(few)
    camera = {"name": "a", "source": rtsp.url, "every_s": 3000, "stall_after_s": 1}
    with site_of(tmp_path, [camera], one_thread) as site:
        wait_for(lambda: statuses(site) == {"a": "ok"})
        rtsp.stop()
        wait_for(lambda: statuses(site) == {"a": "no_signal"})


def test_a_scene_of_another_shape_stops_the_service_at_its_start(tmp_path, snapshots, crowd):
    write_json(tmp_path / "square.json", whole_frame_scene((500, 500), limit_count=5))
    camera = {"name": "Gate", "source": snapshots.show(crowd), "scene": "square.json"}
    file = write_json(tmp_path / "cameras.json", {"cameras": [camera]})
    errors = run("serve", "--port", 0, "--cameras", file, status=1).stderr
    assert all(part in errors for part in ("camera Gate", "square.json", "aspect ratio"))
