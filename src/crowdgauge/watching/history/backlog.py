"""What waits in memory to be written to the history."""

import sqlite3
import threading
from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from crowdgauge.watching.history.crowd_map import CrowdMap
from crowdgauge.watching.history.readings import Reading, ReadingMaker, time_of
from crowdgauge.watching.history.schema import STORED_READING, insert
from crowdgauge.watching.history.setups import SETUPS, Setup
from crowdgauge.watching.history.times import QUARTER, floor, text_of
from crowdgauge.watching.observation import Observation

_MOST_WAITING_READINGS = 200_000


@dataclass
class _Run:
    """Of one camera."""

    readings_of: ReadingMaker
    setup: Setup | None = None
    crowd: CrowdMap = field(default_factory=CrowdMap)
    crowd_since: int = 0


class Backlog:
    """Any threads may add to it, and one at a time may write it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._runs: dict[str, _Run] = {}
        self._readings: deque[Reading] = deque(maxlen=_MOST_WAITING_READINGS)
        self._rows: dict[tuple[str, Hashable], Sequence[object]] = {}
        self._changed_maps: dict[tuple[str, int], CrowdMap] = {}
        self._taken: list[Reading] = []

    def add(self, seen: Observation) -> None:
        at = time_of(seen.row)
        utc, camera, row = text_of(at), seen.source, seen.row
        with self._lock:
            run = self._runs.setdefault(camera, _Run(ReadingMaker(camera)))
            self._readings.extend(run.readings_of(row, utc, seen.allowance_s))
            if (setup := (run.setup or Setup()).after(seen)) is not run.setup:
                run.setup = setup
                self._rows["setups", (camera, at)] = utc, camera, SETUPS.dump_json(setup).decode()
            if seen.survey and seen.status == "ok":
                if floor(at, QUARTER) != floor(run.crowd_since, QUARTER) or not run.crowd.readings:
                    run.crowd, run.crowd_since = CrowdMap(), at
                run.crowd.add(seen.survey.estimate)
                self._changed_maps[camera, run.crowd_since] = run.crowd

    def put(self, table: str, key: Hashable, row: Sequence[object]) -> None:
        """In place of any row that waits under the same key."""
        with self._lock:
            self._rows[table, key] = row

    def write(self, database: sqlite3.Connection, with_maps: bool) -> None:
        """If that fails, all of it goes on waiting."""
        with self._lock:
            if with_maps:
                for key, crowd in self._changed_maps.items():
                    self._rows["crowd_maps", key] = *key, crowd.readings, crowd.pack()
                self._changed_maps.clear()
            rows = dict(self._rows)
        with database:
            for (table, _), row in rows.items():
                places = ", ".join("?" * len(row))
                database.execute(f"INSERT OR REPLACE INTO {table} VALUES ({places})", row)
        with self._lock:
            self._rows = {key: row for key, row in self._rows.items() if rows.get(key) is not row}
        for _ in range(2):  # what failed before, and what has come since
            if not self._taken:
                self._taken = [self._readings.popleft() for _ in range(len(self._readings))]
            with database:
                insert(database, "readings", STORED_READING, self._taken)
            self._taken = []
