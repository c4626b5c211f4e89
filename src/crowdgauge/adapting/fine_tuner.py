"""Running one fine-tune at a time in a process of its own, so that watching never waits for it."""

import json
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from crowdgauge.adapting.extra import can_train
from crowdgauge.adapting.records import AdaptingError, disk_errors
from crowdgauge.adapting.runs import FAILURE_NAME, LOG_NAME, Run
from crowdgauge.files import write_atomically

# -P keeps files in the working folder from being imported in place of a library.
_COMMAND = sys.executable, "-P", "-m", "crowdgauge.adapting.worker"
_IDLE_ON_WINDOWS = getattr(subprocess, "IDLE_PRIORITY_CLASS", 0)


class _Job:
    def __init__(self, run: Run) -> None:
        self.run, self._is_stopped = run, False
        self.progress: dict[str, Any] = {"stage": "starting"}
        with disk_errors(run.folder), (run.folder / LOG_NAME).open("wb") as log:
            (run.folder / FAILURE_NAME).unlink(missing_ok=True)
            self._process = subprocess.Popen(
                [*_COMMAND, run.folder],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                creationflags=_IDLE_ON_WINDOWS,
            )
        self.follower = threading.Thread(target=self._follow, name="fine-tune", daemon=True)
        self.follower.start()

    def stop(self) -> None:
        self._is_stopped = True
        self._process.kill()
        self.follower.join()

    def _follow(self) -> None:
        with self._process as process:
            for line in process.stdout or ():
                with suppress(ValueError):
                    self.progress = json.loads(line)
        if process.returncode not in (0, -signal.SIGTERM) and not self._is_stopped:
            with suppress(OSError):
                write_atomically(self.run.folder / FAILURE_NAME, self._cause(process.returncode))

    def _cause(self, status: int) -> str:
        if status < 0:
            return f"The system ended it (signal {-status}), most likely for lack of memory."
        log = (self.run.folder / LOG_NAME).read_text("utf-8", "replace")
        return log.strip().rpartition("\n")[2] or f"It ended with status {status}."


class FineTuner:
    def __init__(self) -> None:
        self._job: _Job | None = None

    def progress(self, run: Run) -> dict[str, Any] | None:
        """None unless it is running."""
        job = self._job
        return job.progress if job and job.run is run and job.follower.is_alive() else None

    def check_ready(self) -> None:
        if not can_train():
            raise AdaptingError(
                'Fine-tuning needs an extra. In the crowdgauge folder: pip install ".[train]"'
            )
        if self._job and self._job.follower.is_alive():
            raise AdaptingError("Another fine-tune is running. Wait for it, or stop it.")

    def start(self, run: Run) -> None:
        self.check_ready()
        self._job = _Job(run)

    def stop(self, run: Run | None = None) -> None:
        """That run if it is running, or with none given, any."""
        if self._job and (run is None or run is self._job.run):
            self._job.stop()
