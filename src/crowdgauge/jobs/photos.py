"""Counting many photos: in order, in flat memory, and resumably."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.errors import PhotoError
from crowdgauge.jobs.ordered import AHEAD_PER_WORKER, in_order, share_cores
from crowdgauge.jobs.photo_outputs import PhotoOutputs
from crowdgauge.jobs.photo_task import Counted, PhotoTask, failure
from crowdgauge.media.addresses import url_scheme, without_secrets
from crowdgauge.media.finding import find_photos
from crowdgauge.media.photos import read_photo_file
from crowdgauge.reporting.rows import Row
from crowdgauge.scene.scene import SceneSource, load_scene

_Submit = Callable[[str, bytes], Future[Counted]]


@dataclass(frozen=True)
class CountOptions:
    model: str | os.PathLike[str] = "fast"
    scene: SceneSource | None = None
    points: bool = False
    scale: float | None = None
    out_dir: Path | None = None
    """Where heat maps, density arrays, labels and the result log go."""
    log: Path | None = None
    """A result log. Photos that it already holds are not counted again."""
    cluster: str | None = None
    """The address of a Dask scheduler."""


def count_photos(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    options: CountOptions | None = None,
) -> Generator[Row]:
    """Count files, folders and patterns. Yields a row for each photo, failed ones included."""
    options = options or CountOptions()
    arguments = [paths] if isinstance(paths, str | os.PathLike) else paths
    return count_sources(find_photos(arguments), options)


def count_sources(sources: Sequence[str], options: CountOptions) -> Generator[Row]:
    workers, threads = share_cores(len(sources))
    task = PhotoTask(
        CrowdCounter(options.model, threads),
        None if options.scene is None else load_scene(options.scene),
        options.points,
        options.scale,
        pictures=options.out_dir is not None,
    )
    with ExitStack() as stack:
        to_label = sources if options.points else ()
        outputs = stack.enter_context(PhotoOutputs(options.out_dir, options.log, to_label))
        submit: _Submit
        machines, ahead = 1, AHEAD_PER_WORKER
        if options.cluster:
            from crowdgauge.jobs.cluster import Cluster

            cluster = stack.enter_context(closing(Cluster(options.cluster, task)))
            submit, workers, machines = cluster.submit, cluster.threads, cluster.machines
            ahead = cluster.AHEAD_PER_THREAD
        else:
            pool = stack.enter_context(ThreadPoolExecutor(workers))

            def submit(source: str, content: bytes, /) -> Future[Counted]:
                return pool.submit(task, source, content)

        starts = (_prepare(source, task, submit, outputs) for source in sources)
        for counted in stack.enter_context(closing(in_order(starts, workers, ahead, machines))):
            outputs.add_labels(counted.row)
            yield counted.row


def _prepare(
    source: str, task: PhotoTask, submit: _Submit, outputs: PhotoOutputs
) -> tuple[int, Callable[[], Future[Counted]]]:
    if url_scheme(source):
        cause = PhotoError("an address, not a file. `crowdgauge watch` counts cameras.")
        return 0, partial(_finished, failure(without_secrets(source), cause))
    try:
        pixels, content = _read(source)
    except PhotoError as error:
        return 0, partial(_finished, failure(source, error))
    if earlier := outputs.earlier_row(source, partial(task.provenance, content)):
        return 0, partial(_finished, Counted(earlier))
    return pixels, lambda: outputs.store_when_done(submit(source, content), source)


def _read(source: str) -> tuple[int, bytes]:
    if os.path.isdir(source) and os.access(source, os.R_OK):
        raise PhotoError(f"{source}: the folder holds no photos")
    if Path(source).suffix.lower() in (".mp4", ".mov", ".avi", ".mkv", ".webm"):
        raise PhotoError(f"{source}: a video. `crowdgauge watch` counts those.")
    return read_photo_file(source)


def _finished(counted: Counted) -> Future[Counted]:
    future: Future[Counted] = Future()
    future.set_result(counted)
    return future
