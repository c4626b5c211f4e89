"""What the cameras have stored."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain, islice
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from pydantic import BaseModel

from crowdgauge.reporting.row_formats import csv_line
from crowdgauge.reporting.rows import Row
from crowdgauge.scene.measures import ALERT_MEASURES
from crowdgauge.watching.history import spreadsheet
from crowdgauge.watching.history.chart import Chart
from crowdgauge.watching.history.findings import Subject
from crowdgauge.watching.history.schema import COLUMNS, Table
from crowdgauge.watching.history.series import chart
from crowdgauge.watching.observation import utc_text
from crowdgauge.watching.sinks.history import HistoryError
from crowdgauge.watching.site import Site
from crowdgauge.web.history_schemas import (
    FiguresQuery,
    RecordsQuery,
    ReportQuery,
    SeriesQuery,
    SheetQuery,
    StoredAlert,
    StoredReading,
)
from crowdgauge.web.parameters import refuse_surplus

_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}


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
        def records(
            name: str, request: Request, query: Annotated[RecordsQuery, Query()]
        ) -> Response:
            """Oldest first: the latest `limit` as JSON, or all as CSV."""
            check(request, query, name)
            span = table, name, _utc(query.since) or "0", _utc(query.until) or "A", query.zone
            if query.format == "json":
                return JSONResponse(list(site.history.read(*span, query.limit)))
            return _download(table, _csv(table, site.history.read(*span)))

    serve_records("readings", StoredReading)
    serve_records("alerts", StoredAlert)

    @router.get("/cameras/{name:path}/series")
    def series(name: str, request: Request, query: Annotated[SeriesQuery, Query()]) -> Chart:
        """Any period in steps that keep its peaks, with thresholds, alerts and gaps."""
        check(request, query, name)
        if query.measure not in (None, *ALERT_MEASURES):
            raise HTTPException(422, f"measure: use one of {', '.join(ALERT_MEASURES)}")
        with site.history.archive() as archive:
            period = query.period(archive, name)
            return chart(archive, period, query.measure, query.zone, query.points)

    @router.get("/cameras/{name:path}/figures.csv", response_class=Response, responses=_CSV)
    def figures_csv(
        name: str, request: Request, query: Annotated[FiguresQuery, Query()]
    ) -> Response:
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
    def alerts_csv(name: str, request: Request, query: Annotated[SheetQuery, Query()]) -> Response:
        """For a spreadsheet: a line for each alert, in local time."""
        check(request, query, name)
        with site.history.archive() as archive:
            period, commas = query.period(archive, name), query.decimal == "comma"
            text = spreadsheet.alerts_csv(archive, period, query.clock(), commas)
        return _download("alerts", iter([text]))

    @router.get("/report.html", response_class=HTMLResponse)
    def report(request: Request, query: Annotated[ReportQuery, Query()]) -> Response:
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
