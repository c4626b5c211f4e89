"""Sending items in batches that grow only while the receivers are busy, so none waits in vain."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from threading import Condition, Thread
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")


class Batcher(Generic[Item]):
    def __init__(self, send: Callable[[list[Item]], Future[Any]], most_in_flight: int) -> None:
        self.most_in_flight = most_in_flight
        self._send = send
        self._waiting: deque[tuple[Item, float]] = deque()
        self._to_isolate: deque[Item] = deque()
        self._in_flight, self._is_isolating, self._is_closed = 0, False, False
        self._changed = Condition()
        Thread(target=self._run, daemon=True).start()

    def add(self, item: Item, share_of_batch: float) -> None:
        with self._changed:
            self._waiting.append((item, min(share_of_batch, 1)))
            self._changed.notify()

    def isolate(self, item: Item) -> None:
        """Send it next, alone, and with nothing else in flight."""
        with self._changed:
            self._to_isolate.append(item)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()

    def _run(self) -> None:
        for batch in iter(self._next_batch, []):
            self._send(batch).add_done_callback(self._landed)

    def _may_send(self) -> bool:
        if self._to_isolate or self._is_isolating:
            return not self._in_flight
        return bool(self._waiting) and self._in_flight < self.most_in_flight

    def _next_batch(self) -> list[Item]:
        with self._changed:
            self._changed.wait_for(lambda: self._is_closed or self._may_send())
            if self._is_closed:
                return []
            self._in_flight += 1
            self._is_isolating = bool(self._to_isolate)
            if self._is_isolating:
                return [self._to_isolate.popleft()]
            batch, room = [], 1.0
            while self._waiting and self._waiting[0][1] <= room:
                item, share = self._waiting.popleft()
                batch.append(item)
                room -= share
            return batch

    def _landed(self, _: Future[Any]) -> None:
        with self._changed:
            self._in_flight -= 1
            self._is_isolating = False
            self._changed.notify()
