"""The files that an evaluation leaves behind: rows, a plot and the paper's figure."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.datasets.samples import Sample
from crowdgauge.evaluation.metrics import GAME_LEVELS, PhotoScore
from crowdgauge.evaluation.zones import heads_not_ignored
from crowdgauge.files import unused_path, write_atomically
from crowdgauge.media.photos import read_rgb
from crowdgauge.reporting.label_figures import comparison_figure
from crowdgauge.reporting.plots import BLUE, save_figure
from crowdgauge.reporting.row_formats import csv_line
from crowdgauge.scene.scene import Scene, survey

_CASES = 3


def photo_row(score: PhotoScore) -> dict[str, object]:
    figures = {"count": score.count, "low": score.low, "high": score.high}
    figures |= {"difference": score.error, "scale": score.scale}
    figures |= {f"game{level}": game for level, game in zip(GAME_LEVELS, score.game, strict=True)}
    return {
        "source": score.source,
        "true_count": score.true_count,
        **{name: None if value is None else round(value, 2) for name, value in figures.items()},
        "matched_points": score.matched_points,
        **{
            f"zone.{zone.name}.{key}": round(value, 2)
            for zone in score.zones
            for key, value in (("true_count", zone.true_count), ("count", zone.count))
        },
    }


def write_report(
    out_dir: Path, summary: Mapping[str, object], scores: Sequence[PhotoScore]
) -> None:
    write_atomically(unused_path(out_dir, "summary", ".json"), json.dumps(summary, indent=2) + "\n")
    rows = [photo_row(score) for score in scores]
    lines = [csv_line(list(rows[0])), *(csv_line(list(row.values())) for row in rows)]
    write_atomically(unused_path(out_dir, "per-image", ".csv"), "".join(lines))
    save_figure(_scatter(scores), unused_path(out_dir, "predicted-against-true", ".png"))


def write_extreme_cases(
    out_dir: Path,
    counter: CrowdCounter,
    samples: Sequence[Sample],
    scores: Sequence[PhotoScore],
    scale: float | None,
    scene: Scene | None = None,
) -> None:
    by_source = {str(sample.image_path): sample for sample in samples}
    ranked = sorted(scores, key=lambda score: abs(score.error))
    for name, cases in (("best", ranked), ("worst", ranked[::-1])):
        for place, score in enumerate(cases[:_CASES], start=1):
            sample = by_source[score.source]
            # By its path, as it was scored: a large JPEG's decoded pixels count a little apart.
            estimate = survey(counter.count(sample.image_path, scale), scene).estimate
            if scene:
                size = estimate.width, estimate.height
                sample = replace(sample, points_xy=heads_not_ignored(scene, sample.points_xy, size))
            figure = comparison_figure(sample, read_rgb(sample.image_path), estimate)
            save_figure(figure, unused_path(out_dir, f"{name}-{place}", ".jpg"))


def _scatter(scores: Sequence[PhotoScore]) -> Figure:
    figure = Figure((6, 6), layout="constrained")
    axes = figure.subplots()
    truths, counts = [s.true_count for s in scores], [s.count for s in scores]
    top = 1.05 * max(*truths, *counts, 1)
    axes.axline((0, 0), slope=1, color="grey", linewidth=1)
    axes.scatter(truths, counts, s=14, color=BLUE, alpha=0.7)
    axes.set(xlim=(0, top), ylim=(0, top), xlabel="Labelled heads", ylabel="Counted people")
    axes.grid(alpha=0.3)
    return figure
