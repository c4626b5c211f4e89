"""The history file's tables, and the numbered steps that bring an older file up to them."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from crowdgauge.scene.measures import DERIVED, LINE_MEASURES

Table: TypeAlias = Literal["readings", "alerts"]
Kind: TypeAlias = Literal["view", "zone", "line"]

_FIRST_FIGURES = ("count", "low", "high", "per_m2", "peak_per_m2", "over")
FIGURES = tuple(dict.fromkeys((*_FIRST_FIGURES, *(measure.key for measure in DERIVED))))
CROSSINGS = {"in_per_min": "went_in", "out_per_min": "went_out"}
"""For each rate, the column of those who crossed since the reading before."""
LINE_FIGURES = (*LINE_MEASURES, *CROSSINGS.values())
ALERT_FIELDS = (
    *("event", "zone", "level", "measure", "value", "threshold"),
    *("reason", "cause", "seconds_to_limit"),
)
# As they are served. Programs may read them by position, so new ones go last.
COLUMNS: dict[Table, tuple[str, ...]] = {
    "readings": ("utc", "camera", "status", "zone", *FIGURES),
    "alerts": ("utc", "camera", *ALERT_FIELDS),
}
STORED_READING = (*COLUMNS["readings"], "line", "lasts_s", *LINE_FIGURES)
AT_MS = "CAST(round((julianday(utc) - 2440587.5) * 86400000) AS INTEGER)"

_SUMMARY = """(series INTEGER, at_ms INTEGER, readings INTEGER, total INTEGER, least INTEGER,
    peak INTEGER, low INTEGER, high INTEGER, PRIMARY KEY (series, at_ms)) WITHOUT ROWID"""
# A file's `user_version` is how many of these it has had. A released step is never changed.
_MIGRATIONS = (
    """
    CREATE TABLE readings (utc TEXT, camera TEXT, status TEXT, zone TEXT, count REAL, low REAL,
        high REAL, per_m2 REAL, peak_per_m2 REAL, "over" TEXT);
    CREATE TABLE alerts (utc TEXT, camera TEXT, event TEXT, zone TEXT, level TEXT, measure TEXT,
        value REAL, threshold REAL);
    CREATE INDEX readings_by_time ON readings (camera, utc);
    CREATE INDEX alerts_by_time ON alerts (camera, utc);
    """,
    # It touches no stored row, so it takes no time. `rollup.py` then sums them up, bit by bit.
    # Thinning starts an hour past the last row, as cameras' rows are not quite in order.
    f"""
    ALTER TABLE readings ADD COLUMN line TEXT;
    ALTER TABLE readings ADD COLUMN lasts_s REAL;
    ALTER TABLE alerts ADD COLUMN reason TEXT;
    ALTER TABLE alerts ADD COLUMN cause TEXT;
    ALTER TABLE alerts ADD COLUMN seconds_to_limit REAL;
    CREATE TABLE series (id INTEGER PRIMARY KEY, camera TEXT, kind TEXT, name TEXT, figure TEXT,
        UNIQUE (camera, kind, name, figure));
    CREATE TABLE minutes {_SUMMARY};
    CREATE TABLE quarters {_SUMMARY};
    CREATE TABLE spells (series INTEGER, since_ms INTEGER, until_ms INTEGER, cause TEXT,
        PRIMARY KEY (series, since_ms)) WITHOUT ROWID;
    CREATE TABLE setups (utc TEXT, camera TEXT, body TEXT);
    CREATE INDEX setups_by_time ON setups (camera, utc);
    CREATE TABLE crowd_maps (camera TEXT, since_ms INTEGER, readings INTEGER, body BLOB,
        PRIMARY KEY (camera, since_ms));
    CREATE TABLE acknowledgements (utc TEXT, camera TEXT, zone TEXT, level TEXT, measure TEXT);
    CREATE INDEX acknowledgements_by_time ON acknowledgements (camera, utc);
    CREATE TABLE notes (key TEXT PRIMARY KEY, body TEXT);
    CREATE TABLE progress (rolled_rowid INTEGER, kept_rowid INTEGER, thinned_since_ms INTEGER,
        thinned_until_ms INTEGER);
    INSERT INTO progress SELECT 0, ifnull(max(rowid), 0), 0, 0 FROM readings;
    UPDATE progress SET thinned_since_ms = ifnull((SELECT
        (CAST(strftime('%s', utc) AS INTEGER) / 60 + 60) * 60000
        FROM readings WHERE rowid = kept_rowid), 0);
    """,
)


class Place(NamedTuple):
    kind: Kind
    name: str = ""


VIEW = Place("view")


class Progress(NamedTuple):
    rolled_rowid: int
    """Readings up to this one are in `minutes`, `quarters` and `spells`."""
    kept_rowid: int
    """Those up to this one were stored by a release that never deleted any."""
    thinned_since_ms: int
    thinned_until_ms: int
    """Between these two, only minutes are left."""


def progress_of(database: sqlite3.Connection) -> Progress:
    return Progress(*database.execute("SELECT * FROM progress").fetchone())


def quoted(columns: Iterable[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


def insert(
    database: sqlite3.Connection,
    table: str,
    columns: Sequence[str],
    records: Iterable[Sequence[object]],
) -> None:
    places = ", ".join("?" * len(columns))
    database.executemany(
        f"INSERT OR REPLACE INTO {table} ({quoted(columns)}) VALUES ({places})", records
    )


def series_id(database: sqlite3.Connection, camera: str, place: Place, figure: str) -> int:
    """It is added if it is new. A place's spells are under the figure ""."""
    key = camera, *place, figure
    query = "SELECT id FROM series WHERE (camera, kind, name, figure) = (?, ?, ?, ?)"
    if found := database.execute(query, key).fetchone():
        return int(found[0])
    return database.execute("INSERT INTO series VALUES (NULL, ?, ?, ?, ?)", key).lastrowid or 0


def is_current(database: sqlite3.Connection) -> bool:
    return _version(database) == len(_MIGRATIONS) and not _missing_columns(database)


def migrate(database: sqlite3.Connection) -> None:
    version = _version(database)
    for number, step in enumerate(_MIGRATIONS[version:], start=version + 1):
        database.executescript(f"BEGIN; {step} PRAGMA user_version = {number}; COMMIT;")
    for column in _missing_columns(database):
        database.execute(f'ALTER TABLE readings ADD COLUMN "{column}" REAL')


def _version(database: sqlite3.Connection) -> int:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    names = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    is_ours = 0 < version <= len(_MIGRATIONS) and {"readings", "alerts"} <= names
    if (version or names) and not is_ours:
        raise sqlite3.DatabaseError("another program's database, or a newer release's")
    return int(version)


def _missing_columns(database: sqlite3.Connection) -> list[str]:
    present = {name for _, name, *_ in database.execute("PRAGMA table_info(readings)")}
    return [column for column in STORED_READING if column not in present]
