"""Running photo tasks on Dask workers, which need no shared disk: photos and model travel."""

import logging
import tempfile
import uuid
import warnings
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.counting.model_file import MODEL_NAME, find_model
from crowdgauge.errors import CrowdgaugeError, PhotoError
from crowdgauge.jobs.photo_task import Counted, PhotoTask, failure
from crowdgauge.scene.scene import parse_scene
from crowdgauge.version import __version__

_CONNECT_TIMEOUT_S = 10
_WORKER_TIMEOUT_S = 60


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


def _count(plugin_name: str, source: str, content: bytes) -> Counted:
    task: PhotoTask = get_worker().plugins[plugin_name].task
    return task(source, content)


class Cluster:
    def __init__(self, address: str, task: PhotoTask) -> None:
        self._address, self._name = address, f"crowdgauge-{uuid.uuid4().hex}"
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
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

    def submit(self, source: str, content: bytes) -> Future[Counted]:
        result: Future[Counted] = Future()

        def settle(done: Future[Counted]) -> None:
            if not result.set_running_or_notify_cancel():
                return
            try:
                result.set_result(done.result())
            except KilledWorker:
                cause = PhotoError("every worker that tried it died, perhaps for lack of memory")
                result.set_result(failure(source, cause))
            except BaseException as error:
                result.set_exception(self._lost(error))

        try:
            self._executor.submit(_count, self._name, source, content).add_done_callback(settle)
        except Exception as error:
            raise self._lost(error) from None
        return result

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError):
                self._client.unregister_worker_plugin(self._name)
        self._client.close()

    def _lost(self, error: BaseException) -> CrowdgaugeError:
        return CrowdgaugeError(f"{self._address}: the cluster failed ({error!r})")
