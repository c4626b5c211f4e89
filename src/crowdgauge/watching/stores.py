"""All that a service keeps beside its cameras file."""

import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from crowdgauge.scene.scene import Scene
from crowdgauge.watching.history.rollup import Retention
from crowdgauge.watching.loop import Sink
from crowdgauge.watching.motion.totals import Totals
from crowdgauge.watching.notices import Notice, Notices
from crowdgauge.watching.observation import AlertState
from crowdgauge.watching.sinks.courier import Receiver
from crowdgauge.watching.sinks.history import History
from crowdgauge.watching.sinks.lag import LagReport
from crowdgauge.watching.sinks.outbox import Outbox

_LAST_CHANCE_S = 0.5
_NOTICES = "notices"


def are_in_use(history: Path, stem: str) -> bool:
    """A running service holds its outbox locked."""
    if not (outbox := _outbox_path(history, stem)).is_file():
        return False
    try:
        with closing(sqlite3.connect(outbox, timeout=0)) as database:
            database.execute("SELECT 1 FROM sqlite_master")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def _outbox_path(history: Path, stem: str) -> Path:
    return history.with_name(f"{stem}.outbox")


class Stores:
    def __init__(
        self, history: Path, stem: str, receivers: Sequence[Receiver], retention: Retention | None
    ) -> None:
        with ExitStack() as stack:
            self.totals = Totals(history.with_name(f"{stem}.totals.json"))
            stack.callback(self.totals.close)
            self.history = History(history, retention)
            stack.callback(self.history.close)
            remember = partial(self.history.remember, _NOTICES)
            self.notices = Notices(self.history.recall(_NOTICES), remember, self._record)
            outbox, receivers = _outbox_path(history, stem), [self.history, *receivers]
            self.outbox = Outbox(outbox, receivers, _LAST_CHANCE_S, self.notices.is_acknowledged)
            stack.callback(self.outbox.close)
            self._lag = LagReport()
            self.close = stack.pop_all().close

    @property
    def sinks(self) -> list[Sink]:
        return [*self.group_sinks, self.totals, self._lag]

    @property
    def group_sinks(self) -> list[Sink]:
        return [self.notices, self.outbox, self.history]

    def troubles(self) -> list[str]:
        faults = {
            "The history is not being kept": self.history.fault,
            "Waiting messages would not survive a restart": self.outbox.fault,
            "The lines' totals would not survive a restart": self.totals.fault,
        }
        for receiver, cause in self.outbox.failing.items():
            if receiver != self.history.name:
                faults[f"Messages are not reaching the {receiver}"] = cause
        return [f"{trouble}: {cause}" for trouble, cause in faults.items() if cause]

    def resume(self, source: str, scene: Scene | None) -> AlertState:
        return self.outbox.resume(source, scene, self.history.standing_alerts(source))

    def sources(self) -> set[str]:
        noticed = {notice.source for notice in self.notices.all()}
        return self.outbox.sources() | self.totals.cameras() | noticed

    def retire(self, source: str) -> None:
        """Its history stays."""
        self.outbox.retire(source)
        self.totals.retire(source)
        self._lag.note(source, is_behind=False)
        self.notices.retire(source)

    def _record(self, notice: Notice) -> None:
        alert, fault = notice.alert, "unseen" if notice.status == "ok" else notice.status
        zone, level = (alert.zone, alert.level) if alert else (None, fault)
        self.history.acknowledge(notice.source, zone, level, alert.measure if alert else None)
