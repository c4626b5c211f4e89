"""What the cameras have stored."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.responses import JSONResponse, Response, StreamingResponse

from crowdgauge.reporting.row_formats import csv_line
from crowdgauge.reporting.rows import Row
from crowdgauge.watching.observation import utc_text
from crowdgauge.watching.sinks.history_schema import COLUMNS, Table
from crowdgauge.watching.site import Site, WatchedCamera
from crowdgauge.web.parameters import refuse_surplus

_MOST_JSON_RECORDS = 100_000


def history_routes(site: Site | None) -> APIRouter:
    router = APIRouter(prefix="/v1/cameras")

    def find(name: str) -> WatchedCamera:
        if site and (camera := site.cameras.get(name)):
            return camera
        raise HTTPException(404, "there is no camera of that name")

    @router.get("/{name:path}/{table}", response_model=list[Row])
    def history(
        camera: Annotated[WatchedCamera, Depends(find)],
        table: Table,
        request: Request,
        since: datetime | None = None,
        until: datetime | None = None,
        zone: Annotated[str | None, Query(description="Empty for the whole view")] = None,
        limit: Annotated[int, Query(ge=1, le=_MOST_JSON_RECORDS)] = 1000,
        kind: Annotated[Literal["json", "csv"], Query(alias="format")] = "json",
    ) -> Response:
        """Stored readings or alerts, oldest first: the latest `limit` as JSON, or all as CSV."""
        assert site is not None
        given = (name for name, _ in request.query_params.multi_items())
        refuse_surplus(given, ("since", "until", "zone", "limit", "format"))
        span = table, camera.entry.name, _utc(since) or "0", _utc(until) or "A", zone
        if kind == "json":
            return JSONResponse(list(site.history.read(*span, limit)))
        attachment = {"Content-Disposition": f'attachment; filename="{table}.csv"'}
        return StreamingResponse(_csv(table, site.history.read(*span)), 200, attachment, "text/csv")

    return router


def _utc(moment: datetime | None) -> str | None:
    if moment is None:
        return None
    try:
        return utc_text(moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC))
    except OverflowError:
        raise HTTPException(422, "since and until must be dates within years 1 to 9999") from None


def _csv(table: Table, records: Iterator[Row]) -> Iterator[str]:
    yield csv_line(COLUMNS[table])
    while batch := list(islice(records, 1000)):
        yield "".join(csv_line(list(record.values())) for record in batch)
