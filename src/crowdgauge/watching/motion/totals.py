"""Lines' totals, kept across restarts, and the occupancies that they add up to."""

import logging
import math
import threading
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import Field

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.files import write_atomically
from crowdgauge.scene.figures import LineFigures
from crowdgauge.schema import Schema, parse_json, read_settings
from crowdgauge.watching.observation import Observation, utc_text

_SAVE_EVERY_S = 2.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Occupancy:
    name: str
    people: int = 0
    """What it was last set to, plus all in and less all out since. Never below 0."""
    since_utc: str = ""
    blind_s: float = 0.0
    """Summed over its lines since then. Whoever crossed in that time is not counted."""
    is_blind: bool = False
    """One of its lines is blind now."""
    lines: tuple[tuple[str, str], ...] = ()
    """Each one's camera and name."""


class _Camera(Schema):
    seen_at_s: float
    """Since 1970."""
    lines: tuple[LineFigures, ...]


class _File(Schema):
    version: Literal[1] = 1
    cameras: dict[str, _Camera] = Field(default_factory=dict)
    occupancies: tuple[Occupancy, ...] = ()


class Totals:
    """A sink that any number of cameras may share, each on its own thread."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fault: str | None = None
        stored = _read(path)
        self._cameras = dict(stored.cameras)
        self._occupancies = {occupancy.name: occupancy for occupancy in stored.occupancies}
        self._lock = threading.Lock()
        self._saved_s, self._has_changed = -math.inf, False

    def resume(self, camera: str) -> tuple[LineFigures, ...]:
        """Where a new `Monitor` carries on from. The time since was blind."""
        with self._lock:
            if not (kept := self._cameras.get(camera)):
                return ()
            away_s = max(0.0, time.time() - kept.seen_at_s)
            lines = tuple(
                replace(line, blind_s=line.blind_s + away_s, is_blind=True) for line in kept.lines
            )
            self._note(camera, lines)
            return lines

    def add(self, observation: Observation) -> None:
        with self._lock:
            if observation.lines or observation.source in self._cameras:
                self._note(observation.source, observation.lines)
            if time.monotonic() - self._saved_s >= _SAVE_EVERY_S:
                self._save()

    def retire(self, camera: str) -> None:
        """Those whom its lines counted stay in their occupancies."""
        with self._lock:
            self._has_changed |= self._cameras.pop(camera, None) is not None
            self._save()

    def cameras(self) -> set[str]:
        with self._lock:
            return set(self._cameras)

    def occupancies(self) -> list[Occupancy]:
        """Those that some line adds to, by name."""
        with self._lock:
            return [self._current(name) for name in self._names_in_use()]

    def reset(self, name: str, people: int = 0) -> Occupancy:
        """Counts in and out drift, so users say how many are inside. KeyError if it has no line."""
        if people < 0:
            raise ValueError("people must be 0 or more")
        with self._lock:
            if name not in self._names_in_use():
                raise KeyError(name)
            self._occupancies[name] = Occupancy(name, people, _now())
            self._has_changed = True
            self._save()
            return self._current(name)

    def close(self) -> None:
        with self._lock:
            self._save()

    def _names_in_use(self) -> list[str]:
        lines = (line for camera in self._cameras.values() for line in camera.lines)
        return sorted({line.occupancy for line in lines if line.occupancy})

    def _current(self, name: str) -> Occupancy:
        members = {
            (camera, line.name): line.is_blind
            for camera, kept in self._cameras.items()
            for line in kept.lines
            if line.occupancy == name
        }
        occupancy = self._occupancies.get(name) or Occupancy(name)
        return replace(occupancy, is_blind=any(members.values()), lines=tuple(members))

    def _note(self, camera: str, lines: tuple[LineFigures, ...]) -> None:
        kept = self._cameras.pop(camera, None)
        earlier = {line.name: line for line in kept.lines} if kept else {}
        for line in lines:
            if name := line.occupancy:
                was = earlier.get(line.name, LineFigures(line.name))
                held = self._occupancies.get(name) or Occupancy(name, 0, _now())
                self._occupancies[name] = replace(
                    held,
                    people=max(0, held.people + _net(line) - _net(was)),
                    blind_s=held.blind_s + max(0.0, line.blind_s - was.blind_s),
                )
        if lines:
            self._cameras[camera] = _Camera(seen_at_s=time.time(), lines=lines)
        self._has_changed = True

    def _save(self) -> None:
        if not self._has_changed:
            return
        self._saved_s = time.monotonic()
        file = _File(cameras=self._cameras, occupancies=tuple(self._occupancies.values()))
        try:
            write_atomically(self.path, file.model_dump_json())
        except OSError as error:
            if self.fault is None:
                _log.warning("%s: %s, so totals are only in memory", self.path, error.strerror)
            self.fault = str(error.strerror)
        else:
            self.fault, self._has_changed = None, False


def _read(path: Path) -> _File:
    if not path.exists():
        return _File()
    try:
        return parse_json(_File, read_settings(path, CrowdgaugeError), path, CrowdgaugeError)
    except CrowdgaugeError as error:
        raise CrowdgaugeError(f"{error}. Move it away to count from 0.") from None


def _net(line: LineFigures) -> int:
    return (line.people_in or 0) - (line.people_out or 0)


def _now() -> str:
    return utc_text(datetime.now(UTC))
