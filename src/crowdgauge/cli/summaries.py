"""The scores of one model or two, as text."""

import json
from collections.abc import Iterator, Sequence

from crowdgauge.reporting.row_formats import Format, csv_line, printable
from crowdgauge.reporting.rows import Row

SUMMARY_LABELS = {
    "model": "model",
    "split": "split",
    "folds": "folds",
    "images": "photos",
    "failed": "photos that failed",
    "heads": "labelled heads",
    "mae": "MAE",
    "mae_low": "  95% interval, from",
    "mae_high": "  to",
    "rmse": "RMSE",
    "mse": "MSE",
    "nae": "NAE",
    "bias": "bias (counted less true)",
    "game1": "GAME(1)",
    "game2": "GAME(2)",
    "game3": "GAME(3)",
    "f1": "head-point F1 within 8 px",
    "range_coverage": "range holds the truth",
    "range_width": "median range width / count",
    "mae_change": "change in MAE",
    "mae_change_low": "  95% interval, from",
    "mae_change_high": "  to",
    "p_value": "  p-value",
}
_VERDICTS = {
    "better": "The second model's error is smaller, by more than chance.",
    "worse": "The second model's error is larger, by more than chance.",
    "unclear": "These photos do not show that either model is better.",
}


def summaries_text(summaries: Sequence[Row], kind: Format) -> str:
    if kind is Format.JSON:
        return json.dumps(summaries if len(summaries) > 1 else summaries[0], indent=2) + "\n"
    if kind is Format.JSONL:
        return "".join(json.dumps(summary) + "\n" for summary in summaries)
    if kind is Format.CSV:
        rows = [row for summary in summaries for row in _flat_rows(summary)]
        columns = list(dict.fromkeys(key for row in rows for key in row))
        return csv_line(columns) + "".join(csv_line([*map(row.get, columns)]) for row in rows)
    width = max(10, *(len(summary["model"]) + 2 for summary in summaries))
    lines = list(_side_by_side(summaries, width))
    for zones in zip(*(summary.get("zones", ()) for summary in summaries), strict=True):
        lines += ["", f"zone {zones[0]['name']}", *_side_by_side(zones, width)]
    return "".join(f"{printable(line)}\n" for line in lines)


def _flat_rows(summary: Row) -> Iterator[Row]:
    yield {key: value for key, value in summary.items() if key != "zones"}
    for zone in summary.get("zones", ()):
        figures = {key: value for key, value in zone.items() if key != "name"}
        yield {"model": summary["model"], "split": summary["split"], "zone": zone["name"]} | figures


def _side_by_side(records: Sequence[Row], width: int) -> Iterator[str]:
    for key, label in SUMMARY_LABELS.items():
        values = [record.get(key) for record in records]
        if any(value is not None for value in values):
            yield f"{label:<28}{''.join(_cell(value).ljust(width) for value in values)}".rstrip()
    if verdict := records[-1].get("verdict"):
        yield _VERDICTS[verdict]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{2 if abs(value) >= 1 else 3}f}"
    return "" if value is None else str(value)
