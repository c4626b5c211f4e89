"""The problems that only show when the photos are opened."""

import logging
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations

import numpy as np

from crowdgauge.arrays import Floats
from crowdgauge.counting.runtime import core_count
from crowdgauge.datasets.samples import SPLITS, Dataset, Problem, Sample, Split
from crowdgauge.errors import PhotoError
from crowdgauge.media.photos import photo_size, read_rgb
from crowdgauge.media.resize import resize_rgb

_THUMBNAIL_PX = 32
# Resized and recompressed copies correlate above this. Two views of one street do not.
_SAME_PHOTO = 0.97
_PROBLEMS_SHOWN = 3

_log = logging.getLogger(__name__)


def check_photos(dataset: Dataset) -> list[Problem]:
    """Decode every photo, and return all that is wrong with the data set."""
    samples = _with_photos(dataset, dataset.samples)
    with ThreadPoolExecutor(min(4, core_count())) as pool:
        results = list(pool.map(_check_sample, samples))
    looks = {s: look for s, (_, look) in zip(samples, results, strict=True) if look is not None}
    found = [problem for problems, _ in results for problem in problems]
    return [*dataset.problems, *found, *_duplicates(looks)]


def usable_samples(dataset: Dataset, splits: Collection[Split | None]) -> list[Sample]:
    """The samples that are safe to learn from. The rest are named in a warning."""
    problems, usable = list(dataset.problems), []
    for sample in _with_photos(dataset, [s for s in dataset.samples if s.split in splits]):
        try:
            size = photo_size(sample.image_path)
        except PhotoError as error:
            problems.append(_unreadable(sample, error))
            continue
        faults = list(_misfits(sample, *size))
        # A few points just outside are common. Many mean labels made for another size or turn.
        slack = 0.05 * np.array(size)
        astray = ((sample.points_xy < -slack) | (sample.points_xy > size + slack)).any(axis=1)
        if sample.declared_size not in (None, size) or astray.sum() > 0.1 * len(astray):
            problems += [replace(p, detail=f"{p.detail}, so it is left out") for p in faults]
        else:
            usable.append(sample)
    warn_of(dataset, problems)
    return usable


def warn_of(dataset: Dataset, problems: list[Problem]) -> None:
    for problem in problems[:_PROBLEMS_SHOWN]:
        _log.warning("%s", problem)
    if (more := len(problems) - _PROBLEMS_SHOWN) > 0:
        _log.warning("%s: %d more problems; `crowdgauge inspect` lists them", dataset.path, more)


def _with_photos(dataset: Dataset, samples: list[Sample]) -> list[Sample]:
    missing = {problem.path for problem in dataset.problems if problem.kind == "missing_image"}
    return [sample for sample in samples if sample.image_path not in missing]


def _misfits(sample: Sample, width: int, height: int) -> Iterator[Problem]:
    if sample.declared_size not in (None, (width, height)):
        assert sample.declared_size is not None
        declared = "×".join(map(str, sample.declared_size))
        detail = f"labelled as {declared}, but the upright photo is {width}×{height}"
        yield Problem("size_differs", sample.image_path, detail)
    outside = ((sample.points_xy < 0) | (sample.points_xy > (width, height))).any(axis=1)
    if outside.any():
        x, y = sample.points_xy[outside][0]
        detail = f"{outside.sum()} point(s) outside the {width}×{height} photo, as ({x:g}, {y:g})"
        yield Problem("point_outside", sample.image_path, detail)


def _unreadable(sample: Sample, error: PhotoError) -> Problem:
    detail = str(error).removeprefix(f"{sample.image_path}: ")
    return Problem("unreadable_image", sample.image_path, detail)


def _check_sample(sample: Sample) -> tuple[list[Problem], Floats | None]:
    try:
        rgb = read_rgb(sample.image_path)
    except PhotoError as error:
        return [_unreadable(sample, error)], None
    grey = resize_rgb(rgb, _THUMBNAIL_PX, _THUMBNAIL_PX).mean(axis=2, dtype=np.float32)
    # Differences, because broad light and shade look alike in many photos.
    look = np.concatenate([np.diff(grey, axis=axis).ravel() for axis in (0, 1)])
    return list(_misfits(sample, rgb.shape[1], rgb.shape[0])), look / (np.linalg.norm(look) + 1e-6)


def _duplicates(looks: dict[Sample, Floats]) -> Iterator[Problem]:
    groups = ([sample for sample in looks if sample.split == split] for split in SPLITS)
    for earlier, later in combinations(filter(None, groups), 2):
        known = np.stack([looks[sample] for sample in earlier])
        for sample in later:
            likeness = known @ looks[sample]
            if likeness.max() > _SAME_PHOTO:
                twin = earlier[likeness.argmax()]
                detail = (
                    f"in {sample.split}, and the same photo as {twin.image_path} in {twin.split}"
                )
                yield Problem("duplicate_across_splits", sample.image_path, detail)
