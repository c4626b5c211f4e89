import csv
import io
import json
import random
import shutil
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from crowdgauge import CrowdgaugeError, load_scene
from crowdgauge.scene.figures import LineFigures, Survey, WatchedZone
from crowdgauge.watching.history import rollup, spreadsheet
from crowdgauge.watching.history.archive import Archive, Period
from crowdgauge.watching.history.backlog import Backlog
from crowdgauge.watching.history.records import store_alert
from crowdgauge.watching.history.schema import migrate, progress_of
from crowdgauge.watching.history.scratch import Scratch
from crowdgauge.watching.history.series import chart
from crowdgauge.watching.history.times import DAY, HOUR, Clock, ms_of, text_of
from crowdgauge.watching.observation import Alert, Observation
from crowdgauge.watching.sinks.history import History, Retention
from helpers import estimate_of, running, wait_for, whole_frame_scene
from reports import report_of

# The clocks in Berlin go back an hour at 01:00 UTC.
START = datetime(2024, 10, 26, 21, 7, 3, tzinfo=UTC)
SURVEY = Survey(estimate_of([(3, 3)], (8, 8)))
SCENE = load_scene(whole_frame_scene((8, 8), name="Süd", limit_count=40))


def at(seconds):
    return ms_of(START + timedelta(seconds=seconds))


def reading(seconds, count, status="ok", allowance_s=6, **more):
    utc, zones = START + timedelta(seconds=seconds), (WatchedZone("Süd"),)
    if count is not None:
        over = "limit" if count >= 40 else None
        zones = (WatchedZone("Süd", count, count - 2, count + 3, per_m2=count / 10, over=over),)
    if status != "no_signal":
        more = {"survey": SURVEY, "zones": zones} | more
    more = {"scene": SCENE, "allowance_s": allowance_s} | more
    return Observation("gate", seconds, status, utc, **more)


@pytest.fixture
def database():
    with closing(sqlite3.connect(":memory:")) as database:
        migrate(database)
        yield database


def write(database, observations):
    backlog = Backlog()
    for one in observations:
        backlog.add(one)
    backlog.write(database, with_maps=True)


def tidy(database, keep_days=3):
    now = ms_of(datetime.now(UTC))
    while rollup.roll_up(database) or rollup.thin(database, Retention(keep_days), now):
        pass


def zone_series(database, since, until, measure="count", **options):
    found = chart(Archive(database), Period("gate", since, until), measure, "Süd", **options)
    return found.places[0]


@pytest.mark.parametrize("seed", range(3))
def test_any_period_has_its_true_peak_however_much_is_rolled_up(database, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(rollup, "BATCH", 401)  # which cuts observations in two
    times = [second for second in range(0, 6000, 4) if not 2000 < second < 2600]
    counts = {second: rng.randrange(50_000) / 100 for second in times}
    write(database, [reading(second, count) for second, count in counts.items()])
    has_more = True
    while has_more:
        has_more = rollup.roll_up(database)
        for _ in range(4):
            since = rng.randrange(1500)
            until = rng.choice([since + 9, rng.randrange(3000, 5990)])
            inside = {second: n for second, n in counts.items() if since <= second < until}
            best = max(inside, key=inside.get)
            series = zone_series(database, at(since), at(until), points=rng.choice([1, 7, 600]))
            assert (ms_of(series.highest.utc), series.highest.value) == (at(best), inside[best])
            assert series.highest.high == pytest.approx(inside[best] + 3)
            assert min(n for n in series.least if n is not None) == min(inside.values())
            assert series.unseen_s == (594 if until > 2600 else 0)


def test_gaps_have_their_causes_and_break_the_line(database):
    write(
        database,
        [
            *(reading(second, 10.0) for second in range(10)),
            *(reading(second, None, "no_signal") for second in range(10, 20)),
            *(reading(second, None) for second in range(20, 30)),
            *(reading(second, 5.0, "no_picture") for second in range(30, 40)),
            *(reading(second, 10.0, allowance_s=105) for second in (40, 140, 240, 500)),
        ],
    )
    for _ in ("as read", "rolled up"):
        series = zone_series(database, at(0), at(501))
        assert [(ms_of(gap.since), ms_of(gap.until), gap.cause) for gap in series.gaps] == [
            (at(10), at(20), "no_signal"),
            (at(20), at(30), "unseen"),
            (at(30), at(40), "lower_bound"),
            (at(345), at(500), "not_watched"),
        ]
        assert series.peak == [10] * 10 + [None] + [5] * 10 + [10, 10, 10, None, 10]
        tidy(database, keep_days=1e5)


def test_old_readings_become_minutes_that_keep_the_peak_and_are_still_served(tmp_path):
    counts = [10.0] * 600
    counts[333] = 77.0
    with closing(History(tmp_path / "h", Retention(keep_days=1e5))) as history:
        for second, count in enumerate(counts):
            history.add(reading(second, count))
    with closing(History(tmp_path / "h")) as history:
        served = lambda *newest: list(history.read("readings", "gate", "0", "A", "Süd", *newest))  # noqa: E731
        wait_for(lambda: len(served()) == 11)
        peak = max(served(), key=lambda row: row["count"])
        assert (peak["utc"], peak["count"], peak["high"]) == (text_of(at(333)), 77, 80)
        assert (peak["per_m2"], peak["over"]) == (7.7, "limit")
        assert served(3) == served()[-3:]
        with history.archive() as archive:
            assert archive.database.execute("SELECT count(*) FROM readings").fetchone() == (1,)
            found = chart(archive, Period("gate", at(335), at(340)), "per_m2")
            assert (found.step_s, found.places[0].highest.value) == (60, 7.7)
            with pytest.raises(CrowdgaugeError, match="only by the minute"):
                spreadsheet.check_step(archive, Period("gate", at(0), at(600)), "10s")


def test_an_old_history_is_summed_up_across_kills_and_thinned_only_on_request(tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "stored/0.2.0/cameras.sqlite", tmp_path)
    old = [
        (text_of(at(second)), "gate", "ok", zone, second % 977)
        for second in range(20_000)
        for zone in (None, "Süd")
    ]

    def ask(query):
        with closing(sqlite3.connect(path, timeout=30)) as database:
            return database.execute(query).fetchall()

    with closing(sqlite3.connect(path)) as database, database:
        columns = "utc, camera, status, zone, count"
        database.executemany(f"INSERT INTO readings ({columns}) VALUES (?, ?, ?, ?, ?)", old)
    everything = f'SELECT {columns}, low, high, per_m2, peak_per_m2, "over" FROM readings'
    before, alerts = ask(everything), ask("SELECT utc, event, value FROM alerts")
    # It dies with a piece of work written but not committed.
    dying = (
        "import os, sys, time; from crowdgauge.watching.history import rollup, summaries\n"
        "from crowdgauge.watching.sinks.history import History\n"
        "store, calls = summaries.store, iter(range(int(sys.argv[2]), -1, -1))\n"
        "summaries.store = lambda *given: (store(*given), next(calls) or os._exit(9))\n"
        "History(sys.argv[1]); time.sleep(60)"
    )
    with running(path, 11, command=[sys.executable, "-c", dying]) as process:
        assert process.wait() == 9
    assert 0 < ask("SELECT rolled_rowid FROM progress")[0][0] < len(before)
    with closing(History(path)) as history:
        wait_for(lambda: ask("SELECT rolled_rowid FROM progress") == [(len(before),)])
    assert ask(everything) == before
    summed = "SELECT sum(readings), sum(total) / 10000 FROM {} JOIN series ON series = id"
    for table in ("minutes", "quarters"):
        sums = ask(f"{summed.format(table)} WHERE camera = 'gate'")
        assert sums == [(len(old), sum(row[-1] for row in old))]
    with closing(History(path, Retention(thin_earlier=True))) as history:
        wait_for(lambda: len(ask(everything + " WHERE camera = 'gate'")) == 1)
        with history.archive() as archive:
            assert progress_of(archive.database).kept_rowid == 0
            series = zone_series(archive.database, at(0), at(20_000))
    assert (ms_of(series.highest.utc), series.highest.value, series.gaps[1:-1]) == (
        at(976),
        976,
        [],
    )
    assert ask("SELECT utc, event, value FROM alerts") == alerts


def test_episodes_thresholds_acknowledgements_and_notes_outlive_a_restart(tmp_path):
    stricter = load_scene(whole_frame_scene((8, 8), name="Süd", limit_count=30))
    with closing(History(tmp_path / "h")) as history:
        for second in range(100):
            history.add(reading(second, 50.0, scene=SCENE if second < 60 else stricter))
        given = history.acknowledge("gate", "Süd", "limit", "count")
        history.remember("banner", {"a": [1]})
    with closing(sqlite3.connect(tmp_path / "h")) as database, database:
        for second, event in enumerate(("raised", "raised", "cleared", "raised", "cleared")):
            alert = Alert(event, "Süd", "limit", "count", 50, 40)
            store_alert(database, text_of(at(25 * second)), "gate", alert.row)
    with closing(History(tmp_path / "h")) as history, history.archive() as archive:
        assert (history.recall("banner"), history.recall("other")) == ({"a": [1]}, None)
        found = chart(archive, Period("gate", at(57), at(117)), only="Süd")
        (earlier,) = chart(archive, Period("gate", at(10), at(20))).episodes
    assert (ms_of(earlier.raised), earlier.acknowledged) == (at(0), None)
    (episode,) = found.episodes
    times = episode.raised, episode.cleared, episode.acknowledged
    assert list(map(ms_of, times)) == [at(75), at(100), ms_of(given.utc)]
    spans = [(one.value, ms_of(one.since)) for one in found.places[0].thresholds]
    assert spans == [(40, at(57)), (30, at(60))]


def test_crossings_are_the_rises_of_totals_that_may_be_carried_over_or_reset(database):
    def line(second, total, is_blind=False):
        rate = None if is_blind else 6.0
        lines = (LineFigures("door", total, 1, rate, rate, is_blind=is_blind),)
        return reading(second, 1.0, lines=lines)

    write(database, [line(0, 500), line(1, 503), line(2, 503, True), line(4, 0), line(5, 2)])
    tidy(database, keep_days=1e5)
    went_in, went_out = chart(Archive(database), Period("gate", at(0), at(6)), only="door").places
    assert (went_in.crossed, went_out.crossed, went_in.unseen_s) == (5, 0, 2)


def test_a_spreadsheet_has_local_days_across_a_change_of_the_clocks(database):
    write(database, [reading(s, 1.5 + s // 3600, allowance_s=700) for s in range(0, 99_000, 600)])
    tidy(database, keep_days=1e5)
    archive, clock = Archive(database), Clock(ZoneInfo("Europe/Berlin"))

    def lines(step, until, commas=False):
        parts = spreadsheet.figures_csv(archive, Period("gate", at(0), until), step, clock, commas)
        text = "".join(parts)
        assert text.startswith("\ufeff")
        return list(csv.DictReader(io.StringIO(text[1:]), delimiter=";" if commas else ","))

    days = lines("1d", at(0) + 3 * DAY, commas=True)
    assert [(day["local time"], day["Süd: highest count"]) for day in days] == [
        ("2024-10-26 00:00:00", "1,5"),
        ("2024-10-27 00:00:00", "26,5"),
        ("2024-10-28 00:00:00", "28,5"),
        ("2024-10-29 00:00:00", ""),
    ]
    assert [day["Süd: seconds not seen"] for day in days[:2]] == ["0", "0"]
    assert float(days[3]["Süd: seconds not seen"]) == 22 * 3600 + 7 * 60 + 3
    hours = lines("1h", at(0) + 4 * HOUR)
    assert [(hour["local time"][11:16], hour["time zone"][3:]) for hour in hours[-2:]] == [
        ("02:00", "+02:00"),
        ("02:00", "+01:00"),
    ]


def test_a_long_watch_keeps_its_peak_in_a_chart_of_bounded_size():
    with closing(Scratch()) as scratch:
        for step in range(10_000):
            count = 99.0 if step == 777 else 1.0
            scratch.add({"time_s": 20 * step, "status": "ok", "count": count, "alerts": []})
        scratch.forget_details()
        (series,) = chart(*scratch.finish()).places
    assert (ms_of(series.highest.utc), max(series.peak), series.gaps) == (15_540_000, 99, [])
    assert len(series.t) <= 600


def test_a_watch_that_was_killed_and_started_again_makes_one_report(tmp_path):
    def line(second, total):
        return reading(second, 45.0 + second, lines=(LineFigures("door", total, 0),))

    for name, run in (("rows", [(0, 0), (1, 4), (2, 5)]), ("rows-2", [(60, 5), (61, 7)])):
        lines = "".join(json.dumps(line(*one).row) + "\n" for one in run)
        (tmp_path / f"{name}.jsonl").write_text(lines + '{"source": "ga')
    words = report_of(tmp_path)
    assert "gate 2024-10-26 21:07:03 to 21:08:05" in words
    assert "Süd 106 people (104 to 109) 21:08:04" in words
    assert "door 7 0" in words
    assert "Everywhere not being watched" in words


def test_what_is_no_record_is_refused_by_name(tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/rows.jsonl").write_text('{"source": "a.jpg", "count": 3}\n')
    (tmp_path / "notes.txt").write_text("not a database, " * 20)
    with closing(sqlite3.connect(tmp_path / "other")) as other:
        other.execute("CREATE TABLE readings (x)")
    causes = {
        ".": "holds no rows.jsonl",
        "photos": "rows.jsonl, line 1: not a row of a watch",
        "notes.txt": "notes.txt: not a history",
        "other": "another program's",
        "gone": "gone: no such file",
    }
    for name, cause in causes.items():
        with pytest.raises(CrowdgaugeError, match=cause):
            report_of(tmp_path / name)


def test_a_line_that_is_blind_from_its_second_row_has_no_crossings_not_zero(tmp_path):
    with closing(History(tmp_path / "h.sqlite", Retention(36500))) as history:
        for second, line in enumerate([LineFigures("Door"), LineFigures("Door", is_blind=True)]):
            utc = START + timedelta(seconds=second)
            history.add(Observation("a", second, "ok", utc, lines=(line,)))
    assert "Door Unknown Unknown" in report_of(tmp_path / "h.sqlite")
