"""Each folder's files were written by that release, and must never be written again.

They watched rendered crowds, with a webhook that was down. The outboxes were then compacted with
SQLite's VACUUM, which drops only the room that they keep in hand.
"""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from crowdgauge import load_scene
from crowdgauge.watching.history.rollup import Retention
from crowdgauge.watching.motion.totals import Totals
from crowdgauge.watching.sinks.webhook import Webhook
from crowdgauge.watching.site import Site
from helpers import wait_for, write_json
from reports import report_of

CAMERA = "North gate"


@pytest.fixture
def stored(tmp_path, request):
    return shutil.copytree(Path(__file__).parent / request.param, tmp_path / "stored")


@pytest.fixture
def resumed(stored, snapshots, webhook, counter):
    """Its camera is down, so all that it knows comes from the files."""

    @contextmanager
    def site():
        cameras = json.loads((stored / "cameras.json").read_bytes())
        cameras["cameras"][0]["source"] = snapshots.show(None)
        file = write_json(stored / "cameras.json", cameras)
        with Site(file, None, counter, [Webhook(webhook.url)], Retention(36500)) as opened:
            yield opened

    return site


def rows_of(path, query):
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        return list(map(dict, database.execute(query)))


@pytest.mark.parametrize("stored", ["0.3.0", "0.4.0"], indirect=True)
def test_waiting_messages_are_sent_alerts_still_stand_and_no_row_changes(stored, resumed, webhook):
    keys = [
        json.loads(row["key"])
        for row in rows_of(stored / "cameras.outbox", "SELECT * FROM records")
    ]
    waiting = {name for kind, name in keys if kind == "message"}
    queries = "SELECT * FROM readings ORDER BY rowid", "SELECT * FROM alerts ORDER BY rowid"
    before = [rows_of(stored / "cameras.sqlite", query) for query in queries]
    assert all([waiting, *before])
    with resumed() as site:
        assert site.cameras[CAMERA].current().standing.levels == {"Süd": "limit"}
        wait_for(lambda: waiting <= {message["id"] for message in webhook.messages})
    assert "cleared" not in {message.get("event") for message in webhook.messages}
    for query, rows in zip(queries, before, strict=True):
        after = rows_of(stored / "cameras.sqlite", query)[: len(rows)]
        assert all(old.items() <= new.items() for old, new in zip(rows, after, strict=True))


@pytest.mark.parametrize("stored", ["0.4.0"], indirect=True)
def test_groups_totals_and_acknowledgements_carry_on_and_are_reported(stored, resumed):
    with resumed() as site:
        (gate,) = site.cameras[CAMERA].current().lines
        assert (gate.people_in, gate.people_out, site.occupancies()["Hall"].people) == (8, 1, 107)
        limits = {name: group.entry.limit_count for name, group in site.groups.items()}
        assert (limits, site.file.cameras[CAMERA].model) == ({"Site": 3, "Hall": 900}, "fast")
        assert site.groups["Site"].current().standing.levels == {"total": "limit"}
        notices = [one for one in site.stores.notices.all() if one.alert]
        acknowledged = [(one.source, one.alert.level) for one in notices if one.acknowledged_utc]
        assert (len(notices), acknowledged) == (4, [(CAMERA, "limit")])
    words = report_of(stored / "cameras.sqlite")
    for part in (
        "Gate Crossed in: 8; out: 1",
        "The sum of North gate: Süd.",
        "at North gate: Gate. The count was started or reset at",
        "Acknowledged",
        "Where the crowd stood",
    ):
        assert part in words


@pytest.mark.parametrize("stored", ["0.4.0"], indirect=True)
def test_a_watchs_record_gives_its_report_and_its_totals(stored):
    summary = json.loads((stored / "record/summary.json").read_bytes())
    assert load_scene(stored / "north-gate.scene.json").sha256 == summary["scene_sha256"]
    words = report_of(stored / "record")
    for part in ("Süd 19 people (14 to 23)", "Gate 20 2", summary["scene_sha256"][:16], "stood"):
        assert part in words
    (gate,) = Totals(stored / "record/totals.json").resume(CAMERA)
    assert (gate.people_in, gate.people_out) == (20, 2)
