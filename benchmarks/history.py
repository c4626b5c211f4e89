"""A month of eight cameras: time its charts and its report. Exits with 1 if a target is missed.

Each camera has a floor, four zones with every figure, and a line, read once a second. Four hours of
one camera are stored the real way, and then copied over the month. Single readings are there for
the last four hours, which is more than any chart reads of them.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import httpx
import numpy as np
import psutil
from harness import Bench, Figure, main, timed

from crowdgauge import load_scene
from crowdgauge.scene.figures import LineFigures, Survey, WatchedZone
from crowdgauge.watching.history.backlog import Backlog
from crowdgauge.watching.history.records import store_alert
from crowdgauge.watching.history.rollup import Retention, roll_up
from crowdgauge.watching.history.schema import STORED_READING, migrate, quoted
from crowdgauge.watching.history.times import DAY, HOUR, SECOND, floor, moment_of, ms_of, text_of
from crowdgauge.watching.observation import Alert, Observation
from helpers import estimate_of, serving, write_json

BLOCK = 4 * HOUR
BLOCKS = 30 * DAY // BLOCK
CAMERAS = [f"North gate {number}" for number in range(1, 9)]
ZONES = ("Queue left", "Queue right", "Turnstiles", "Forecourt")
SPANS_S = (300, 3600, 6000, 86_400, 3 * 86_400 - 1, 7 * 86_400, 30 * 86_400)


def scene():
    corners = [[0, 0], [640, 0], [640, 360], [0, 360]]
    zones = [
        {"name": name, "polygon": [[x / 4.2 + 160 * n, y / 2 + 150] for x, y in corners]}
        | {"warning_count": 250, "limit_count": 300, "limit_per_m2": 5}
        for n, name in enumerate(ZONES)
    ]
    line = {"name": "Entrance", "points": [[100, 100], [540, 100]], "inside": [320, 200]}
    drone = {"height_m": 20, "horizontal_fov_deg": 70}
    return load_scene({"image_size": [640, 360], "zones": zones, "lines": [line], "drone": drone})


def observations(start: int) -> Iterator[Observation]:
    """One zone passes its limit, and the signal is lost for ten minutes."""
    rng, drawn = np.random.default_rng(0), scene()
    heads = rng.normal((250, 230), (130, 50), (600, 2))
    whole = Survey(replace(estimate_of(heads, (640, 360), 8), model="fast"))
    for second in range(BLOCK // SECOND):
        utc = moment_of(start + second * SECOND + 137)
        seen = Observation(CAMERAS[0], second, "no_signal", utc, scene=drawn, allowance_s=6)
        if 3000 <= second < 3600:
            yield replace(seen, lines=(LineFigures("Entrance", 1500, 1000, is_blind=True),))
            continue
        zones = []
        for name, most in zip(ZONES, (240, 140, 90, 40), strict=True):
            n = 60 + most * np.exp(-(((second - 9000) / 2500) ** 2)).item() + rng.normal(0, 4)
            keys = "speed_m_s", "stopped_per_m2", "counterflow_pct", "pressure"
            moving = (rng.uniform(0.8, 1.2, 4) * (80 / n, n / 200, 12, 0.01)).tolist()
            more = {"per_m2": n / 70, "peak_per_m2": n / 50} | dict(zip(keys, moving, strict=True))
            zones.append(WatchedZone(name, n, 0.85 * n, 1.2 * n, **more))
        counted_s = second - 600 * (second >= 3600)
        line = LineFigures("Entrance", counted_s // 2, counted_s // 3, *rng.normal((30, 20), 2))
        yield replace(seen, status="ok", survey=whole, zones=tuple(zones), lines=(line,))


def write_month(path: Path) -> dict[str, float]:
    """Returns a camera's bytes for a day of single readings, and for a day that is rolled up."""
    start = floor(ms_of(datetime.now(UTC)), HOUR) - BLOCK
    with closing(sqlite3.connect(path)) as database:

        def size() -> int:
            database.commit()
            return path.stat().st_size

        migrate(database)
        backlog, empty = Backlog(), size()
        for seen in observations(start):
            backlog.add(seen)
        backlog.write(database, with_maps=True)
        for second, event, level, value, threshold in (
            (7800, "raised", "warning", 251, 250),
            (8900, "raised", "limit", 302, 300),
            (9950, "cleared", "limit", 269, 300),
            (10_530, "cleared", "warning", 224, 250),
        ):
            alert = Alert(event, ZONES[0], level, "count", value, threshold)
            store_alert(database, text_of(start + second * SECOND), CAMERAS[0], alert.row)
        with_readings = size()
        while roll_up(database):
            pass
        _copy_summaries(database, start)
        rolled_up = (size() - with_readings) / (30 * len(CAMERAS))
        _copy_readings(database)
        size()
    return {"readings": (with_readings - empty) * DAY / BLOCK, "rolled_up": rolled_up}


def _copy_summaries(database: sqlite3.Connection, start: int) -> None:
    run = database.execute
    (per_camera,) = run("SELECT count(*) FROM series").fetchone()
    for table in ("series", "minutes", "quarters", "spells", "alerts", "crowd_maps", "setups"):
        run(f"CREATE TEMP TABLE one_{table} AS SELECT * FROM {table}")
        run(f"DELETE FROM {table}")
    for block in range(BLOCKS):
        shift = (block + 1 - BLOCKS) * BLOCK
        at = f"strftime('%Y-%m-%dT%H:%M:%fZ', utc, '{shift // SECOND} seconds')"
        for number, camera in enumerate(CAMERAS):
            series, figures = f"series + {number * per_camera}", "readings, total, least, peak"
            copies = {
                "minutes": f"{series}, at_ms + {shift}, {figures}, low, high",
                "quarters": f"{series}, at_ms + {shift}, {figures}, low, high",
                "spells": f"{series}, since_ms + {shift}, until_ms + {shift}, cause",
                "crowd_maps": f"'{camera}', since_ms + {shift}, readings, body",
                "alerts": f"{at}, '{camera}', event, zone, level, measure, value, threshold,"
                " reason, cause, seconds_to_limit",
            }
            if not block:
                copies["series"] = f"id + {number * per_camera}, '{camera}', kind, name, figure"
                copies["setups"] = f"{at}, '{camera}', body"
            for table, columns in copies.items():
                run(f"INSERT INTO {table} SELECT {columns} FROM one_{table}")
    run("UPDATE progress SET thinned_until_ms = ?", (start,))


def _copy_readings(database: sqlite3.Connection) -> None:
    """In the order of time, as a service writes them."""
    run, columns = database.execute, quoted(STORED_READING)
    run("CREATE TEMP TABLE one AS SELECT * FROM readings")
    run("DELETE FROM readings")
    names = "SELECT DISTINCT camera AS name FROM series"
    copied = columns.replace('"camera"', "name")
    order = "ORDER BY utc, name, one.rowid"
    run(f"INSERT INTO readings ({columns}) SELECT {copied} FROM one, ({names}) {order}")
    run("UPDATE progress SET rolled_rowid = (SELECT max(rowid) FROM readings)")


def month(bench: Bench) -> Iterator[Figure]:
    path = bench.scratch / "cameras.sqlite"
    a_day = write_month(path)
    a_year = 365 * a_day["rolled_up"] + Retention.keep_days * a_day["readings"]
    yield Figure("A camera's day of single readings", a_day["readings"] / 1e6, "MB")
    yield Figure("A camera's day, rolled up", a_day["rolled_up"] / 1e6, "MB")
    yield Figure("A camera's first year", a_year / 1e9, "GB", at_most=1)
    yield from timings(path, bench.scratch)


def timings(path: Path, scratch: Path) -> Iterator[Figure]:
    with closing(sqlite3.connect(path)) as database:
        (end,) = database.execute("SELECT utc FROM readings ORDER BY rowid DESC").fetchone()
    cameras = write_json(scratch / "cameras.json", {"cameras": []})
    with serving("--cameras", cameras, "--history", path) as server:
        process, address = psutil.Process(server.pid), f"{server.url}/v1/cameras/{CAMERAS[3]}"
        for span_s in SPANS_S:
            started, used = time.perf_counter(), sum(process.cpu_times()[:2])
            query = {"last_s": span_s, "until": end}
            httpx.get(f"{address}/series", params=query, trust_env=False).raise_for_status()
            name = f"All of a camera's charts of {span_s / 3600:.3g} h"
            yield Figure(name, time.perf_counter() - started, "s", at_most=1)
            yield Figure(f"{name}, CPU time", sum(process.cpu_times()[:2]) - used, "s")
    used = psutil.Process().cpu_times().children_user
    run = timed("report", path, "--out", scratch / "report.html")
    yield Figure("The report on all eight", run.seconds, "s", at_most=10)
    yield Figure("The report, CPU time", psutil.Process().cpu_times().children_user - used, "s")
    yield Figure("The report's size", (scratch / "report.html").stat().st_size / 1e6, "MB")


if __name__ == "__main__":
    main(__doc__, [month])
