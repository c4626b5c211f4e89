"""Running photo tasks on Dask workers, which need no shared disk: photos and model travel."""

import logging
import re
import tempfile
import time
import uuid
import warnings
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.counting.model_file import MODEL_NAME, find_model
from crowdgauge.errors import CrowdgaugeError, PhotoError
from crowdgauge.jobs.batcher import Batcher
from crowdgauge.jobs.photo_task import Counted, PhotoTask, failure
from crowdgauge.scene.scene import parse_scene
from crowdgauge.version import __version__

_CONNECT_TIMEOUT_S = 10
_WORKER_TIMEOUT_S = 60
# Scheduling a task costs a third as much as counting a photo, so small photos travel together.
_BATCH_PHOTOS = 8
_BATCH_BYTES = 4_000_000
_TASKS_PER_THREAD = 2
_ASK_FOR_WORKERS_EVERY_S = 10


@dataclass
class _TaskOnWorker(WorkerPlugin):  # type: ignore[misc]
    """Dask sets this up once on every worker, also on those that join or restart later."""

    version: str
    model_name: str
    model: bytes
    scene: tuple[bytes, str] | None
    settings: tuple[bool, float | None, bool]

    def setup(self, worker: Any) -> None:
        if self.version != __version__:
            raise CrowdgaugeError(f"a worker has crowdgauge {__version__}, not {self.version}")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, MODEL_NAME).write_bytes(self.model)
            counter = CrowdCounter(folder, threads=1)
        counter.name = self.model_name
        self.task = PhotoTask(counter, self.scene and parse_scene(*self.scene), *self.settings)


def _count(plugin_name: str, photos: list[tuple[str, bytes]]) -> list[Counted]:
    task: PhotoTask = get_worker().plugins[plugin_name].task
    return [task(source, content) for source, content in photos]


class _Photo(NamedTuple):
    source: str
    content: bytes
    result: Future[Counted]
    is_isolated: bool = False


class Cluster:
    # Enough to fill batches while others travel.
    AHEAD_PER_THREAD = 2 * _TASKS_PER_THREAD * _BATCH_PHOTOS

    def __init__(self, address: str, task: PhotoTask) -> None:
        self._address, self._name = address, f"crowdgauge-{uuid.uuid4().hex}"
        if not re.search(r":\d+$", address):
            raise CrowdgaugeError(f"{address}: a scheduler's address is like tcp://HOST:8786")
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", "Sending large graph")
        scene = task.scene and (task.scene.file.model_dump_json().encode(), task.scene.name)
        model = find_model(task.counter.name).read_bytes()
        settings = task.points, task.scale, task.pictures
        try:
            self._client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
            self._client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_S)
            plugin = _TaskOnWorker(__version__, task.counter.name, model, scene, settings)
            self._client.register_plugin(plugin, self._name)
        except Exception as error:  # anything from a bad address to a worker's failed import
            raise CrowdgaugeError(f"{address}: the cluster cannot be used: {error}") from None
        threads = self._client.nthreads()
        self.threads, self.machines = sum(threads.values()), len(threads)
        self._executor = self._client.get_executor(pure=False)
        self._batches = Batcher(self._send, _TASKS_PER_THREAD * self.threads)
        self._asked_at = time.monotonic()

    def submit(self, source: str, content: bytes) -> Future[Counted]:
        photo = _Photo(source, content, Future())
        self._batches.add(photo, max(len(content) / _BATCH_BYTES, 1 / _BATCH_PHOTOS))
        return photo.result

    def _send(self, photos: list[_Photo]) -> Future[list[Counted]]:
        contents = [(photo.source, photo.content) for photo in photos]
        try:
            self._notice_new_workers()
            sent: Future[list[Counted]] = self._executor.submit(_count, self._name, contents)
        except Exception as error:
            sent = Future()
            sent.set_exception(error)
        sent.add_done_callback(partial(self._settle, photos))
        return sent

    def _notice_new_workers(self) -> None:
        if time.monotonic() - self._asked_at > _ASK_FOR_WORKERS_EVERY_S:
            threads = max(self.threads, sum(self._client.nthreads().values()))
            self._batches.most_in_flight = _TASKS_PER_THREAD * threads
            self._asked_at = time.monotonic()

    def _settle(self, photos: list[_Photo], sent: Future[list[Counted]]) -> None:
        with suppress(InvalidStateError):  # the job was stopped, and its results cancelled
            try:
                for photo, counted in zip(photos, sent.result(), strict=True):
                    photo.result.set_result(counted)
            except KilledWorker:
                for photo in photos:
                    self._blame_or_isolate(photo)
            except BaseException as error:
                is_lost = isinstance(error, CancelledError | OSError)
                cause = "the scheduler was lost" if is_lost else f"the cluster failed ({error!r})"
                for photo in photos:
                    photo.result.set_exception(CrowdgaugeError(f"{self._address}: {cause}"))

    def _blame_or_isolate(self, photo: _Photo) -> None:
        """Dask counts a worker's death against every task that the worker held."""
        if photo.is_isolated:
            cause = PhotoError("every worker that tried it died, perhaps for lack of memory")
            photo.result.set_result(failure(photo.source, cause))
        else:
            self._batches.isolate(photo._replace(is_isolated=True))

    def close(self) -> None:
        self._batches.close()
        if self._client.status == "running":
            with suppress(OSError):
                self._client.unregister_worker_plugin(self._name)
        self._client.close()
