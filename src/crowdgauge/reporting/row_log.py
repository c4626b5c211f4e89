"""A result log: one JSON row a line, each written whole, and found again after an interruption."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.files import append_whole
from crowdgauge.reporting.rows import Row

LOG_NAME = "rows.jsonl"
_ROW_START = b'{"source": '


class RowLog:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path = path
        self._file = path.open("a+b")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def earlier_rows(self) -> Iterator[tuple[int, Row]]:
        """Each row with its place for `read`. A last line cut short by a crash is removed."""
        place = self._file.seek(0)
        for number, line in enumerate(self._file, start=1):
            if not line.endswith(b"\n") and _ROW_START.startswith(line[: len(_ROW_START)]):
                self._file.truncate(place)
                return
            try:
                row = json.loads(line)
                row["source"]
            except (ValueError, KeyError, TypeError, RecursionError):
                raise CrowdgaugeError(f"{self._path}, line {number}: not a result row") from None
            yield place, row
            place += len(line)

    def read(self, place: int) -> Row:
        self._file.seek(place, os.SEEK_SET)
        return dict(json.loads(self._file.readline()))

    def append(self, row: Row) -> None:
        try:
            append_whole(self._file.fileno(), json.dumps(row).encode() + b"\n")
        except OSError as error:
            raise CrowdgaugeError(f"{self._path}: {error.strerror}") from None
