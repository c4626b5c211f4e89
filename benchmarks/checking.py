"""How much checking by sampling improves a count. The true labels stand in for the user."""

from collections.abc import Iterator

import numpy as np
from harness import Bench, Figure, main

import crowdgauge
from crowdgauge.checking.tiles import Tiling
from crowdgauge.checking.total import ADVISED_TILES, FEWEST_TILES, checked_total, in_box
from crowdgauge.datasets.recognise import read_dataset
from crowdgauge.media.photos import read_rgb

# These are in ShanghaiTech's train split too.
TRAINED_ON = {"16", "25", "28", "32", "41", "46", "49"}
DRAWS, MOST_TILES, HEADS = 40, 128, 250


def ucf_cc_50(bench: Bench) -> Iterator[Figure]:
    for model in bench.models:
        photos = list(_counted(bench, model))
        draws = [_draws(*photo) for photo in photos]
        alone = np.array([(e.count, e.low, e.high) for e, _, _ in photos])
        truths = np.array([len(heads) for _, _, heads in photos])
        error_alone = np.abs(alone[:, 0] - truths).mean()
        yield from _scores(f"{model} alone, {len(photos)} photos", alone[:, None], truths)
        results = np.array([[_checked(*draw, heads=HEADS) for draw in of] for of in draws])
        yield from _scores(f"{model}, {HEADS} heads", results, truths, error_alone / 2)
        for tiles in FEWEST_TILES, ADVISED_TILES, 2 * ADVISED_TILES:
            fixed = np.array([[_checked(*draw, tiles=tiles) for draw in of] for of in draws])
            yield from _scores(f"{model}, {tiles} tiles", fixed, truths)
        worst = int(np.argmin(alone[:, 0] / truths))
        name = f"{model}, its worst miss ({alone[worst, 0]:.0f} of {truths[worst]}), {HEADS} heads"
        yield from _scores(name, results[[worst]], truths[[worst]])


def missed_crowds(bench: Bench) -> Iterator[Figure]:
    """The model's maps are wiped, doubt and all, over the photo or over its denser half."""
    photos = list(_counted(bench, bench.models[0]))
    truths = np.array([len(heads) for _, _, heads in photos])
    for name, wipe in ("whole photo missed", _wiped), ("denser half missed", _half_wiped):
        draws = [_draws(wipe(estimate), rgb, heads) for estimate, rgb, heads in photos]
        results = np.array([[_checked(*draw, heads=HEADS) for draw in of] for of in draws])
        yield from _scores(f"{name}, {HEADS} heads", results, truths)


def _wiped(estimate):
    return estimate.keeping(lambda *shape: np.zeros(shape, np.float32))


def _half_wiped(estimate):
    top, bottom = (half.sum() for half in np.array_split(estimate.density_map, 2))
    return estimate.keeping(
        lambda rows, _: ((np.arange(rows) < rows / 2) != (top > bottom))[:, None].astype(np.float32)
    )


def _counted(bench: Bench, model: str):
    counter = crowdgauge.load(model)
    for sample in read_dataset(bench.data / "UCF_CC_50").samples:
        if sample.image_path.stem not in TRAINED_ON:
            estimate = counter.count(sample.image_path)
            # A few labels lie just outside their photo.
            heads = np.clip(sample.points_xy, 0, (estimate.width - 0.1, estimate.height - 0.1))
            yield estimate, read_rgb(sample.image_path), heads


def _draws(estimate, rgb, heads):
    tiling, dots, draws = Tiling(estimate, rgb), estimate.points_xy, []
    seeds = np.random.default_rng(len(heads)).integers(2**32, size=DRAWS)
    for boxes in (tiling.draw(seed, MOST_TILES) for seed in seeds):
        counts = ([len(in_box(points, box)) for box in boxes] for points in (dots, heads))
        draws.append((len(dots), len(tiling), *counts))
    return draws


def _checked(dots_in_all, tiles_in_all, dots, found, tiles=None, heads=None):
    """Stop after so many tiles, or at the one that brings the heads nearest to so many."""
    tiles = tiles or max(FEWEST_TILES, np.argmin(np.abs(np.cumsum(found) - heads)) + 1)
    total = checked_total(dots_in_all, tiles_in_all, dots[:tiles], found[:tiles])
    return total.count, total.low, total.high, sum(found[:tiles]), len(found[:tiles])


def _scores(name, results, truths, most_error=None) -> Iterator[Figure]:
    """`results` is photos x draws x figures."""
    count, low, high, *effort = np.moveaxis(results, 2, 0)
    truths = truths[:, None]
    holds = 100 * ((low <= truths) & (truths <= high)).mean()
    yield Figure(f"{name}: mean error", np.abs(count - truths).mean(), "people", at_most=most_error)
    yield Figure(f"{name}: bias", 100 * (count.mean() / truths.mean() - 1), "%")
    yield Figure(f"{name}: range holds", holds, "%", *((85, 95) if most_error else ()))
    yield Figure(f"{name}: range's width", (high - low).mean(), "people")
    for what, spent in zip(("heads", "tiles"), effort, strict=False):
        yield Figure(f"{name}: {what} checked", spent.mean())


if __name__ == "__main__":
    main(__doc__, [ucf_cc_50, missed_crowds])
