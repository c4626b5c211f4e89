"""What the control room must be told, and whether someone there has seen it.

Each alert, and each camera fault that lasts, makes a notice. It stays until it has both ended and
been acknowledged, so that nothing passes unseen while nobody is looking.
"""

import threading
import uuid
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from pydantic import TypeAdapter, ValidationError

from crowdgauge.watching.observation import Alert, AlertKey, Observation, Status, utc_text
from crowdgauge.watching.sinks.messages import CameraState, status_message
from crowdgauge.watching.sinks.settling import WELL, Settling

# A fault must last this long to be announced, and be gone for as long to be over.
FAULT_AFTER_S = 10.0

_Subject: TypeAlias = tuple[str, AlertKey | None]


@dataclass(frozen=True)
class Notice:
    source: str
    """A camera or a group."""
    raised_utc: str
    alert: Alert | None = None
    """As it was raised. None for a camera's fault."""
    status: Status = "ok"
    """For a fault: the camera's. `ok` where only some zones or lines are unseen."""
    unseen_zones: tuple[str, ...] = ()
    unseen_movement: tuple[str, ...] = ()
    cleared_utc: str | None = None
    acknowledged_utc: str | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def subject(self) -> _Subject:
        return self.source, self.alert.key if self.alert else None

    @property
    def camera(self) -> CameraState:
        return CameraState(self.status, self.unseen_zones, self.unseen_movement)


@dataclass(frozen=True)
class _Stored:
    notices: tuple[Notice, ...] = ()
    version: Literal[1] = 1


_STORED = TypeAdapter(_Stored)


class Notices:
    """A sink that all cameras share."""

    def __init__(
        self, stored: object, store: Callable[[object], None], record: Callable[[Notice], None]
    ) -> None:
        """`stored` is what `store` was last given. `record` is told of each acknowledgement."""
        self._store, self._record = store, record
        self._lock = threading.Lock()
        self._notices = {notice.subject: notice for notice in _read(stored)}
        """Replaced at each change, so that it can be read without the lock."""
        self._settling: dict[str, Settling] = {}
        self._changed_utc: dict[str, str] = {}

    def all(self) -> list[Notice]:
        return list(self._notices.values())

    def is_acknowledged(self, source: str, key: AlertKey) -> bool:
        notice = self._notices.get((source, key))
        return bool(notice and notice.acknowledged_utc and not notice.cleared_utc)

    def acknowledge(self, notice_id: str) -> Notice | None:
        """The first acknowledgement stands. None if there is no such notice, or no longer."""
        with self._lock:
            notice = next((one for one in self.all() if one.id == notice_id), None)
            if notice and not notice.acknowledged_utc:
                notice = replace(notice, acknowledged_utc=_now())
                self._record(notice)
                self._change([notice])
            return notice

    def add(self, observation: Observation) -> None:
        with self._lock:
            source, utc = observation.source, utc_text(observation.utc or datetime.now(UTC))
            standing = {
                key: notice
                for (name, key), notice in self._notices.items()
                if name == source and not notice.cleared_utc
            }
            changed = list(self._fault_change(observation, standing.pop(None, None), utc))
            for alert in observation.standing.raised:
                if not standing.pop(alert.key, None):
                    changed.append(Notice(source, utc, alert))
            unsure = {alert.key for alert in observation.standing.unsure}
            ended = [one for key, one in standing.items() if key not in unsure]
            changed += (replace(one, cleared_utc=utc) for one in ended)
            removed = [(source, one.key) for one in observation.alerts if one.reason == "removed"]
            if changed or removed:
                self._change(changed, removed)

    def retire(self, source: str) -> None:
        with self._lock:
            self._settling.pop(source, None)
            self._change([], [subject for subject in self._notices if subject[0] == source])

    def close(self) -> None:
        """Each change is stored as it happens."""

    def _fault_change(self, seen: Observation, notice: Notice | None, utc: str) -> Iterable[Notice]:
        if seen.is_group:  # its cameras have their own
            return
        state, told = status_message(seen).camera, notice.camera if notice else WELL
        settling = self._settling.setdefault(seen.source, Settling(FAULT_AFTER_S))
        if state != settling.state:
            self._changed_utc[seen.source] = utc
        if settling.has_settled(state, seen.time_s, told) and state != told:
            since = self._changed_utc[seen.source]
            if notice and state == WELL:
                yield replace(notice, cleared_utc=since)
            else:  # one fault's acknowledgement must not hide the next
                yield Notice(seen.source, since, None, *astuple(state))

    def _change(self, changed: Iterable[Notice], removed: Iterable[_Subject] = ()) -> None:
        notices, gone = self._notices | {one.subject: one for one in changed}, set(removed)
        self._notices = {
            subject: notice
            for subject, notice in notices.items()
            if subject not in gone and not (notice.cleared_utc and notice.acknowledged_utc)
        }
        self._store(_STORED.dump_python(_Stored(tuple(self.all())), mode="json"))


def _read(stored: object) -> tuple[Notice, ...]:
    try:
        return _STORED.validate_python(stored or {}).notices
    except ValidationError:  # then whatever stands is announced afresh
        return ()


def _now() -> str:
    return utc_text(datetime.now(UTC))
