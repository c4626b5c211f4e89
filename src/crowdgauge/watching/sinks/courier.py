"""Carrying one receiver's messages to it, in order, for as long as that takes."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from typing import Protocol, runtime_checkable

from crowdgauge.watching.observation import AlertKey, Observation
from crowdgauge.watching.sinks.messages import Message, Told

MOST_WAITING = 10_000
_RETRY_S = (0.5, 30.0)
_REFUSALS_BEFORE_SETTING_ASIDE = 3

_log = logging.getLogger(__name__)


class DeliveryError(Exception):
    def __init__(self, cause: str, is_refusal: bool = False) -> None:
        """`is_refusal` where the receiver is up, and will not take this message."""
        super().__init__(cause)
        self.is_refusal = is_refusal

    @classmethod
    def of_status(cls, status: int) -> "DeliveryError":
        return cls(f"status {status}", status < 500 and status not in (408, 429))


class Receiver(Protocol):
    name: str
    """Its queue's name on disk."""
    address: str
    """Changes when messages go somewhere else. It is stored, so it holds no secret."""
    takes_statuses: bool

    def deliver(self, message: Message) -> None:
        """May get a message again after a crash. Raises `DeliveryError`."""


@runtime_checkable
class Follower(Protocol):
    """A receiver that also takes every observation. Only `close` may wait."""

    def follow(self, seen: Observation) -> None: ...

    def close(self) -> None: ...


@runtime_checkable
class Selective(Protocol):
    """A receiver with its own idea of what is news. Compare `messages.news`."""

    def news(
        self, seen: Observation, told: Told, wants_reminder: Callable[[AlertKey], bool]
    ) -> tuple[list[Message], Told]: ...


class Courier:
    """Callers hold `changed`, and so does the courier when it calls `forget`."""

    def __init__(
        self, receiver: Receiver, changed: threading.Condition, forget: Callable[[Message], None]
    ) -> None:
        self.receiver, self._changed, self._forget = receiver, changed, forget
        self.waiting: deque[Message] = deque()
        self.set_aside: dict[object, Message] = {}
        """Refused, by subject. They are tried again now and then, and hold nothing else up."""
        self.fault: str | None = None
        """Why the last try failed."""
        self._aside_due_s = 0.0
        self._is_closed = False
        threading.Thread(target=self._keep_delivering, name=receiver.name, daemon=True).start()

    def __len__(self) -> int:
        return len(self.waiting) + len(self.set_aside)

    def holds(self, subject: object) -> bool:
        return subject in self.set_aside or any(one.subject == subject for one in self.waiting)

    def add(self, message: Message) -> None:
        if overtaken := self.set_aside.pop(message.subject, None):
            self._forget(overtaken)
        self.waiting.append(message)
        if len(self.waiting) > MOST_WAITING:
            self._drop_one_out_of_date()
        self._changed.notify_all()

    def close(self) -> None:
        self._is_closed = True
        self._changed.notify_all()

    def _drop_one_out_of_date(self) -> None:
        on_subject = Counter(message.subject for message in self.waiting)
        for place, message in enumerate(self.waiting):
            if place and on_subject[message.subject] > 1:  # the first is on its way
                del self.waiting[place]
                self._forget(message)
                return

    def _keep_delivering(self) -> None:
        while message := self._next():
            is_taken = self._deliver(message)
            with self._changed:
                if self._is_closed:
                    return
                self.waiting.popleft()
                if is_taken or any(later.subject == message.subject for later in self.waiting):
                    self._forget(message)
                else:
                    self.set_aside[message.subject] = message
                    self._aside_due_s = time.monotonic() + _RETRY_S[1]
                self._changed.notify_all()

    def _next(self) -> Message | None:
        with self._changed:
            while not (self.waiting or self._is_closed):
                left_s = self._aside_due_s - time.monotonic()
                if self.set_aside and left_s <= 0:
                    self.waiting.extend(self.set_aside.values())
                    self.set_aside.clear()
                else:
                    self._changed.wait(left_s if self.set_aside else None)
            return None if self._is_closed else self.waiting[0]

    def _deliver(self, message: Message) -> bool:
        wait_s, refusals = _RETRY_S[0], 0
        while not self._is_closed:
            try:
                self.receiver.deliver(message)
            except DeliveryError as error:
                refusals += error.is_refusal
                name, self.fault = self.receiver.name, str(error)
                _log.warning(
                    "The %s failed (%s); %d message(s) undelivered", name, error, len(self)
                )
                if refusals == _REFUSALS_BEFORE_SETTING_ASIDE:
                    break
                with self._changed:
                    self._changed.wait_for(lambda: self._is_closed, wait_s)
                wait_s = min(2 * wait_s, _RETRY_S[1])
            else:
                self.fault = None
                return True
        return False
