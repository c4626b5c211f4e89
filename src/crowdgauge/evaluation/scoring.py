"""Counting labelled photos the way a user would, and scoring each."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Literal

from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.datasets.samples import Dataset, Sample, Split
from crowdgauge.errors import LabelError, PhotoError, SceneError
from crowdgauge.evaluation.metrics import PhotoScore, score_photo
from crowdgauge.evaluation.zones import heads_not_ignored, score_zones
from crowdgauge.jobs.ordered import in_order, pixel_cost, share_cores
from crowdgauge.scene.scene import Scene, survey


def default_split(dataset: Dataset) -> Split | Literal["all"]:
    """The test split, else the validation split (test labels may be withheld), else all."""
    held_out: tuple[Split, ...] = ("test", "val")
    return next((split for split in held_out if dataset.split(split)), "all")


def choose_samples(
    dataset: Dataset, split: Split | Literal["all"], skip: Sequence[str] = ()
) -> list[Sample]:
    """The split's samples, less those whose file name, with or without suffix, is in `skip`."""
    samples = dataset.split(split)
    if not samples:
        hint = "" if split == "all" else ". `crowdgauge inspect` lists its splits."
        raise LabelError(f"{dataset.path}: no labelled photos in the split {split!r}{hint}")
    for name in skip:
        kept = [s for s in samples if name not in (s.image_path.name, s.image_path.stem)]
        if len(kept) == len(samples):
            raise LabelError(f"{dataset.path}: there is no photo {name!r} to skip")
        samples = kept
    return samples


def score_samples(
    model: str | os.PathLike[str],
    samples: Sequence[Sample],
    scale: float | None = None,
    scene: Scene | None = None,
) -> Iterator[PhotoScore | PhotoError]:
    """One result for each sample, in order. A photo that cannot be scored gives its error."""
    workers, threads = share_cores(len(samples))
    score = partial(score_sample, CrowdCounter(model, threads), scale=scale, scene=scene)
    with ThreadPoolExecutor(workers) as pool:
        tasks = ((pixel_cost(s.image_path), partial(pool.submit, score, s)) for s in samples)
        yield from in_order(tasks, workers)


def score_sample(
    counter: CrowdCounter, sample: Sample, scale: float | None = None, scene: Scene | None = None
) -> PhotoScore | PhotoError:
    source = str(sample.image_path)
    try:
        seen = survey(counter.count(sample.image_path, scale), scene)
    except PhotoError as error:
        return error
    except SceneError as error:
        return PhotoError(f"{source}: {error}")
    if scene is None:
        return score_photo(source, seen.estimate, sample.points_xy)
    heads = heads_not_ignored(scene, sample.points_xy, (seen.estimate.width, seen.estimate.height))
    return replace(score_photo(source, seen.estimate, heads), zones=score_zones(scene, seen, heads))
