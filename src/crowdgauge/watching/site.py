"""A service's cameras. One can change while the others carry on."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.counting.runtime import core_count
from crowdgauge.errors import CrowdgaugeError, SceneError, VideoError
from crowdgauge.scene.scene import Scene
from crowdgauge.watching.cameras_file import CameraEntry, CamerasFile, GroupEntry
from crowdgauge.watching.equipment import Equipment
from crowdgauge.watching.groups import Groups
from crowdgauge.watching.health.check import drawn_view
from crowdgauge.watching.history.rollup import Retention
from crowdgauge.watching.monitor import Monitor
from crowdgauge.watching.motion.totals import Occupancy
from crowdgauge.watching.sinks.courier import Receiver
from crowdgauge.watching.sinks.history import History, HistoryError
from crowdgauge.watching.stores import Stores, are_in_use
from crowdgauge.watching.watched_camera import WatchedCamera
from crowdgauge.watching.watched_group import WatchedGroup

__all__ = ["Condition", "Site", "WatchedCamera"]

# Past this, someone relies on the other cameras, so a wrong scene no longer stops the service.
_START_UP_S = 30.0


@dataclass(frozen=True)
class Condition:
    """What is wrong with the service itself."""

    undelivered_messages: int = 0
    cameras_behind: int = 0
    history_fault: str | None = None
    outbox_fault: str | None = None


class Site(ExitStack):
    """Checks its files when made, and watches once entered.

    A camera's name is its identity, in the history and to those who get its alerts. With no
    cameras file yet, nothing is written until a camera is added. A change that fails changes
    nothing.
    """

    def __init__(
        self,
        path: Path,
        history: Path | None,
        counter: CrowdCounter,
        receivers: Sequence[Receiver],
        retention: Retention | None = None,
    ) -> None:
        super().__init__()
        self.path, self.file, self.receivers = path, CamerasFile(path), receivers
        self.equipment = Equipment(path.parent, counter)
        self.cameras: dict[str, WatchedCamera] = {}
        """Replaced at each change, so that any thread may go through it."""
        self.stores: Stores | None = None
        self._groups: Groups | None = None
        self._editing = threading.RLock()
        self._listed = [self._checked(one) for one in self.file.cameras.values()]
        self._history_path = history or path.with_suffix(".sqlite")
        self._retention = retention

    def leave_to_its_service(self) -> bool:
        """Before entering. If another service watches these cameras, this one takes none."""
        if is_in_use := are_in_use(self._history_path, self.path.stem):
            self.file = CamerasFile(self.path, is_in_use=True)
        return is_in_use

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._turns = stack.enter_context(ThreadPoolExecutor(core_count()))
            stack.callback(self._close_all)
            if self.file.exists:
                stores = self._open_stores()
                # Whoever has set cameras up in the page must be able to put a scene right there.
                start_up_s = _START_UP_S if self.file.version == 1 else 0
                while self._listed:
                    self._start(*self._listed.pop(0), start_up_s)
                for name in stores.sources() - self.sources.keys():
                    stores.retire(name)
            self.push(stack.pop_all())
        return self

    @property
    def groups(self) -> dict[str, WatchedGroup]:
        return self._groups.watched if self._groups else {}

    @property
    def sources(self) -> dict[str, WatchedCamera | WatchedGroup]:
        return {**self.groups, **self.cameras}

    @property
    def history(self) -> History:
        if self.stores is None:
            raise HistoryError("there is no history, since no camera has been added yet")
        return self.stores.history

    @property
    def refusal(self) -> SceneError | None:
        """A scene that did not fit its camera at the start."""
        return next((c.refusal for c in self.cameras.values() if c.refusal), None)

    def occupancies(self) -> dict[str, Occupancy]:
        return self._groups.occupancies() if self._groups else {}

    def condition(self) -> Condition:
        if self.stores is None:
            return Condition()
        behind = sum(camera.current().is_behind for camera in self.cameras.values())
        outbox = self.stores.outbox
        return Condition(outbox.undelivered, behind, self.history.fault, outbox.fault)

    def troubles(self) -> list[str]:
        """Of the service itself, in words."""
        faults = filter(None, (camera.sink_fault for camera in self.cameras.values()))
        return [*(self.stores.troubles() if self.stores else ()), *faults]

    def put(self, entry: CameraEntry) -> None:
        """Add or change a camera, and read its scene file again."""
        with self._editing:
            if entry.name in self.groups:
                raise CrowdgaugeError("name: a group or an occupancy has that name")
            scene, counter = self.equipment.check(entry)
            self.file.check_can_save()
            self._open_stores()
            self.file.save((self.file.cameras | {entry.name: entry}).values())
            camera = self.cameras.get(entry.name)
            if camera and _is_same_feed(camera.entry, entry):
                camera.entry, camera.monitor.counter = entry, counter
                self._give_scene(camera, scene)
                return
            if camera:
                camera.close()
            self._start(entry, scene, counter)

    def put_scene(self, name: str, scene: Scene) -> None:
        """Save it, and put it in force from the camera's next frame."""
        drawn_view(scene)
        with self._editing:
            camera = self.cameras[name]
            if (rgb := camera.current().rgb) is not None:
                scene.check_fits(*rgb.shape[1::-1])
            camera.entry = self.file.save_scene(name, scene)
            self._give_scene(camera, scene)

    def use_model(self, name: str, model: str | None) -> None:
        """A shipped model's name, a path from the cameras file, or None for the service's own."""
        with self._editing:
            self.put(self.cameras[name].entry.model_copy(update={"model": model}))

    def remove(self, name: str) -> None:
        with self._editing:
            removed = self.cameras[name]
            others = {key: camera for key, camera in self.cameras.items() if key != name}
            self.file.save(camera.entry for camera in others.values())
            self.cameras = others
            removed.close()
            self._open_stores().retire(name)

    def put_group(self, entry: GroupEntry) -> None:
        with self._editing:
            if self._groups is None:
                raise CrowdgaugeError("a group needs cameras; add one first")
            if entry.name in self.cameras:
                raise CrowdgaugeError("name: a camera has that name")
            self._groups.check(entry)
            self.file.save(groups=(self.file.groups | {entry.name: entry}).values())
            self._groups.refresh()

    def remove_group(self, name: str) -> None:
        """An occupancy loses only its thresholds, for as long as a line adds to it."""
        with self._editing:
            assert self._groups is not None
            self.file.save(groups=(one for one in self.file.groups.values() if one.name != name))
            self._groups.refresh()

    def stop(self) -> None:
        """Start on no further frame. It does not wait for those under way."""
        for camera in self.cameras.values():
            camera.loop.stop()

    def _checked(self, entry: CameraEntry) -> tuple[CameraEntry, Scene | None, CrowdCounter]:
        try:
            return entry, *self.equipment.check(entry)
        except VideoError as error:
            raise VideoError(f"{self.path}: camera {entry.name}: {error}") from None

    def _open_stores(self) -> Stores:
        if self.stores is None:
            self._history_path.parent.mkdir(parents=True, exist_ok=True)
            self.stores = Stores(
                self._history_path, self.path.stem, self.receivers, self._retention
            )
            self._groups = Groups(self.file, self.stores, lambda: self.cameras)
        return self.stores

    def _start(
        self, entry: CameraEntry, scene: Scene | None, counter: CrowdCounter, start_up_s: float = 0
    ) -> None:
        stores, name = self._open_stores(), entry.name
        earlier, totals = stores.resume(name, scene), stores.totals.resume(name)
        monitor = Monitor(name, counter, scene, earlier, totals=totals)
        feed = self.equipment.open_feed(entry)
        camera = WatchedCamera(entry, monitor, feed, self._turns)
        camera.start(stores.sinks, start_up_s)
        self.cameras = self.cameras | {name: camera}

    @staticmethod
    def _give_scene(camera: WatchedCamera, scene: Scene | None) -> None:
        # A new scene starts the camera's timing and movement afresh, which an equal one need not.
        if (scene and scene.file) != (camera.scene and camera.scene.file):
            camera.monitor.scene = scene

    def _close_all(self) -> None:
        with self._editing:
            if self._groups:
                self._groups.close()
            self.stop()
            for camera in self.cameras.values():
                camera.close()
            if self.stores:
                self.stores.close()


def _is_same_feed(one: CameraEntry, other: CameraEntry) -> bool:
    return one.model_dump(exclude={"scene", "model"}) == other.model_dump(
        exclude={"scene", "model"}
    )
