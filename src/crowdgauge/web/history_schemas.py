"""What the history's routes take and give."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from fastapi import HTTPException
from pydantic import BaseModel, Field, create_model

from crowdgauge.scene.measures import ALERT_MEASURES, DERIVED, Level
from crowdgauge.watching.history import spreadsheet
from crowdgauge.watching.history.archive import Archive, Period
from crowdgauge.watching.history.times import LATEST, SECOND, Clock, ms_of, time_zone
from crowdgauge.watching.observation import Cause, Status

_MOST_JSON_RECORDS = 100_000
_Zone = Annotated[str | None, Field(description="Empty for the whole view")]


class _Reading(BaseModel):
    utc: datetime
    camera: str
    status: Status
    zone: str | None = Field(description="Null for the whole view")
    count: float | None
    low: float | None
    high: float | None
    over: Level | None


_DERIVED: dict[str, Any] = {m.key: (float | None, Field(description=m.unit)) for m in DERIVED}
StoredReading = create_model("StoredReading", __base__=_Reading, **_DERIVED)


@dataclass
class StoredAlert:
    utc: datetime
    camera: str
    event: Literal["raised", "cleared"]
    zone: str
    level: Level
    measure: str
    value: float
    threshold: float
    reason: Literal["figure", "removed"] | None
    cause: Cause | None
    seconds_to_limit: float | None


class RecordsQuery(BaseModel):
    since: datetime | None = None
    until: datetime | None = None
    zone: _Zone = None
    limit: int = Field(default=1000, ge=1, le=_MOST_JSON_RECORDS)
    format: Literal["json", "csv"] = "json"


class _Span(BaseModel):
    since: datetime | None = Field(default=None, description="By default, the first reading")
    until: datetime | None = Field(default=None, description="By default, now")
    last_s: float | None = Field(
        default=None,
        gt=0,
        le=1e9,
        description="In place of `since`, back to the first reading at most",
    )

    def period(self, archive: Archive, camera: str) -> Period:
        if self.since and self.last_s:
            raise HTTPException(422, "give since or last_s, not both")
        if self.since and self.until and _ms(self.since) >= _ms(self.until):
            raise HTTPException(422, "the period must start before it ends")
        now, extent = ms_of(datetime.now(UTC)), archive.extent(camera)
        # What is yet to come is no gap.
        until = min(_ms(self.until) if self.until else now, max(now, extent.until if extent else 0))
        since = min(extent.since if extent else until, until - SECOND)
        if self.last_s:
            since = max(since, until - round(self.last_s * SECOND))
        elif self.since:
            since = _ms(self.since)
        return Period(camera, max(0, since), max(until, since + 1, 1))


class SeriesQuery(_Span):
    measure: str | None = Field(default=None, json_schema_extra={"enum": [*ALERT_MEASURES]})
    zone: _Zone = None
    points: int = Field(default=600, ge=1, le=5000, description="The most steps to give")


class _Local(_Span):
    time_zone: str | None = Field(default=None, description="By default, the server's")

    def clock(self) -> Clock:
        return Clock(time_zone(self.time_zone))


class SheetQuery(_Local):
    decimal: Literal["point", "comma"] = "point"


class FiguresQuery(SheetQuery):
    step: spreadsheet.Step = "1min"


class ReportQuery(_Local):
    camera: str | None = Field(default=None, description="By default, all")


def _ms(moment: datetime) -> int:
    return min(max(0, ms_of(moment.replace(tzinfo=moment.tzinfo or UTC))), LATEST)
