"""Sending items in batches that grow only while the receivers are busy, so none waits in vain."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from threading import Condition, Thread
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")


class Batcher(Generic[Item]):
    def __init__(
        self, send: Callable[[list[Item]], Future[Any]], most_in_flight: int, batch_size: int
    ) -> None:
        self._send, self._free, self._batch_size = send, most_in_flight, batch_size
        self._waiting: deque[tuple[Item, int]] = deque()
        self._changed, self._closed = Condition(), False
        Thread(target=self._run, daemon=True).start()

    def add(self, item: Item, size: int) -> None:
        """An item as large as a whole batch travels alone."""
        with self._changed:
            self._waiting.append((item, min(size, self._batch_size)))
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _run(self) -> None:
        while batch := self._next_batch():
            self._send(batch).add_done_callback(self._landed)

    def _next_batch(self) -> list[Item]:
        batch, room = [], self._batch_size
        with self._changed:
            self._changed.wait_for(lambda: self._closed or (self._waiting and self._free))
            self._free -= 1
            while not self._closed and self._waiting and self._waiting[0][1] <= room:
                item, size = self._waiting.popleft()
                batch.append(item)
                room -= size
        return batch

    def _landed(self, _: Future[Any]) -> None:
        with self._changed:
            self._free += 1
            self._changed.notify()
