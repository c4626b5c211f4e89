"""One camera's fine-tunes, each in a folder of its own."""

import math
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from crowdgauge.adapting.records import (
    AdaptingError,
    NotStoredError,
    RunRecord,
    RunResult,
    disk_errors,
    new_id,
    read_records,
    write_record,
)
from crowdgauge.counting.model_file import MODEL_NAME
from crowdgauge.files import write_atomically

RECORD_NAME, RESULT_NAME, LABELS_NAME = "run.json", "result.json", "labels.csv"
FAILURE_NAME, LOG_NAME = "failure.txt", "log.txt"
FEWEST_CHECKED = 16
_HELD_OUT_SHARE = 0.25


@dataclass(frozen=True)
class Run:
    folder: Path
    record: RunRecord

    @property
    def model(self) -> Path:
        return self.folder / MODEL_NAME

    @property
    def result(self) -> RunResult | None:
        return next((r for _, r in read_records(RunResult, self.folder.glob(RESULT_NAME))), None)

    @property
    def failure(self) -> str | None:
        try:
            return (self.folder / FAILURE_NAME).read_text("utf-8", "replace")
        except OSError:
            return None


class Runs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        stored = read_records(RunRecord, folder.glob(f"*/{RECORD_NAME}"))
        runs = (Run(path.parent, record) for path, record in stored)
        self.by_id = {int(run.folder.name): run for run in runs if run.folder.name.isdecimal()}
        """Replaced at each change, so that any thread may go through it."""

    def get(self, run_id: int) -> Run:
        if run := self.by_id.get(run_id):
            return run
        raise NotStoredError("that fine-tune is not stored; it may have been deleted")

    def add(self, record: RunRecord, labels_csv: str) -> Run:
        """The run gets its own copy of the labels, so that checking can go on meanwhile."""
        run_id = new_id(self.by_id)
        run = Run(self._folder / str(run_id), record)
        with disk_errors(run.folder):
            write_atomically(run.folder / LABELS_NAME, labels_csv)
        write_record(run.folder / RECORD_NAME, record)
        self.by_id = self.by_id | {run_id: run}
        return run

    def delete(self, run_id: int) -> None:
        with disk_errors(folder := self.get(run_id).folder):
            shutil.rmtree(folder)
        self.by_id = {key: run for key, run in self.by_id.items() if key != run_id}


def divide(checked: Sequence[int], learnt_earlier: Collection[int]) -> tuple[list[int], list[int]]:
    """Frames to learn, and the latest quarter to hold out, which neither model may have learnt."""
    if len(checked) < FEWEST_CHECKED:
        raise AdaptingError(
            f"Fine-tuning needs {FEWEST_CHECKED} checked frames, and there are {len(checked)}."
        )
    unseen = [frame for frame in checked if frame not in learnt_earlier]
    held_out = unseen[-math.ceil(_HELD_OUT_SHARE * len(checked)) :]
    if (short := math.ceil(_HELD_OUT_SHARE * FEWEST_CHECKED) - len(held_out)) > 0:
        raise AdaptingError(
            f"The model in force has learnt too many of these frames to be tested on them. "
            f"Take and check {short} more."
        )
    return [frame for frame in checked if frame not in held_out], held_out
