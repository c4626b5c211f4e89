"""The problems that only show when the photos are opened."""

import logging
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from crowdgauge.arrays import Floats
from crowdgauge.counting.runtime import core_count
from crowdgauge.datasets.samples import SPLITS, Dataset, Problem, Sample, Split
from crowdgauge.errors import PhotoError
from crowdgauge.media.photos import read_rgb
from crowdgauge.media.resize import resize_rgb

_THUMBNAIL_PX = 32
# Resized and recompressed copies correlate above this. Two views of one street do not.
_SAME_PHOTO = 0.97
_PROBLEMS_SHOWN = 3

_log = logging.getLogger(__name__)


class _Checked(NamedTuple):
    sample: Sample
    problems: list[Problem]
    size: tuple[int, int] | None = None
    look: Floats | None = None


def check_photos(dataset: Dataset) -> list[Problem]:
    """Decode every photo, and return all that is wrong with the data set."""
    results = _decode_all(dataset, dataset.samples)
    looks = {result.sample: result.look for result in results if result.look is not None}
    found = [problem for result in results for problem in result.problems]
    return [*dataset.problems, *found, *_duplicates(looks)]


def usable_samples(dataset: Dataset, splits: Collection[Split | None]) -> list[Sample]:
    """The samples that are safe to learn from. The rest are named in a warning."""
    problems, usable = list(dataset.problems), []
    chosen = [sample for sample in dataset.samples if sample.split in splits]
    for sample, faults, size, _ in _decode_all(dataset, chosen):
        if size is None:
            problems += faults
            continue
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


def _decode_all(dataset: Dataset, samples: list[Sample]) -> list[_Checked]:
    missing = {problem.path for problem in dataset.problems if problem.kind == "missing_image"}
    with ThreadPoolExecutor(min(4, core_count())) as pool:
        return list(pool.map(_decode, (s for s in samples if s.image_path not in missing)))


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


def _decode(sample: Sample) -> _Checked:
    try:
        rgb = read_rgb(sample.image_path)
    except PhotoError as error:
        detail = str(error).removeprefix(f"{sample.image_path}: ")
        return _Checked(sample, [Problem("unreadable_image", sample.image_path, detail)])
    grey = resize_rgb(rgb, _THUMBNAIL_PX, _THUMBNAIL_PX).mean(axis=2, dtype=np.float32)
    # Differences, because broad light and shade look alike in many photos.
    look = np.concatenate([np.diff(grey, axis=axis).ravel() for axis in (0, 1)])
    size = rgb.shape[1], rgb.shape[0]
    return _Checked(
        sample, list(_misfits(sample, *size)), size, look / (np.linalg.norm(look) + 1e-6)
    )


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
