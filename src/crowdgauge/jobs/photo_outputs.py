"""What a batch of photos leaves on disk, and what a later run can take from it."""

import hashlib
import json
import os
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.files import unused_path, write_atomically
from crowdgauge.jobs.photo_task import ENDINGS, Counted
from crowdgauge.reporting.row_log import LOG_NAME, RowLog
from crowdgauge.reporting.rows import Row

_DECIDING_KEYS = ("row_version", "version", "settings", "photo_sha256", "model_sha256")
_LONGEST_STEM_BYTES = 200


class PhotoOutputs(ExitStack):
    def __init__(self, out_dir: Path | None, log: Path | None, to_label: Sequence[str]) -> None:
        super().__init__()
        self._out_dir = None if out_dir is None else Path(out_dir)
        log = log or (self._out_dir and self._out_dir / LOG_NAME)
        self._log = self.enter_context(RowLog(Path(log))) if log else None
        rows = self._log.earlier_rows() if self._log else ()
        self._places = {_key(row["source"], row): place for place, row in rows if "count" in row}
        self._stems_taken: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._add_labels = None
        if self._out_dir and to_label:
            from crowdgauge.datasets.writers import label_writer

            table, xml = (unused_path(self._out_dir, "points", end) for end in (".csv", ".xml"))
            folders = {Path(os.path.abspath(source)).parent for source in to_label}
            # On Windows, photos on several drives have no folder in common.
            drives = {folder.drive for folder in folders}
            root = Path(os.path.commonpath(list(folders))) if len(drives) == 1 else self._out_dir
            self._add_labels = self.enter_context(label_writer(table, xml, root))

    def earlier_row(self, source: str, provenance: Callable[[], Row]) -> Row | None:
        """The logged row for this same photo, model and settings, if its files are still there."""
        place = self._places.get(_key(source, provenance())) if self._places else None
        if place is None or self._log is None:
            return None
        with self._lock:
            row = self._log.read(place)
        if self._out_dir is None:
            return row
        files = row.get("files")
        return row if files and all((self._out_dir / name).is_file() for name in files) else None

    def store_when_done(self, counting: Future[Counted], source: str) -> Future[Counted]:
        """Store a result the moment it exists, so that an interruption loses no finished work."""
        if self._log is None:
            return counting
        # Named now, in input order, so that names do not depend on which photo finishes first.
        stem = self._reserve_stem(source)
        stored: Future[Counted] = Future()

        def store(done: Future[Counted]) -> None:
            is_awaited = stored.set_running_or_notify_cancel()
            try:
                counted = self._store(done.result(), stem)
            except BaseException as error:
                if is_awaited:
                    stored.set_exception(error)
            else:
                if is_awaited:
                    stored.set_result(counted)

        counting.add_done_callback(store)
        stored.add_done_callback(lambda _: counting.cancel())
        return stored

    def add_labels(self, row: Row) -> None:
        if self._add_labels and "points" in row:
            self._add_labels(Path(row["source"]), (row["width"], row["height"]), row["points"])

    def _reserve_stem(self, source: str) -> str:
        if self._out_dir is None:
            return ""
        stem = base = short_stem(source)
        # Case is folded because many disks do.
        while self._stems_taken[stem.casefold()] or any(
            os.path.lexists(self._out_dir / f"{stem}{ending}") for ending in ENDINGS
        ):
            self._stems_taken[base.casefold()] = max(1, self._stems_taken[base.casefold()]) + 1
            stem = f"{base}-{self._stems_taken[base.casefold()]}"
        self._stems_taken[stem.casefold()] = 1
        return stem

    def _store(self, counted: Counted, stem: str) -> Counted:
        assert self._log is not None
        row = counted.row
        if self._out_dir and counted.files:
            row = row | {"files": [stem + ending for ending in counted.files]}
            for name, content in zip(row["files"], counted.files.values(), strict=True):
                try:
                    write_atomically(self._out_dir / name, content)
                except OSError as error:
                    raise CrowdgaugeError(f"{self._out_dir / name}: {error.strerror}") from None
        if "count" in row:
            with self._lock:
                self._log.append(row)
        return Counted(row)


def short_stem(source: str) -> str:
    """Leaves room for an ending within a disk's limit on names."""
    return Path(source).stem.encode(errors="replace")[:_LONGEST_STEM_BYTES].decode(errors="ignore")


def _key(source: str, row: Row) -> bytes:
    text = json.dumps([source, *map(row.get, _DECIDING_KEYS)], sort_keys=True)
    return hashlib.sha256(text.encode()).digest()[:16]
