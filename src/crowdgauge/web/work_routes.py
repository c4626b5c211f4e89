"""What the Count page asks about a photo that is counted already. It sends all that is needed."""

from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, ConfigDict

from crowdgauge.arrays import Rgb
from crowdgauge.checking.review import Review
from crowdgauge.checking.work import parse_work
from crowdgauge.media.finding import is_photo_name, natural_order
from crowdgauge.media.photos import declared_pixels, read_rgb
from crowdgauge.reporting.printing.method import method_html
from crowdgauge.reporting.printing.options import MAX_CREDIT_LETTERS, Layer
from crowdgauge.reporting.printing.picture import picture_jpeg
from crowdgauge.reporting.review_rows import points_csv, rows_csv
from crowdgauge.web.counters import Counters
from crowdgauge.web.preview import photo_layers, review_layers


class _Zone(BaseModel):
    model_config = ConfigDict(extra="allow")
    name: str


class _Row(BaseModel):
    model_config = ConfigDict(extra="allow")
    zones: list[_Zone] = []


def work_routes(counters: Counters) -> APIRouter:
    router = APIRouter(prefix="/v1", include_in_schema=False)

    async def about_work(request: Request, answer: Callable[[Review], Response]) -> Response:
        body = await request.body()
        return await run_in_threadpool(lambda: answer(Review(parse_work(body))))

    async def about_photo(image: UploadFile, answer: Callable[[bytes, Rgb], Response]) -> Response:
        """Queues with the counts, since a huge photo takes as much memory here as there."""
        pixels = await run_in_threadpool(declared_pixels, image.file, image.filename)

        def job(_: object) -> Response:
            image.file.seek(0)
            return answer(content := image.file.read(), read_rgb(content, image.filename))

        return await counters.run(None, pixels, None, job)

    @router.post("/survey")
    async def survey(request: Request, with_points: bool = False) -> Response:
        return await about_work(request, lambda r: JSONResponse(review_layers(r, with_points)))

    @router.post("/work/file")
    async def work_file(request: Request) -> Response:
        return await about_work(request, lambda review: Response(review.work.as_file()))

    @router.post("/work/points")
    async def points(request: Request) -> Response:
        return await about_work(request, lambda review: Response(points_csv(review)))

    @router.post("/work/rows")
    def rows(rows: list[_Row]) -> Response:
        return Response(rows_csv([row.model_dump() for row in rows]))

    @router.post("/work/photo-names")
    def photo_names(paths: list[str]) -> list[str]:
        """Of a folder's files, those that `crowdgauge count` would take, in its order."""
        visible = (path for path in paths if "/." not in path)
        return sorted((p for p in visible if is_photo_name(p.split("/")[-1])), key=natural_order)

    @router.post("/work/photo")
    async def photo(image: UploadFile) -> Response:
        return await about_photo(image, lambda _, rgb: JSONResponse(photo_layers(rgb)))

    @router.post("/work/{kind}")
    async def with_photo(
        kind: Literal["sample", "picture", "record"],
        image: UploadFile,
        work: UploadFile,
        show: Annotated[Layer, Form()] = Layer.DOTS,
        credit: Annotated[str, Form(max_length=MAX_CREDIT_LETTERS)] = "",
    ) -> Response:
        def answer(content: bytes, rgb: Rgb) -> Response:
            review = Review(parse_work(work.file.read()))
            size = rgb.shape[1], rgb.shape[0]
            review.work.counted.check_is_of(content, size, image.filename or "image")
            if kind == "sample":
                return JSONResponse(review.draw_sample(rgb).model_dump())
            if kind == "picture":
                return Response(picture_jpeg(review, rgb, show, credit), media_type="image/jpeg")
            return Response(method_html(review, rgb, credit))

        return await about_photo(image, answer)

    return router
