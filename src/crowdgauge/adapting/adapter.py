"""Every camera's adaptation, kept in a folder beside the cameras file."""

import hashlib
import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from crowdgauge.adapting.adaptation import RECORD_NAME, Adaptation
from crowdgauge.adapting.fine_tuner import FineTuner
from crowdgauge.adapting.records import CameraRecord, NotStoredError, read_records
from crowdgauge.watching.site import Site

_TICK_S = 0.2

_log = logging.getLogger(__name__)


class Adapter:
    """Once entered, it takes the frames that are planned."""

    def __init__(self, site: Site) -> None:
        self._site, self._tuner = site, FineTuner()
        self._folder = site.path.absolute().with_name(f"{site.path.stem}.adapting")
        self._changing, self._closed = threading.RLock(), threading.Event()
        self._adaptations = {
            record.camera: Adaptation(site, self._tuner, path.parent, record)
            for path, record in read_records(CameraRecord, self._folder.glob(f"*/{RECORD_NAME}"))
        }

    def __enter__(self) -> Self:
        self._gatherer = threading.Thread(target=self._keep_taking, name="frames", daemon=True)
        self._gatherer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._tuner.stop()
        self._gatherer.join()

    def names(self) -> list[str]:
        """The cameras, and then the removed ones of which something is still stored."""
        stored = (a.name for a in self._adaptations.values() if a.frames.records or a.runs.by_id)
        return list(dict.fromkeys([*self._site.cameras, *stored]))

    def get(self, name: str) -> Adaptation:
        if name not in self._adaptations:
            if name not in self._site.cameras:
                raise NotStoredError("there is no camera of that name")
            with self._changing:
                folder = self._folder / _folder_name(name)
                fresh = Adaptation(self._site, self._tuner, folder, CameraRecord(camera=name))
                self._adaptations = {name: fresh} | self._adaptations
        return self._adaptations[name]

    @contextmanager
    def changing(self, name: str) -> Iterator[Adaptation]:
        with self._changing:
            yield self.get(name)

    def _keep_taking(self) -> None:
        while not self._closed.wait(_TICK_S):
            for adaptation in self._adaptations.values():
                try:
                    with self._changing:
                        # A new camera of the same name must not be stored from unasked.
                        if adaptation.camera is None:
                            adaptation.stop_taking()
                        adaptation.take_due_frame()
                except Exception as error:  # one camera must not cost the others their frames
                    _log.warning("camera %s: no more frames are taken: %s", adaptation.name, error)
                    adaptation.plan = None


def _folder_name(camera: str) -> str:
    """Readable, safe on every file system, and different for names that differ only in case."""
    readable = re.sub(r"[^a-z0-9]+", "-", camera.lower()).strip("-")[:40] or "camera"
    return f"{readable}-{hashlib.sha256(camera.encode()).hexdigest()[:8]}"
