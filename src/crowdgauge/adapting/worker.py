"""The process that fine-tunes: `python -m crowdgauge.adapting.worker RUN_FOLDER`.

It reports its progress on stdout, a JSON object a line, and ends when nobody reads that any more.
"""

import json
import os
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from crowdgauge.errors import CrowdgaugeError, PhotoError

_NICENESS = 19
_REPORT_EVERY_S = 0.5
_STEPS_TO_JUDGE_PACE = 5


class _Reporter:
    def __init__(self) -> None:
        self._pipe = os.dup(1)
        os.dup2(2, 1)  # libraries print too
        self._first: tuple[float, int] | None = None
        self.progress: dict[str, object] = {"stage": "starting"}
        threading.Thread(target=self._keep_reporting, daemon=True).start()

    def note_step(self, step: int, steps: int) -> None:
        started_s, first_step = self._first = self._first or (time.monotonic(), step)
        seconds_left = None
        if (timed := step - first_step) >= _STEPS_TO_JUDGE_PACE:
            seconds_left = round((time.monotonic() - started_s) / timed * (steps - step))
        learning = {"stage": "learning", "step": step, "seconds_left": seconds_left}
        self.progress = dict(learning if step < steps else {"stage": "testing"})

    def _keep_reporting(self) -> None:
        with suppress(OSError):
            while True:
                os.write(self._pipe, json.dumps(self.progress).encode() + b"\n")
                time.sleep(_REPORT_EVERY_S)
        os._exit(1)


def _give_way() -> None:
    """Watching comes first, for the processor and for memory."""
    if sys.platform != "win32":
        os.nice(int(os.environ.get("CROWDGAUGE_FINE_TUNE_NICENESS", _NICENESS)))
    with suppress(OSError):  # only Linux has it
        Path("/proc/self/oom_score_adj").write_text("1000")
    from crowdgauge.counting.runtime import core_count

    # Training's threads wait for each other, so one that shared a core would hold up the rest.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, core_count() - 1)))


def _fine_tune(folder: Path, reporter: _Reporter) -> None:
    from crowdgauge.adapting.records import RunRecord, RunResult, read_record, write_record
    from crowdgauge.adapting.runs import LABELS_NAME, RECORD_NAME, RESULT_NAME
    from crowdgauge.datasets.recognise import read_dataset
    from crowdgauge.evaluation.comparison import summarise_against
    from crowdgauge.evaluation.metrics import PhotoScore
    from crowdgauge.evaluation.scoring import score_samples
    from crowdgauge.scene.scene import Scene
    from crowdgauge.training.checkpoint import CHECKPOINT_NAME
    from crowdgauge.training.run import TrainOptions, train

    record = read_record(RunRecord, folder / RECORD_NAME)
    labels = read_dataset(folder / LABELS_NAME)
    scene = Scene(record.scene) if record.scene else None

    def scores_of(model: str | Path) -> list[PhotoScore]:
        scores = []
        for result in score_samples(model, labels.split("test"), scene=scene):
            if isinstance(result, PhotoError):
                raise result
            scores.append(result)
        return scores

    before = scores_of(record.compared_with)
    # The held-out frames are the test split, so nothing is fitted to them and they flatter nothing.
    options = TrainOptions(
        start_from=record.start_from,
        steps=record.steps,
        hold_out=False,
        must_improve=False,
    )
    train([labels.path], folder, options, lambda now: reporter.note_step(now.step, record.steps))
    old, new = summarise_against(before), summarise_against(scores_of(folder), before)
    most_people = max(len(sample.points_xy) for sample in labels.samples)
    result = RunResult(
        before=old, after=new, is_improved=new["mae"] < old["mae"], most_people=most_people
    )
    write_record(folder / RESULT_NAME, result)
    (folder / CHECKPOINT_NAME).unlink()
    shutil.rmtree(folder / "tensorboard", ignore_errors=True)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the service, which then stops this
    _give_way()
    try:
        _fine_tune(Path(sys.argv[1]), _Reporter())
    except CrowdgaugeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
