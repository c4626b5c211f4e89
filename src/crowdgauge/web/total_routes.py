"""One total from uploaded photos or a video. Nothing of them outlives the request."""

import asyncio
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, Form, HTTPException, Request, UploadFile
from fastapi.responses import JSONResponse, Response
from PIL import Image
from pydantic import BaseModel, Field

from crowdgauge.counting.counter import CrowdCounter
from crowdgauge.counting.doubt import Reason
from crowdgauge.media.photos import MAX_PIXELS
from crowdgauge.reporting.overlay import jpeg
from crowdgauge.reporting.review_rows import rows_csv
from crowdgauge.reporting.rows import Row
from crowdgauge.totals import drawing
from crowdgauge.totals.total import COLUMNS, Part, Total, error_row, total
from crowdgauge.totals.views import OpenFile, TotalError
from crowdgauge.web.counters import Counters
from crowdgauge.web.guard import MAX_UPLOAD_BYTES
from crowdgauge.web.parameters import refuse_surplus
from crowdgauge.web.schemas import UPLOAD_REFUSALS, Refusal


class PictureShare(BaseModel):
    source: str
    time_s: float | None = Field(description="For a video's frame")
    count: float = Field(description="The people who were counted in this picture and no other")
    share_used: float = Field(description="Of its area, from 0 to 1")


class TotalRow(BaseModel):
    """The same row as `crowdgauge total --format json` gives."""

    source: str
    model: str
    count: float
    low: float | None = Field(description="The 90% range; null for an uncalibrated model")
    high: float | None
    doubts: list[Reason]
    poor_joins: list[tuple[int, int]] = Field(description="Pictures, from 1, that line up poorly")
    pictures: list[PictureShare]
    model_sha256: str
    row_version: int


class NoTotal(Refusal):
    not_joined: list[str] | None = Field(default=None, description="The pictures that do not join")


_REFUSALS: dict[int | str, dict[str, Any]] = UPLOAD_REFUSALS | {
    422: {"model": NoTotal, "description": "A picture cannot be read, or does not join the others"}
}


@dataclass
class _Upload:
    request: Request
    image: Annotated[list[UploadFile], File(description="Each photo, or a video")]
    model: Annotated[str | None, Form(description="One of /v1/models")] = None


_UploadForm = Annotated[_Upload, Depends()]


def total_routes(counters: Counters) -> APIRouter:
    router = APIRouter(prefix="/v1")

    async def total_then(upload: _Upload, answer: Callable[[Total], Row]) -> Response:
        fields = (await upload.request.form()).multi_items()
        refuse_surplus(["image", *(key for key, _ in fields if key != "image")], ("image", "model"))
        if misplaced := upload.request.query_params:
            raise HTTPException(422, f"{min(misplaced)[:100]}: give fields in the form")
        files = [OpenFile(_name_of(one), one.file) for one in upload.image]
        has_left = asyncio.ensure_future(upload.request.receive())

        def go_on(*_: int) -> None:
            if has_left.done():
                raise HTTPException(499, "the client has left")

        def job(counter: CrowdCounter) -> Response:
            go_on()
            try:
                return JSONResponse(answer(total(files, counter, go_on)))
            except TotalError as error:
                return JSONResponse(error_row((file.name for file in files), error), 422)

        try:  # as the largest photo, so that totals take turns and leave cores for others
            return await counters.run(upload.model, MAX_PIXELS, None, job)
        finally:
            has_left.cancel()

    @router.post("/total", response_model=TotalRow, responses=_REFUSALS)
    async def one_total(upload: _UploadForm) -> Response:
        """Count overlapping photos, or a panning video, with each place counted once."""
        return await total_then(upload, lambda found: found.row)

    @router.post("/total/preview", include_in_schema=False)
    async def preview(upload: _UploadForm) -> Response:
        return await total_then(upload, _for_the_page)

    @router.get("/total/limits", include_in_schema=False)
    async def limits() -> dict[str, int]:
        return {"bytes": MAX_UPLOAD_BYTES}

    return router


def _name_of(upload: UploadFile) -> str:
    """A form sends a name's quotes as %22."""
    return (upload.filename or "image").replace("%22", '"')


def _for_the_page(found: Total) -> Row:
    joined = drawing.joined_picture(found)
    return {
        "row": found.row,
        "csv": rows_csv([found.row], COLUMNS).decode(),
        "cautions": found.cautions,
        "size": found.map_size,
        "photo": f"data:image/jpeg;base64,{_base64(Image.fromarray(joined))}",
        "marked": _base64(drawing.draw_total(found, joined)),
        "parts": [_marks(number, part) for number, part in enumerate(found.parts)],
    }


def _marks(number: int, part: Part) -> Row:
    return {
        "name": part.view.name,
        "count": part.count,
        "colour": drawing.colour_of(number),
        "outlines": [outline.round(1).tolist() for outline in drawing.outlines(part)],
        "label": drawing.label_place(part).tolist() if part.estimate else None,
        "dots": drawing.dots(part).round(1).tolist(),
    }


def _base64(picture: Image.Image) -> str:
    return b64encode(jpeg(picture)).decode()
