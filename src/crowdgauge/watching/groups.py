"""A site's groups, each summed once a second from its cameras' latest figures."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.watching.cameras_file import CamerasFile, GroupEntry
from crowdgauge.watching.group_sums import Sum, area_of, place, sum_of_lines, sum_of_zones
from crowdgauge.watching.motion.totals import Occupancy
from crowdgauge.watching.stores import Stores
from crowdgauge.watching.watched_camera import WatchedCamera
from crowdgauge.watching.watched_group import WatchedGroup, group_scene

EVERY_S = 1.0
# Cameras that are still connecting are given this long, so that a start is not called a fault.
_GRACE_S = 5.0
_NO_AREA = "a zone has no area any more, so the density is unknown"

_log = logging.getLogger(__name__)


class Groups:
    """Those in the cameras file, and one with no thresholds for each other occupancy."""

    def __init__(
        self, file: CamerasFile, stores: Stores, cameras: Callable[[], Mapping[str, WatchedCamera]]
    ) -> None:
        self._file, self._stores, self._cameras = file, stores, cameras
        self.watched: dict[str, WatchedGroup] = {}
        """Replaced at each change, so that any thread may go through it."""
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._keep_summing, name="groups", daemon=True)
        self.refresh()
        self._thread.start()

    def check(self, entry: GroupEntry) -> None:
        cameras = self._cameras()
        scenes = {name: camera.scene for name, camera in cameras.items()}
        if entry.occupancy and entry.occupancy not in self.occupancies():
            raise CrowdgaugeError(f"occupancy: no line adds to “{entry.occupancy}”")
        for member in entry.zones:
            scene = scenes.get(member.camera)
            zones = [None, *(scene.zone_names if scene else ())]
            if member.camera not in cameras or member.zone not in zones:
                raise CrowdgaugeError(f"zones: there is no “{place(member)}”")
            if _has_density_threshold(entry) and area_of([member], scenes) is None:
                raise CrowdgaugeError(
                    f"A density limit needs the area of every zone, and “{place(member)}” has "
                    "none. Give it one in its scene, or use a limit on the count."
                )

    def occupancies(self) -> dict[str, Occupancy]:
        return {occupancy.name: occupancy for occupancy in self._stores.totals.occupancies()}

    def refresh(self) -> None:
        """Follow the cameras file and the lines."""
        with self._lock:
            entries, watched = self._entries(), {}
            for name in self.watched.keys() - entries.keys() - self._file.cameras.keys():
                self._stores.retire(name)
            for name, entry in entries.items():
                group = self.watched.get(name)
                if group is None or group.entry.model_dump() != entry.model_dump():
                    scene = group_scene(entry)
                    group = WatchedGroup(entry, scene, self._stores.resume(name, scene))
                watched[name] = group
            self.watched = watched

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _entries(self) -> dict[str, GroupEntry]:
        entries, cameras = self._file.groups, self._file.cameras
        listed = {entry.occupancy for entry in entries.values()}
        for occupancy in sorted(self.occupancies().keys() - listed):
            is_taken = occupancy in cameras or occupancy in entries
            name = f"{occupancy[:85]} (occupancy)" if is_taken else occupancy
            if name not in cameras:
                entries.setdefault(name, GroupEntry(name=name, occupancy=occupancy))
        return entries

    def _keep_summing(self) -> None:
        started_s = time.monotonic()
        while not self._closed.wait(EVERY_S):
            try:
                self.refresh()
                self._sum_all(time.monotonic() - started_s)
            except Exception:  # one bad round must not end all groups' alerts
                _log.exception("The groups could not be summed")

    def _sum_all(self, time_s: float) -> None:
        with self._lock:
            for group in self.watched.values():
                total = self._sum(group.entry)
                if total.fault and time.monotonic() - group.started_s < _GRACE_S:
                    continue
                observation = group.observe(total, time_s)
                for sink in self._stores.group_sinks:
                    sink.add(observation)

    def _sum(self, entry: GroupEntry) -> Sum:
        if entry.occupancy:
            return sum_of_lines(self.occupancies().get(entry.occupancy))
        cameras = self._cameras()
        members = {one.camera: cameras[one.camera] for one in entry.zones if one.camera in cameras}
        area_m2 = area_of(entry.zones, {name: camera.scene for name, camera in members.items()})
        seen = {name: camera.current() for name, camera in members.items()}
        total = sum_of_zones(entry.zones, seen, area_m2)
        if area_m2 is None and _has_density_threshold(entry):
            return replace(total, fault=total.fault or _NO_AREA)
        return total


def _has_density_threshold(entry: GroupEntry) -> bool:
    return bool(entry.warning_per_m2 or entry.limit_per_m2)
