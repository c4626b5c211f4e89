"""A history in a temporary file, so that a watch's rows are charted as a service's are."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.reporting.rows import Row
from crowdgauge.watching.history.archive import Archive, Period
from crowdgauge.watching.history.readings import Reading, ReadingMaker, time_of
from crowdgauge.watching.history.records import store_alert
from crowdgauge.watching.history.rollup import BATCH, Retention, roll_up, thin
from crowdgauge.watching.history.schema import STORED_READING, insert, migrate
from crowdgauge.watching.history.setups import SETUPS, Setup
from crowdgauge.watching.history.times import SECOND, text_of

_CAMERA = "record"


class Scratch:
    """For one source, whose rows come in order. The file goes when it is closed."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        migrate(self._database)
        self._waiting: list[Reading] = []
        self.first: int | None = None
        self.last, self._last_step = 0, SECOND
        self.start_run()

    def start_run(self) -> None:
        self._readings_of, self._is_run_new = ReadingMaker(_CAMERA), True

    def add(self, row: Row) -> None:
        at = time_of(row)
        if self.first is None:
            self.first = at
        if not self._is_run_new and at > self.last:
            self._last_step = at - self.last
        self.first, self.last, self._is_run_new = min(self.first, at), max(self.last, at), False
        utc = text_of(at)
        self._waiting += self._readings_of(row, utc)
        if row["alerts"] or len(self._waiting) >= BATCH:
            with self._writing() as database:
                for alert in row["alerts"]:
                    store_alert(database, utc, _CAMERA, alert)
                if len(self._waiting) >= BATCH:
                    self._flush()

    def describe(self, since: int, setup: Setup) -> None:
        with self._writing() as database:
            body = SETUPS.dump_json(setup).decode()
            database.execute("INSERT INTO setups VALUES (?, ?, ?)", (text_of(since), _CAMERA, body))

    def forget_details(self) -> None:
        """Of all but the latest day, only minutes stay."""
        with self._writing() as database:
            thin(database, Retention(keep_days=1), self.last)

    def finish(self) -> tuple[Archive, Period]:
        """The last row stands for one more step."""
        with self._writing():
            self._flush()
        period = Period(_CAMERA, self.first or 0, self.last + self._last_step)
        return Archive(self._database), period

    def close(self) -> None:
        self._database.close()

    def _flush(self) -> None:
        insert(self._database, "readings", STORED_READING, self._waiting)
        while roll_up(self._database):
            pass
        self._waiting.clear()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._database:
                yield self._database
        except sqlite3.OperationalError as error:
            raise CrowdgaugeError(f"a temporary file cannot be written: {error}") from None
