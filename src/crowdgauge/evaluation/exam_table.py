"""The exam's results, one row a paper."""

import csv
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from crowdgauge.counting.ranges import RangeCalibration, Tally
from crowdgauge.evaluation.exam import Answer
from crowdgauge.evaluation.metrics import summarise
from crowdgauge.evaluation.range_fit import ranges_left_out
from crowdgauge.files import write_atomically
from crowdgauge.reporting.row_formats import csv_line

_NAMES = ("model", "paper")


def exam_rows(
    model: str, answers: Sequence[Answer], own: RangeCalibration, fitted_to: Collection[str]
) -> list[dict[str, Any]]:
    """`own` is the model's range, and `fitted_to` names the sources that it was fitted to."""
    left_out = ranges_left_out(answers, fitted_to)
    papers = groupby(answers, lambda answer: answer.paper.name)
    return [
        {"model": model, "paper": name, **_figures(list(paper), own, left_out)}
        for name, paper in papers
    ]


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    write_atomically(path, "".join(map(csv_line, lines)))


def read_table(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [
            {
                key: text if key in _NAMES else json.loads(text or "null")
                for key, text in row.items()
            }
            for row in csv.DictReader(file)
        ]


def _figures(
    answers: list[Answer], own: RangeCalibration, left_out: Mapping[str, RangeCalibration]
) -> dict[str, Any]:
    scores = [answer.score for answer in answers]
    summary, counts = summarise(scores), np.array([score.count for score in scores])
    people = np.mean([score.true_count for score in scores])
    unseen = [(left_out.get(source, own), score) for _, source, score in answers]
    widths = [np.ptp(own.around(score.tally)) / max(score.count, 1) for score in scores]
    figures = {
        "mean_people": people,
        **{key: summary[key] for key in ("mae", "mae_low", "mae_high", "rmse", "bias")},
        "error_percent": 100 * (summary["mae"] or 0) / people if people else None,
        "count_p99": None if people else np.quantile(counts, 0.99),
        "count_worst": None if people else counts.max(),
        "f1": summary["f1"] if people else None,
        "range_holds_percent": _held((r, s.true_count, s.tally) for r, s in unseen),
        "quarters_hold_percent": _held((r, *part) for r, s in unseen for part in s.quarters),
        "shipped_range_holds_percent": _held((own, s.true_count, s.tally) for s in scores),
        "range_width_percent": 100 * np.median(widths) if people else None,
    }
    rounded = {key: v if v is None else round(float(v), 3) for key, v in figures.items()}
    return {"pictures": len(scores), **rounded}


def _held(cases: Iterable[tuple[RangeCalibration, int, Tally]]) -> float:
    ranges = [(*calibration.around(tally), truth) for calibration, truth, tally in cases]
    return 100 * fmean(low <= truth <= high for low, high, truth in ranges)
