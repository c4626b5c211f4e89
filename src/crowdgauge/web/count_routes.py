"""Counting an uploaded photo. Nothing of it outlives the request."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Annotated, TypeVar

from fastapi import APIRouter, Depends, File, Form, HTTPException, Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, Response

from crowdgauge.checking.counted import CountedPhoto
from crowdgauge.counting.counter import SCALE_LIMITS, CrowdCounter
from crowdgauge.errors import SceneError
from crowdgauge.jobs.photo_task import PhotoTask
from crowdgauge.media.photos import declared_pixels
from crowdgauge.media.picture import Picture
from crowdgauge.reporting.overlay import jpeg
from crowdgauge.reporting.rows import Row
from crowdgauge.scene.figures import Survey
from crowdgauge.scene.scene import parse_scene
from crowdgauge.schema import MAX_SETTINGS_BYTES
from crowdgauge.web.counters import Counters
from crowdgauge.web.parameters import refuse_surplus
from crowdgauge.web.preview import photo_layers, survey_layers
from crowdgauge.web.schemas import UPLOAD_REFUSALS, CountRow
from crowdgauge.web.work_routes import work_routes

Answer = TypeVar("Answer")


@dataclass
class _Upload:
    request: Request
    image: Annotated[UploadFile, File(description="The photo")]
    scene: Annotated[UploadFile | str | None, Form(description="A scene file, or its JSON")] = None
    model: Annotated[str | None, Form(description="One of /v1/models")] = None
    points: Annotated[bool, Form(description="Add each head's position")] = False
    scale: Annotated[float | None, Form(ge=SCALE_LIMITS[0], le=SCALE_LIMITS[1])] = None

    def scene_text(self) -> bytes:
        if self.scene is None or isinstance(self.scene, str):
            return (self.scene or "").encode(errors="replace")
        text = self.scene.file.read(MAX_SETTINGS_BYTES + 1)
        if len(text) > MAX_SETTINGS_BYTES:
            raise SceneError("scene: larger than the limit of 4 MiB")
        return text


_UploadForm = Annotated[_Upload, Depends()]


async def _refuse_unknown_fields(request: Request) -> None:
    form = await request.form()
    known = [field.name for field in fields(_Upload) if field.name != "request"]
    refuse_surplus((name for name, _ in form.multi_items()), known)
    if misplaced := request.query_params.keys() & known:
        raise HTTPException(422, f"{min(misplaced)}: must be a form field, not part of the address")
    if isinstance(form.get("image"), str):
        raise HTTPException(422, "image: must be a file, as in `-F image=@photo.jpg`")


def count_routes(counters: Counters) -> APIRouter:
    router = APIRouter(prefix="/v1", dependencies=[Depends(_refuse_unknown_fields)])

    async def count_then(
        upload: _Upload, answer: Callable[[PhotoTask, Picture, Survey, Row], Answer]
    ) -> Answer:
        name = upload.image.filename or "image"
        # Bad photos are refused before they queue, and good ones wait on disk, not in memory.
        pixels = await run_in_threadpool(declared_pixels, upload.image.file, name)
        # With the body read, the only message that can come is that the client has left.
        has_left = asyncio.ensure_future(upload.request.receive())

        def go_on() -> None:
            if has_left.done():
                raise HTTPException(499, "the client has left")

        def job(counter: CrowdCounter) -> Answer:
            go_on()
            scene = parse_scene(text) if (text := upload.scene_text()) else None
            go_on()
            task = PhotoTask(counter, scene, upload.points, upload.scale)
            upload.image.file.seek(0)
            content = upload.image.file.read()
            picture, survey = task.survey(name, content)
            go_on()
            return answer(task, picture, survey, task.row(name, content, survey))

        try:
            return await counters.run(upload.model, pixels, upload.scale, job)
        finally:
            has_left.cancel()

    @router.get("/models")
    async def models() -> list[str]:
        """The models that a request may name, the default first."""
        return counters.names

    @router.post("/count", response_model=CountRow, responses=UPLOAD_REFUSALS)
    async def count(upload: _UploadForm) -> Response:
        """Count the people in one photo."""
        return await count_then(upload, lambda task, picture, survey, row: JSONResponse(row))

    @router.post("/overlay", response_class=Response, responses=UPLOAD_REFUSALS)
    async def overlay(upload: _UploadForm) -> Response:
        """The photo with its heat map, legend and count, as a JPEG."""
        drawn = await count_then(
            upload, lambda task, picture, survey, _: jpeg(task.overlay(picture, survey))
        )
        return Response(drawn, media_type="image/jpeg")

    @router.post("/preview", include_in_schema=False)
    async def preview(upload: _UploadForm, with_photo: bool = False) -> Response:
        def answer(task: PhotoTask, picture: Picture, survey: Survey, row: Row) -> Response:
            upload.image.file.seek(0)
            counted = CountedPhoto.of(survey.estimate, row["source"], upload.image.file.read())
            told = {"row": row, "counted": counted.model_dump(), **survey_layers(survey)}
            return JSONResponse(told | (photo_layers(picture.at(1)) if with_photo else {}))

        return await count_then(upload, answer)

    both = APIRouter()
    both.include_router(router)
    both.include_router(work_routes(counters))
    return both
