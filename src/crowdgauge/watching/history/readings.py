"""A camera's rows as the history stores them: a reading for the view, each zone and each line."""

from collections.abc import Iterator

from crowdgauge.reporting.rows import Row
from crowdgauge.watching.history.schema import FIGURES, STORED_READING
from crowdgauge.watching.history.times import SECOND, ms_of

Reading = tuple[object, ...]
"""In the order of `STORED_READING`."""


def time_of(row: Row) -> int:
    """A recording with no start time begins in 1970."""
    return ms_of(row["utc"]) if row.get("utc") else round(float(row["time_s"]) * SECOND)


class ReadingMaker:
    """For one run of one camera. Totals may be carried over or reset, so their rises are stored."""

    def __init__(self, camera: str) -> None:
        self._camera = camera
        self._totals: dict[tuple[str, str], int] = {}

    def __call__(self, row: Row, utc: str, lasts_s: float | None = None) -> Iterator[Reading]:
        """`lasts_s` is how long the row speaks for the crowd, if no other follows."""
        shared = {"utc": utc, "camera": self._camera, "status": row["status"], "lasts_s": lasts_s}
        parts = [{key: row.get(key) for key in ("count", "low", "high")}]
        for zone in row.get("zones", ()):
            parts.append({"zone": zone["name"]} | {key: zone.get(key) for key in FIGURES})
        parts += [self._of_line(line, row["status"]) for line in row.get("lines", ())]
        return (tuple(map((shared | part).get, STORED_READING)) for part in parts)

    def _of_line(self, line: Row, status: str) -> Row:
        reading = {"line": line["name"], "status": "ok", "over": line.get("over")}
        if line["blind"]:
            reading["status"] = "unseen" if status == "ok" else status
        for way in ("in", "out"):
            key, total = (line["name"], way), line[way] or 0
            is_known = key in self._totals and not line["blind"]
            rise, self._totals[key] = max(0, total - self._totals.get(key, total)), total
            reading[f"went_{way}"] = rise if rise or is_known else None
            reading[f"{way}_per_min"] = line[f"{way}_per_min"]
        return reading
