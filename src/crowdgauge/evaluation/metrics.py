"""Scoring counts and head points against labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree

from crowdgauge.arrays import Floats, Grid, Points
from crowdgauge.counting.estimate import Estimate
from crowdgauge.counting.grids import total
from crowdgauge.counting.ranges import Tally
from crowdgauge.evaluation.zones import ZoneScore

MATCH_RADIUS_PX = 8
GAME_LEVELS = (1, 2, 3)
_BOOTSTRAP_DRAWS = 2000


@dataclass(frozen=True)
class PhotoScore:
    source: str
    true_count: int
    count: float
    low: float | None
    high: float | None
    scale: float
    tally: Tally
    quarters: tuple[tuple[int, Tally], ...]
    """The true count and the model's word, for each quarter of the picture."""
    game: tuple[float, ...]
    matched_points: int
    zones: tuple[ZoneScore, ...] = ()

    @property
    def error(self) -> float:
        return self.count - self.true_count


def score_photo(source: str, estimate: Estimate, true_xy: Points) -> PhotoScore:
    quarters = np.transpose([_in_parts(grid, 2) for grid in estimate.tallied_maps]).tolist()
    true_quarters = _heads_in_parts(true_xy, estimate, 2).tolist()
    return PhotoScore(
        source,
        len(true_xy),
        estimate.count,
        estimate.low,
        estimate.high,
        estimate.scale,
        estimate.tally(*map(total, estimate.tallied_maps)),
        tuple(zip(true_quarters, (estimate.tally(*sums) for sums in quarters), strict=True)),
        tuple(_game(estimate, true_xy, level) for level in GAME_LEVELS),
        matched_points(estimate.points_xy, true_xy),
    )


def matched_points(found_xy: Points, true_xy: Points) -> int:
    """The size of the largest one-to-one matching within MATCH_RADIUS_PX."""
    if not len(found_xy) or not len(true_xy):
        return 0
    near = KDTree(found_xy).sparse_distance_matrix(
        KDTree(true_xy), MATCH_RADIUS_PX, output_type="coo_matrix"
    )
    near.data[:] = 1  # a distance of zero is a match too
    return int((maximum_bipartite_matching(near.tocsr()) >= 0).sum())


def summarise(scores: Sequence[PhotoScore]) -> dict[str, float | None]:
    points = sum(score.true_count + round(score.count) for score in scores)
    games = np.mean([score.game for score in scores], axis=0)
    placing = {
        **{f"game{level}": game for level, game in zip(GAME_LEVELS, games, strict=True)},
        "f1": 2 * sum(score.matched_points for score in scores) / points if points else None,
    }
    return summarise_counts(scores, placing)


def summarise_counts(
    scores: Sequence[PhotoScore | ZoneScore], others: Mapping[str, float | None] | None = None
) -> dict[str, float | None]:
    errors = np.array([score.error for score in scores])
    truths = np.array([score.true_count for score in scores])
    mae_low, mae_high = mean_interval(np.abs(errors).tolist())
    figures = {
        "mae": np.abs(errors).mean(),
        "mae_low": mae_low,
        "mae_high": mae_high,
        "mse": np.square(errors).mean(),
        "rmse": np.sqrt(np.square(errors).mean()),
        "nae": (np.abs(errors)[truths > 0] / truths[truths > 0]).mean() if truths.any() else None,
        "bias": errors.mean(),
        **(others or {}),
        **_range_figures(scores),
    }
    rounded = {name: None if v is None else round(float(v), 4) for name, v in figures.items()}
    return {"images": len(scores), "heads": int(truths.sum()), **rounded}


def mean_interval(values: Sequence[float]) -> tuple[float, float]:
    """The 95% percentile-bootstrap interval of a mean, the same on every run."""
    rng, array = np.random.default_rng(0), np.asarray(values)
    means = [rng.choice(array, len(array)).mean() for _ in range(_BOOTSTRAP_DRAWS)]
    low, high = np.quantile(means, (0.025, 0.975))
    return float(low), float(high)


def _range_figures(scores: Sequence[PhotoScore | ZoneScore]) -> dict[str, float | None]:
    ranges = [(s, s.low, s.high) for s in scores if s.low is not None and s.high is not None]
    held = [low <= score.true_count <= high for score, low, high in ranges]
    widths = [(high - low) / max(score.count, 1) for score, low, high in ranges]
    return {
        "range_coverage": float(np.mean(held)) if ranges else None,
        "range_width": float(np.median(widths)) if ranges else None,
    }


def _game(estimate: Estimate, true_xy: Points, level: int) -> float:
    """Summed absolute count errors over 4^level equal cells."""
    counted = _in_parts(estimate.density_map, 2**level)
    return float(np.abs(counted - _heads_in_parts(true_xy, estimate, 2**level)).sum())


def _heads_in_parts(true_xy: Points, estimate: Estimate, parts: int) -> np.typing.NDArray[np.intp]:
    cells = np.clip((true_xy / (estimate.width, estimate.height) * parts).astype(int), 0, parts - 1)
    return np.bincount(cells[:, 1] * parts + cells[:, 0], minlength=parts**2)


def _in_parts(grid: Grid, parts: int) -> Floats:
    """A map's sums over parts x parts equal cells, row by row."""
    down, across = (_overlaps(parts, length) for length in grid.shape)
    return (down @ grid @ across.T).ravel()


def _overlaps(parts: int, cells: int) -> np.typing.NDArray[np.float32]:
    """The share of each of `cells` equal cells that lies in each of `parts` equal parts."""
    before_edge = np.linspace(0, cells, parts + 1)[:, None] - np.arange(cells)
    return np.diff(before_edge.clip(0, 1), axis=0).astype(np.float32)
