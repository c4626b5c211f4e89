"""Alerts and changes of status, kept on disk until each receiver has them.

For every camera, the outbox knows which alerts stand and what each receiver has been told.
Messages are the difference, so each receiver ends in the true state after any restart or edit.
"""

import hashlib
import json
import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.scene.scene import Scene
from crowdgauge.watching.alerts import possible_alerts
from crowdgauge.watching.observation import Alert, AlertKey, AlertState, Observation
from crowdgauge.watching.sinks.courier import Courier, Follower, Receiver, Selective
from crowdgauge.watching.sinks.ledger import Ledger
from crowdgauge.watching.sinks.messages import REMOVED, CameraState, Message, Told, news

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Account:
    """Of one camera."""

    standing: AlertState = field(default_factory=AlertState)
    possible: tuple[Alert, ...] = ()
    told: dict[str, Told] = field(default_factory=dict)

    def after_a_gap(self, also_possible: Sequence[Alert] = ()) -> "_Account":
        """Any alert may have been sent, so each is sent afresh once its state is known."""
        known = (*also_possible, *self.possible, *self.standing.unsure)
        unsure = {alert.key: alert for alert in known}
        for alert in self.standing.raised:
            unsure.pop(alert.key, None)
        told = {name: Told("", None, told.raised) for name, told in self.told.items()}
        return replace(self, standing=replace(self.standing, unsure=(*unsure.values(),)), told=told)


_ACCOUNTS, _MESSAGES = TypeAdapter(_Account), TypeAdapter(Message)


def outbox_path(folder: Path, source: str) -> Path:
    """For a lone camera's. Its name may hold anything, so a hash of it stands in."""
    return folder / f".{hashlib.sha256(source.encode(errors='replace')).hexdigest()[:12]}.outbox"


class Outbox:
    def __init__(
        self,
        path: Path,
        receivers: Sequence[Receiver],
        last_chance_s: float = 5,
        is_acknowledged: Callable[[str, AlertKey], bool] = lambda source, key: False,
    ) -> None:
        """`close` waits up to `last_chance_s` for what is undelivered."""
        self._last_chance_s, self._is_acknowledged = last_chance_s, is_acknowledged
        self._followers = [one for one in receivers if isinstance(one, Follower)]
        self._changed = threading.Condition()
        self._ledger = Ledger(path)
        self._accounts: dict[str, _Account] = {}
        self._resumed: set[str] = set()
        waiting = self._read_earlier()
        with self._changed:
            self._couriers = [Courier(one, self._changed, self._forget) for one in receivers]
            by_name = {courier.receiver.name: courier for courier in self._couriers}
            for receiver, message in waiting:
                if receiver in by_name:
                    by_name[receiver].add(message)

    @property
    def undelivered(self) -> int:
        return sum(map(len, self._couriers))

    @property
    def fault(self) -> str | None:
        return self._ledger.fault

    @property
    def failing(self) -> dict[str, str]:
        """The receivers whose last try failed, and why."""
        return {one.receiver.name: cause for one in self._couriers if (cause := one.fault)}

    def sources(self) -> set[str]:
        with self._changed:
            return set(self._accounts)

    def resume(self, source: str, scene: Scene | None, raised: Sequence[Alert] = ()) -> AlertState:
        """Where a camera's alerts stood. `raised` is for one that the outbox has never met."""
        with self._changed:
            account = self._accounts.get(source) or _Account(AlertState(tuple(raised)))
            if self._ledger.has_gap and source not in self._resumed:
                unknown = {courier.receiver.name: Told("") for courier in self._couriers}
                account = replace(account, told=unknown | account.told)
                account = account.after_a_gap(possible_alerts(scene))
            self._resumed.add(source)
            self._keep(source, replace(account, possible=possible_alerts(scene)))
            self._ledger.save()
            return account.standing

    def add(self, observation: Observation) -> None:
        with self._changed:
            for follower in self._followers:
                follower.follow(observation)
            before = self._accounts.get(observation.source, _Account())
            told = dict(before.told)
            for courier in self._couriers:
                name = courier.receiver.name
                messages, told[name] = self._news(courier, observation, told.get(name))
                for message in messages:
                    if message.alert or courier.receiver.takes_statuses:
                        record = {"receiver": name, "message": asdict(message)}
                        self._ledger.put(_key("message", message.id), record)
                        courier.add(message)
            account = _Account(observation.standing, possible_alerts(observation.scene), told)
            if account != before:
                self._keep(observation.source, account)
            self._ledger.save()

    def retire(self, source: str) -> None:
        """Clear the alerts of a camera that is no longer watched."""
        with self._changed:
            account = self._accounts.get(source, _Account())
            held = account.standing.raised + account.standing.unsure
            cleared = tuple(alert.as_removed() for alert in held)
            now = datetime.now(UTC)
            self.add(Observation(source, 0, "no_signal", now, REMOVED, alerts=cleared))

    def close(self) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: not any(courier.waiting for courier in self._couriers), self._last_chance_s
            )
            for courier in self._couriers:
                courier.close()
            self._ledger.save()
            self._ledger.close()
        for follower in self._followers:
            follower.close()
        if self.undelivered:
            fate = "are lost" if self.fault else "will be sent at the next start"
            _log.warning("%d message(s) were not delivered, and %s", self.undelivered, fate)

    def _news(
        self, courier: Courier, seen: Observation, told: Told | None
    ) -> tuple[list[Message], Told]:
        def wants_reminder(key: AlertKey) -> bool:
            return not (
                self._is_acknowledged(seen.source, key) or courier.holds((seen.source, key))
            )

        receiver = courier.receiver
        if not isinstance(receiver, Selective):
            return news(seen, told or Told(receiver.address), receiver.address)
        if told is None and seen.error == REMOVED:  # it never knew of this camera
            return [], Told(receiver.address, CameraState(seen.status))
        return receiver.news(seen, told or Told(receiver.address), wants_reminder)

    def _read_earlier(self) -> list[tuple[str, Message]]:
        waiting = []
        try:
            for key, record in self._ledger.earlier.items():
                kind, name = json.loads(key)
                if kind == "message":
                    waiting.append(
                        (record["receiver"], _MESSAGES.validate_python(record["message"]))
                    )
                elif self._ledger.has_gap:
                    self._keep(name, _ACCOUNTS.validate_python(record).after_a_gap())
                else:
                    self._accounts[name] = _ACCOUNTS.validate_python(record)
        except (ValueError, KeyError, TypeError):
            self._ledger.close()
            cause = "damaged. Move it away to start without it."
            raise CrowdgaugeError(f"{self._ledger.path}: {cause}") from None
        return waiting

    def _keep(self, source: str, account: _Account) -> None:
        self._accounts[source] = account
        self._ledger.put(_key("camera", source), asdict(account))

    def _forget(self, message: Message) -> None:
        self._ledger.put(_key("message", message.id), None)
        self._ledger.save()


def _key(kind: str, name: str) -> str:
    return json.dumps([kind, name])
