"""What a camera's entry names: its address or recording, its scene and its model."""

import os
import threading
from pathlib import Path
from weakref import WeakValueDictionary

from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.counting.model_file import find_model, shipped_models
from crowdgauge.errors import VideoError
from crowdgauge.media.addresses import is_camera_address, without_secrets
from crowdgauge.media.connection import Connection
from crowdgauge.media.live import LiveFeed
from crowdgauge.media.sources import check_camera_address
from crowdgauge.scene.scene import Scene, load_scene
from crowdgauge.watching.cameras_file import CameraEntry
from crowdgauge.watching.health.check import drawn_view
from crowdgauge.watching.watch import framing_of


class Equipment:
    def __init__(self, folder: Path, default_counter: CrowdCounter) -> None:
        """Paths are relative to `folder`."""
        self._folder, self._default_counter = folder, default_counter
        self._loading = threading.Lock()
        self._counters: WeakValueDictionary[object, CrowdCounter] = WeakValueDictionary()

    def check(self, entry: CameraEntry) -> tuple[Scene | None, CrowdCounter]:
        self._connection(entry)
        scene = load_scene(self._folder / entry.scene) if entry.scene else None
        drawn_view(scene)
        return scene, self.counter(entry.model)

    def counter(self, model: str | None) -> CrowdCounter:
        """Cameras with the same model share it."""
        if model is None:
            return self._default_counter
        located = model.lower() if model.lower() in shipped_models() else self._folder / model
        key = located, find_model(located).stat().st_mtime_ns
        with self._loading:
            counter = self._counters.get(key) or CrowdCounter(located, threads=1)
            self._counters[key] = counter
        return counter

    def open_feed(self, entry: CameraEntry) -> LiveFeed:
        framing = framing_of(entry.rotate, entry.aspect)
        return LiveFeed(self._connection(entry), entry.stall_after_s, framing)

    def _connection(self, entry: CameraEntry) -> Connection:
        if is_camera_address(entry.source):
            certificate = self._folder / entry.certificate if entry.certificate else None
            check_camera_address(entry.source, certificate)
            return Connection(entry.source, certificate)
        if not os.path.isfile(recording := self._folder / entry.source):
            raise VideoError(
                f"source: {without_secrets(entry.source)} is no camera's address, no webcam's "
                "number, and no recording that can be found"
            )
        return Connection(recording)
