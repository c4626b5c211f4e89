"""What the cameras have stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, islice
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from pydantic import BaseModel, Field, create_model

from crowdgauge.reporting.row_formats import csv_line
from crowdgauge.reporting.rows import Row
from crowdgauge.scene.measures import ALERT_MEASURES, DERIVED, Level
from crowdgauge.watching.history import spreadsheet
from crowdgauge.watching.history.archive import Archive, Period
from crowdgauge.watching.history.findings import Subject
from crowdgauge.watching.history.schema import COLUMNS, Table
from crowdgauge.watching.history.series import Chart, chart
from crowdgauge.watching.history.times import LATEST, SECOND, Clock, ms_of, time_zone
from crowdgauge.watching.observation import Cause, Status, utc_text
from crowdgauge.watching.sinks.history import HistoryError
from crowdgauge.watching.site import Site
from crowdgauge.web.parameters import refuse_surplus

_MOST_JSON_RECORDS = 100_000
_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}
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


class _Records(BaseModel):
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


class _Series(_Span):
    measure: str | None = Field(default=None, json_schema_extra={"enum": [*ALERT_MEASURES]})
    zone: _Zone = None
    points: int = Field(default=600, ge=1, le=5000, description="The most steps to give")


class _Local(_Span):
    time_zone: str | None = Field(default=None, description="By default, the server's")

    def clock(self) -> Clock:
        return Clock(time_zone(self.time_zone))


class _Sheet(_Local):
    decimal: Literal["point", "comma"] = "point"


class _Figures(_Sheet):
    step: spreadsheet.Step = "1min"


class _Report(_Local):
    camera: str | None = Field(default=None, description="By default, all")


def history_routes(site: Site) -> APIRouter:
    router = APIRouter(prefix="/v1")

    def check(request: Request, query: BaseModel, name: str | None = None) -> None:
        given = (key for key, _ in request.query_params.multi_items())
        refuse_surplus(given, [*type(query).model_fields])
        if name is not None and name not in site.sources and name not in names():
            raise HTTPException(404, "there is no camera of that name")

    @router.get("/history")
    def names() -> list[str]:
        """The cameras and groups, and then those that were removed but have a history."""
        try:
            with site.history.archive() as archive:
                return list(dict.fromkeys([*site.sources, *archive.cameras()]))
        except HistoryError:
            return list(site.sources)

    def serve_records(table: Table, model: type) -> None:
        @router.get(
            f"/cameras/{{name:path}}/{table}",
            name=table,
            response_model=list[model],  # type: ignore[valid-type]
            responses=_CSV,
        )
        def records(name: str, request: Request, query: Annotated[_Records, Query()]) -> Response:
            """Oldest first: the latest `limit` as JSON, or all as CSV."""
            check(request, query, name)
            span = table, name, _utc(query.since) or "0", _utc(query.until) or "A", query.zone
            if query.format == "json":
                return JSONResponse(list(site.history.read(*span, query.limit)))
            return _download(table, _csv(table, site.history.read(*span)))

    serve_records("readings", StoredReading)
    serve_records("alerts", StoredAlert)

    @router.get("/cameras/{name:path}/series")
    def series(name: str, request: Request, query: Annotated[_Series, Query()]) -> Chart:
        """Any period in steps that keep its peaks, with thresholds, alerts and gaps."""
        check(request, query, name)
        if query.measure not in (None, *ALERT_MEASURES):
            raise HTTPException(422, f"measure: use one of {', '.join(ALERT_MEASURES)}")
        with site.history.archive() as archive:
            period = query.period(archive, name)
            return chart(archive, period, query.measure, query.zone, query.points)

    @router.get("/cameras/{name:path}/figures.csv", response_class=Response, responses=_CSV)
    def figures_csv(name: str, request: Request, query: Annotated[_Figures, Query()]) -> Response:
        """For a spreadsheet: a line for each step, in local time."""
        check(request, query, name)

        def lines() -> Iterator[str]:
            with site.history.archive() as archive:
                period, commas = query.period(archive, name), query.decimal == "comma"
                spreadsheet.check_step(archive, period, query.step)
                yield from spreadsheet.figures_csv(
                    archive, period, query.step, query.clock(), commas
                )

        return _download("figures", lines())

    @router.get("/cameras/{name:path}/alerts.csv", response_class=Response, responses=_CSV)
    def alerts_csv(name: str, request: Request, query: Annotated[_Sheet, Query()]) -> Response:
        """For a spreadsheet: a line for each alert, in local time."""
        check(request, query, name)
        with site.history.archive() as archive:
            period, commas = query.period(archive, name), query.decimal == "comma"
            text = spreadsheet.alerts_csv(archive, period, query.clock(), commas)
        return _download("alerts", iter([text]))

    @router.get("/report.html", response_class=HTMLResponse)
    def report(request: Request, query: Annotated[_Report, Query()]) -> Response:
        """One page that needs nothing else, as `crowdgauge report` writes it."""
        from crowdgauge.watching.history.report import report_html  # Matplotlib is slow to load

        check(request, query, query.camera)
        clock, subjects = query.clock(), []
        with site.history.archive() as archive:
            for name in [query.camera] if query.camera else names():
                period = query.period(archive, name)
                if query.camera or name in site.sources or archive.spells(period):
                    subjects.append(Subject(name, archive, period, clock))
            page = report_html(subjects, clock)
        return HTMLResponse(page, 200, _attachment("report.html"))

    return router


def _ms(moment: datetime) -> int:
    return min(max(0, ms_of(moment.replace(tzinfo=moment.tzinfo or UTC))), LATEST)


def _utc(moment: datetime | None) -> str | None:
    if moment is None:
        return None
    try:
        return utc_text(moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC))
    except OverflowError:
        raise HTTPException(422, "since and until must be dates within years 1 to 9999") from None


def _download(stem: str, texts: Iterator[str]) -> Response:
    """The first text is taken at once, so that a refusal can still be the answer."""
    headers = _attachment(f"{stem}.csv")
    return StreamingResponse(chain([next(texts)], texts), 200, headers, "text/csv")


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def _csv(table: Table, records: Iterator[Row]) -> Iterator[str]:
    yield csv_line(COLUMNS[table])
    while batch := list(islice(records, 1000)):
        yield "".join(csv_line(list(record.values())) for record in batch)
