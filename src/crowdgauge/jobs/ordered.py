"""Running many tasks at once, in bounded memory, with results in the order of their inputs."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from crowdgauge.counting.runtime import core_count
from crowdgauge.errors import CrowdgaugeError, PhotoError
from crowdgauge.media.photos import declared_pixels

Result = TypeVar("Result")
Task = TypeVar("Task")

AHEAD_PER_WORKER = 16
_PIXELS_IN_FLIGHT = 250_000_000


def share_cores(tasks: int) -> tuple[int, int]:
    """(workers, threads each). One task to a core is fastest, when there are enough of them."""
    workers = max(1, min(tasks, core_count()))
    return workers, core_count() // workers


def pixel_cost(photo: Path) -> int:
    try:
        return declared_pixels(photo)
    except PhotoError:
        return 0


def in_order(
    tasks: Iterable[tuple[int, Callable[[], Future[Result]]]],
    workers: int,
    ahead_per_worker: int = AHEAD_PER_WORKER,
    machines: int = 1,
) -> Generator[Result]:
    """Each task is its size in pixels and a function that starts it.

    Tasks start well ahead, so that one large photo does not leave the other workers idle.
    """
    failures: list[CrowdgaugeError] = []
    started: deque[tuple[int, Future[Result]]] = deque()
    try:
        for pixels, start in _until_failure(tasks, failures):
            while started and (
                started[0][1].done()
                or len(started) >= ahead_per_worker * workers
                or pixels + sum(n for n, future in started if not future.done())
                > machines * _PIXELS_IN_FLIGHT
            ):
                yield started.popleft()[1].result()
            started.append((pixels, start()))
        while started:
            yield started.popleft()[1].result()
        if failures:
            raise failures[0]
    finally:
        for _, future in started:
            future.cancel()


def _until_failure(tasks: Iterable[Task], failures: list[CrowdgaugeError]) -> Generator[Task]:
    """When the input breaks off, as a damaged video does, what was started still counts."""
    try:
        yield from tasks
    except CrowdgaugeError as error:
        failures.append(error)
