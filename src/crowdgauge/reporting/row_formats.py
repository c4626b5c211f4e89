"""Rows as text, one at a time, so that they can be written as they come."""

import csv
import io
import json
import re
from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING

from crowdgauge.reporting.rows import Row
from crowdgauge.scene.measures import DENSITIES, DERIVED, LINE_MEASURES, MOVEMENT, SECONDS_TO_LIMIT

if TYPE_CHECKING:  # `--help` imports this module, and should not wait for the runtime
    from crowdgauge.scene.figures import ZoneFigures

_ZONE_COLUMNS = ("count", "low", "high", "area_m2", *(m.key for m in DENSITIES), "over")
_WATCHED_ZONE_COLUMNS = (*(m.key for m in MOVEMENT), "direction_deg", SECONDS_TO_LIMIT.key)
_LINE_COLUMNS = ("in", "out", *LINE_MEASURES, "blind_s", "blind", "over")
COUNT_COLUMNS = (
    *("source", "width", "height", "model", "count", "low", "high"),
    *("scale", "heads_too_small", "error", "doubts"),
)
WATCH_COLUMNS = ("time_s", "utc", "status", *COUNT_COLUMNS, "smoothed_count", "alerts")


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"


def spreadsheet_cell(value: object) -> object:
    """Keeps text that a spreadsheet would run as a formula as text."""
    if isinstance(value, list | dict):
        return json.dumps(value) if value else ""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def csv_line(values: Sequence[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(spreadsheet_cell, values))
    return line.getvalue().removesuffix("\r\n") + "\n"


def printable(text: object) -> str:
    """Keeps a name from moving the cursor or recolouring the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], str(text))


class RowFormatter:
    """Call `start`, `row` for each row, and `end`; together their texts are one document."""

    def __init__(
        self,
        kind: Format,
        columns: Sequence[str],
        zones: Sequence[str] = (),
        lines: Sequence[str] = (),
    ) -> None:
        self._kind, self._columns = kind, columns
        self._is_first = True
        self._parts = [("zone", zone, key) for zone in zones for key in _ZONE_COLUMNS]
        self._last_columns: tuple[str, ...] = ()
        if "time_s" in columns:  # after the others, which programs may read by their places
            self._parts += [("zone", zone, key) for zone in zones for key in _WATCHED_ZONE_COLUMNS]
            self._parts += [("line", line, key) for line in lines for key in _LINE_COLUMNS]
            self._last_columns = ("movement_error",) if self._parts else ()

    def start(self) -> str:
        if self._kind is Format.CSV:
            return csv_line([*self._columns, *map(".".join, self._parts), *self._last_columns])
        if self._kind is Format.TABLE:
            last = "time and status" if "time_s" in self._columns else "photo"
            return f"{'people':>8}  {'90% range':<15}  {last}\n"
        return "[" if self._kind is Format.JSON else ""

    def row(self, row: Row, table_lines: Sequence[str] = ()) -> str:
        """The table shows `table_lines`, or else the row as a photo's."""
        is_first, self._is_first = self._is_first, False
        if self._kind is Format.CSV:
            named = {(k, p["name"]): p for k in ("zone", "line") for p in row.get(f"{k}s", ())}
            parts = (named.get((kind, name), {}).get(key) for kind, name, key in self._parts)
            first, last = map(row.get, self._columns), map(row.get, self._last_columns)
            return csv_line([*first, *parts, *last])
        if self._kind is Format.TABLE:
            return "".join(f"{printable(line)}\n" for line in table_lines or _photo_lines(row))
        if self._kind is Format.JSON:
            return ("\n" if is_first else ",\n") + json.dumps(row)
        return json.dumps(row) + "\n"

    def end(self) -> str:
        return "\n]\n" if self._kind is Format.JSON else ""


def _photo_lines(row: Row) -> list[str]:
    from crowdgauge.counting.doubt import in_words
    from crowdgauge.scene.figures import ZoneFigures

    notes = [row["error"].removeprefix(f"{row['source']}: ")] if "error" in row else []
    notes += in_words(row.get("doubts", ()))
    whole = table_line(row.get("count"), row.get("low"), row.get("high"), row["source"], notes)
    return [whole, *(zone_line(ZoneFigures(**zone)) for zone in row.get("zones", ()))]


def zone_line(zone: "ZoneFigures") -> str:
    measures = *DERIVED, SECONDS_TO_LIMIT
    notes = [m.text(value) for m in measures if (value := m.of(zone)) is not None]
    notes += [f"OVER {zone.over.upper()}"] if zone.over else []
    notes += ["cannot be seen"] * (zone.count is None)
    return table_line(zone.count, zone.low, zone.high, f"  zone {zone.name}", notes)


def table_line(
    count: float | None, low: float | None, high: float | None, label: str, notes: Sequence[str]
) -> str:
    people = "-" if count is None else f"{count:,.0f}"
    span = "-" if low is None else f"{low:,.0f} to {high:,.0f}"
    return f"{people:>8}  {span:<15}  {label}" + (f"  ({'; '.join(notes)})" if notes else "")
