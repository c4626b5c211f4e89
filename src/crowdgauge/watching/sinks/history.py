"""Every camera's readings and alerts, in one SQLite file that no camera ever waits for."""

import json
import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.reporting.rows import Row
from crowdgauge.watching.history.archive import Archive
from crowdgauge.watching.history.backlog import Backlog
from crowdgauge.watching.history.episodes import Acknowledgement, standing
from crowdgauge.watching.history.records import records, store_alert
from crowdgauge.watching.history.rollup import Retention, roll_up, thin
from crowdgauge.watching.history.schema import Table, migrate
from crowdgauge.watching.history.times import ms_of
from crowdgauge.watching.observation import Alert, Observation, utc_text
from crowdgauge.watching.sinks.courier import DeliveryError
from crowdgauge.watching.sinks.messages import Message

__all__ = ["History", "HistoryError", "Retention"]

_LOCK_PATIENCE_S = 0.2
_RETRY_S = 1.0
_TIDY_EVERY_S = 20.0
_PASSING_FAULTS = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)

_log = logging.getLogger(__name__)


class HistoryError(CrowdgaugeError):
    """The history cannot be read just now."""


class History:
    """A sink for readings. Alerts reach it through the outbox, so that none is lost."""

    name, address, takes_statuses = "history", "", False

    def __init__(self, path: Path, retention: Retention | None = None) -> None:
        self.path, self._retention = path, retention or Retention()
        self.fault: str | None = None
        self._writer: sqlite3.Connection | None = None
        self._writing = threading.Lock()
        self._backlog = Backlog()
        self._notes: dict[str, str] = {}
        self._has_work, self._closed = threading.Event(), threading.Event()
        try:
            self._open()
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _PASSING_FAULTS:
                raise CrowdgaugeError(f"{path}: {error}") from None
            self._note_fault(error)
        self._thread = threading.Thread(target=self._keep_writing, name="history", daemon=True)
        self._thread.start()

    def add(self, observation: Observation) -> None:
        self._backlog.add(observation)
        self._has_work.set()

    def deliver(self, message: Message) -> None:
        assert message.alert is not None
        try:
            with self._writing, self._open() as writer:
                store_alert(writer, message.utc, message.source, message.alert.row)
        except sqlite3.Error as error:
            raise DeliveryError(str(error)) from None

    def acknowledge(
        self, camera: str, zone: str | None, level: str, measure: str | None = None
    ) -> Acknowledgement:
        """For a fault of the camera, `zone` is None and `level` is its status."""
        given = Acknowledgement(utc_text(datetime.now(UTC)), camera, zone, level, measure)
        self._backlog.put("acknowledgements", given, astuple(given))
        self._has_work.set()
        return given

    def remember(self, key: str, value: object) -> None:
        """Keeps a little JSON for the next run."""
        self._notes[key] = json.dumps(value)
        self._backlog.put("notes", key, (key, self._notes[key]))
        self._has_work.set()

    def recall(self, key: str) -> Any:
        """None if nothing was remembered, or if it cannot be read."""
        if key in self._notes:
            return json.loads(self._notes[key])
        with suppress(HistoryError), self._reader() as reader:
            for (body,) in reader.execute("SELECT body FROM notes WHERE key = ?", (key,)):
                return json.loads(body)
        return None

    def read(
        self,
        table: Table,
        camera: str,
        since: str,
        until: str,
        zone: str | None = None,
        newest: int | None = None,
    ) -> Iterator[Row]:
        """Oldest first; with `newest`, only that many of the latest. Zone "" is the whole view."""
        with self.archive() as archive:
            yield from records(archive, table, camera, since, until, zone, newest)

    def standing_alerts(self, camera: str) -> list[Alert]:
        with suppress(HistoryError), self._reader() as reader:
            return [alert for _, alert in standing(reader, camera)]
        return []

    @contextmanager
    def archive(self) -> Iterator[Archive]:
        """The file as it is now, whatever is written meanwhile."""
        with self._reader() as reader:
            reader.execute("BEGIN")
            yield Archive(reader)

    def close(self) -> None:
        self._closed.set()
        self._has_work.set()
        self._thread.join()
        with self._writing:
            if self._writer:
                self._writer.close()

    @contextmanager
    def _reader(self) -> Iterator[sqlite3.Connection]:
        try:
            # Its own connection, so that a long download never holds up the writer.
            with closing(self._connect()) as reader:
                yield reader
        except sqlite3.Error as error:
            raise HistoryError(f"the history cannot be read: {error}") from None

    def _keep_writing(self) -> None:
        tidy_at_s, is_last = 0.0, False
        while not is_last:
            if self.fault:
                self._closed.wait(_RETRY_S)
            else:
                self._has_work.wait(max(0.0, tidy_at_s - time.monotonic()))
            self._has_work.clear()
            is_last = self._closed.is_set()
            is_due = is_last or time.monotonic() >= tidy_at_s
            try:
                with self._writing:
                    self._backlog.write(self._open(), with_maps=is_due)
                if is_due:
                    tidy_at_s = self._tidy()
                self._note_fault(None)
            except Exception as error:  # whatever an old row holds, new ones must be stored
                self._note_fault(error)

    def _tidy(self) -> float:
        """Returns when to do so next. A long backlog takes at most a third of one core."""
        started_s, now_ms = time.monotonic(), ms_of(datetime.now(UTC))
        with self._writing, self._open() as writer:
            has_more = roll_up(writer) or thin(writer, self._retention, now_ms)
        now_s = time.monotonic()
        return now_s + (2 * (now_s - started_s) if has_more else _TIDY_EVERY_S)

    def _note_fault(self, error: Exception | None) -> None:
        if error and not self.fault:
            _log.warning("%s: history is not being kept: %s", self.path, error)
        elif self.fault and not error:
            _log.info("%s: history is being kept again", self.path)
        self.fault = str(error) if error else None

    def _open(self) -> sqlite3.Connection:
        if self._writer is None:
            writer = self._connect()
            try:
                migrate(writer)
                writer.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            except sqlite3.Error:
                writer.close()
                raise
            self._writer = writer
        return self._writer

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path, _LOCK_PATIENCE_S, check_same_thread=False)
