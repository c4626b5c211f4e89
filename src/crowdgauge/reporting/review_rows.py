"""The rows of photos that a user has worked on."""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from crowdgauge.checking.review import Review
from crowdgauge.datasets.writers import label_writer
from crowdgauge.reporting.row_formats import COUNT_COLUMNS, Format, RowFormatter
from crowdgauge.reporting.rows import Row, provenance, rounded, survey_row

_PEOPLE = ("count", "low", "high", "model_count", "checked_count", "checked_low", "checked_high")
_WORK_COLUMNS = (
    *("model_count", "dots_added", "dots_removed"),
    *("checked_count", "checked_low", "checked_high", "checked_tiles", "checked_heads"),
)


def review_row(review: Review, points: bool = False) -> Row:
    """The row of `crowdgauge count`, with more keys once there are corrections or a check."""
    counted, scene = review.work.counted, review.scene
    row = {"source": counted.source, **survey_row(review.survey, False, zones=scene is not None)}
    if points:
        row["points"] = review.corrected.dots.tolist()
    if review.is_corrected:
        row["model_count"] = review.uncorrected.count
        row |= {"dots_added": review.corrected.added, "dots_removed": review.corrected.removed}
    if review.checked:
        _, heads = review.tile_counts
        total = asdict(review.checked) | {"tiles": len(heads), "heads": sum(heads)}
        row |= {f"checked_{key}": value for key, value in total.items()}
    hashes = counted.photo_sha256, counted.model_sha256
    return rounded(row) | provenance(*hashes, scene, points) | {"version": counted.version}


def rows_csv(rows: Sequence[Row], columns: Sequence[str] = COUNT_COLUMNS + _WORK_COLUMNS) -> bytes:
    """For a spreadsheet: whole people, and the mark by which it knows UTF-8."""
    zones = dict.fromkeys(zone["name"] for row in rows for zone in row.get("zones", ()))
    table = RowFormatter(Format.CSV, columns, list(zones))
    whole = (_whole(row) | {"zones": list(map(_whole, row.get("zones", ())))} for row in rows)
    return (table.start() + "".join(map(table.row, whole))).encode("utf-8-sig", "replace")


def points_csv(review: Review) -> bytes:
    counted = review.work.counted
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "points.csv")
        with label_writer(table, table.with_suffix(".xml"), table.parent) as add:
            add(
                table.parent / Path(counted.source).name,
                counted.size,
                review.corrected.dots.tolist(),
            )
        return table.read_bytes()


def _whole(row: Row) -> Row:
    return row | {key: round(row[key]) for key in _PEOPLE if isinstance(row.get(key), float)}
