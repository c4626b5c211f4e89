"""Opening what a report is made of: a history file, or a watch's folder. Neither is changed."""

import json
import logging
import re
import sqlite3
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path

import av

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.reporting.overlay import jpeg
from crowdgauge.reporting.rows import Row
from crowdgauge.watching.history.archive import Archive
from crowdgauge.watching.history.context import Context, read_context
from crowdgauge.watching.history.crowd_map import CrowdMap
from crowdgauge.watching.history.findings import Subject
from crowdgauge.watching.history.readings import time_of
from crowdgauge.watching.history.rollup import roll_up
from crowdgauge.watching.history.schema import is_current, migrate
from crowdgauge.watching.history.scratch import Scratch
from crowdgauge.watching.history.setups import Setup
from crowdgauge.watching.history.times import Clock, ms_of

_ROWS_NAME = re.compile(r"rows(-\d+)?\.jsonl")
_FAULTY_ROW = (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError)

_log = logging.getLogger(__name__)


def open_subjects(path: Path, clock: Clock, stack: ExitStack) -> list[Subject]:
    """Each over all of its time. They can be read until `stack` is closed."""
    if path.is_dir():
        logs = [one for one in path.iterdir() if _ROWS_NAME.fullmatch(one.name)]
        if not logs:
            raise CrowdgaugeError(
                f"{path}: holds no rows.jsonl. Give a watch's --out folder, or a history file."
            )
        return _of_records(sorted(logs, key=lambda log: (len(log.name), log)), clock, stack)
    if not path.exists():
        raise CrowdgaugeError(f"{path}: no such file or folder")
    if path.suffix.lower() == ".jsonl":
        return _of_records([path], clock, stack)
    try:
        archive = Archive(_up_to_date(stack.enter_context(closing(_read_only(path))), stack))
        periods = filter(None, map(archive.extent, archive.cameras()))
        return [Subject(period.camera, archive, period, clock) for period in periods]
    except sqlite3.Error as error:
        raise CrowdgaugeError(f"{path}: not a history that can be read ({error})") from None


def _read_only(path: Path) -> sqlite3.Connection:
    address = path.resolve().as_uri()
    database = sqlite3.connect(f"{address}?mode=ro", uri=True)
    try:
        database.execute("SELECT 1 FROM sqlite_master")
    except sqlite3.Error:
        database.close()
        if Path(f"{path}-wal").exists():
            raise
        # On a read-only disk, SQLite cannot make the files that it shares with a writer.
        return sqlite3.connect(f"{address}?immutable=1", uri=True)
    return database


def _up_to_date(database: sqlite3.Connection, stack: ExitStack) -> sqlite3.Connection:
    """An earlier release may still be using its file, so a temporary copy is migrated."""
    if is_current(database):
        database.execute("BEGIN")
        return database
    _log.info("An earlier release wrote this history. Summing it up may take some minutes.")
    copy = stack.enter_context(closing(sqlite3.connect("")))
    database.backup(copy)
    migrate(copy)
    while roll_up(copy):
        copy.commit()
    return copy


@dataclass
class _Record:
    source: str
    has_clock: bool
    scratch: Scratch = field(default_factory=Scratch)
    crowd: CrowdMap = field(default_factory=CrowdMap)
    videos: "list[tuple[Path, array[int], array[float]]]" = field(default_factory=list)
    """Each with its rows' times: by the clock, and in the video."""

    def goes_on_with(self, row: Row) -> bool:
        """A camera's watch that was started again is the same record."""
        is_same = (self.source, self.has_clock) == (row["source"], "utc" in row)
        return is_same and self.has_clock and time_of(row) > self.scratch.last


def _of_records(logs: list[Path], clock: Clock, stack: ExitStack) -> list[Subject]:
    records: list[_Record] = []
    for log in logs:
        _read_log(log, records, stack)
    subjects = []
    for index, record in enumerate(records):
        earlier = sum(other.source == record.source for other in records[:index])
        title = f"{record.source} ({earlier + 1})" if earlier else record.source
        own_clock, still_at = replace(clock, is_known=record.has_clock), partial(_still, record)
        subjects.append(Subject(title, *record.scratch.finish(), own_clock, still_at, record.crowd))
    return subjects


def _read_log(log: Path, records: list[_Record], stack: ExitStack) -> None:
    record, model = None, None
    times, video_times = array("q"), array("d")
    for number, line in _whole_lines(log):
        try:
            row = json.loads(line)
            if record is None:
                at = time_of(row)
                record = next((one for one in records if one.goes_on_with(row)), None)
                if record is None:
                    records.append(record := _Record(str(row["source"]), "utc" in row))
                    stack.callback(record.scratch.close)
                record.scratch.start_run()
            record.scratch.add(row)
            times.append(time_of(row))
            video_times.append(row["time_s"])
            model = row.get("model", model)
        except _FAULTY_ROW:
            raise CrowdgaugeError(f"{log}, line {number}: not a row of a watch") from None
    if record:
        number_mark = log.stem.removeprefix("rows")
        record.videos.append((log.with_name(f"annotated{number_mark}.mp4"), times, video_times))
        context = read_context(log.with_name(f"context{number_mark}.json"))
        context = context or Context(Setup(model))
        record.scratch.describe(at, context.setup)
        record.crowd.join(context.crowd)


def _whole_lines(log: Path) -> Iterator[tuple[int, bytes]]:
    """A power cut, or a watch that is still running, can leave half a line at the end."""
    with log.open("rb") as file:
        for number, line in enumerate(file, start=1):
            if line.strip() and line.endswith(b"\n"):
                yield number, line


def _still(record: _Record, moment: datetime) -> bytes | None:
    at = ms_of(moment)
    for path, times, video_times in record.videos:
        index = bisect_left(times, at)
        if index == len(times) or times[index] != at:
            continue
        with suppress(av.FFmpegError, OSError, IndexError), av.open(f"file:{path}") as video:
            video.seek(int(video_times[index] * av.time_base))
            for frame in video.decode(video.streams.video[0]):
                if (frame.time or 0) >= video_times[index] - 0.001:
                    return jpeg(frame.to_image(), 80)
    return None
