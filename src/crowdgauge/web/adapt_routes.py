"""Adapting a camera. Frames and fine-tunes go by number, so a request never names a file."""

import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from functools import partial
from typing import IO

from fastapi import APIRouter, Depends, FastAPI, HTTPException
from fastapi.responses import Response, StreamingResponse
from pydantic import Field

from crowdgauge.adapting.adaptation import Adaptation
from crowdgauge.adapting.adapter import Adapter
from crowdgauge.adapting.records import (
    MAX_FRAMES,
    MAX_SPREAD_S,
    Labels,
    NotStoredError,
    Steps,
    disk_errors,
)
from crowdgauge.adapting.state import correction_rows, state_row
from crowdgauge.reporting.rows import Row
from crowdgauge.schema import Schema
from crowdgauge.watching.site import Site


class FramesWanted(Schema):
    frames: int = Field(default=1, ge=1, le=MAX_FRAMES)
    over_s: float = Field(default=0, ge=0, le=MAX_SPREAD_S)


class FineTuneWanted(Schema):
    steps: Steps


class RunChosen(Schema):
    run: int


async def _absent_is_404() -> AsyncIterator[None]:
    try:
        yield
    except NotStoredError as error:
        raise HTTPException(404, str(error)) from None


def adapt_routes(site: Site) -> APIRouter:
    adapter = Adapter(site)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with adapter:
            yield

    router = APIRouter(
        prefix="/v1/adapting", lifespan=lifespan, dependencies=[Depends(_absent_is_404)]
    )

    def change(name: str, act: Callable[[Adaptation], object]) -> Row:
        with adapter.changing(name) as adaptation:
            act(adaptation)
        return state_row(adaptation)

    @router.get("")
    def cameras() -> list[str]:
        """The cameras, and removed ones of which frames or fine-tunes are still stored."""
        return adapter.names()

    @router.get("/{name:path}/state")
    def state(name: str) -> Row:
        """Its frames and fine-tunes. Every route that changes those answers with this too."""
        return state_row(adapter.get(name))

    @router.post("/{name:path}/frames")
    def take_frames(name: str, wanted: FramesWanted) -> Row:
        """Store a frame now, and the rest evenly over `over_s` seconds."""
        return change(name, lambda one: one.take_frames(wanted.frames, wanted.over_s))

    @router.delete("/{name:path}/taking")
    def stop_taking(name: str) -> Row:
        return change(name, Adaptation.stop_taking)

    @router.delete("/{name:path}/frames")
    def delete_frames(name: str) -> Row:
        return change(name, Adaptation.delete_frames)

    @router.get("/{name:path}/frames.zip", response_class=Response)
    def frames_zip(name: str) -> Response:
        """Every frame, with `labels.csv` for `train` and `evaluate`."""
        with adapter.changing(name) as adaptation:
            file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
            adaptation.frames.write_zip(file)
        return StreamingResponse(_chunks(file), media_type="application/zip")

    @router.get("/{name:path}/frames/{frame:int}/photo.jpg", response_class=Response)
    def photo(name: str, frame: int) -> Response:
        frames = adapter.get(name).frames
        frames.get(frame)
        with disk_errors(path := frames.photo(frame)):
            return Response(path.read_bytes(), media_type="image/jpeg")

    @router.get("/{name:path}/frames/{frame:int}/labels")
    def labels(name: str, frame: int) -> Row:
        return adapter.get(name).frames.get(frame).model_dump(exclude={"version"})

    @router.put("/{name:path}/frames/{frame:int}/labels")
    def put_labels(name: str, frame: int, labels: Labels) -> Row:
        return change(name, lambda one: one.frames.label(frame, labels))

    @router.delete("/{name:path}/frames/{frame:int}")
    def delete_frame(name: str, frame: int) -> Row:
        return change(name, lambda one: one.delete_frames(frame))

    @router.post("/{name:path}/runs")
    def fine_tune(name: str, wanted: FineTuneWanted) -> Row:
        """Start to fine-tune the camera's model on the checked frames."""
        return change(name, lambda one: one.fine_tune(wanted.steps))

    @router.post("/{name:path}/runs/{run:int}/stop")
    def stop(name: str, run: int) -> Row:
        return change(name, lambda one: one.tuner.stop(one.runs.get(run)))

    @router.post("/{name:path}/runs/{run:int}/resume")
    def resume(name: str, run: int) -> Row:
        return change(name, lambda one: one.resume(one.runs.get(run)))

    @router.delete("/{name:path}/runs/{run:int}")
    def delete_run(name: str, run: int) -> Row:
        return change(name, lambda one: one.delete_run(run))

    @router.put("/{name:path}/model")
    def put_in_force(name: str, chosen: RunChosen) -> Row:
        return change(name, lambda one: one.put_in_force(one.runs.get(chosen.run)))

    @router.delete("/{name:path}/model")
    def go_back(name: str) -> Row:
        """To the model that the fine-tune in force was tested against."""
        return change(name, Adaptation.go_back)

    @router.get("/{name:path}/corrections")
    def corrections(name: str) -> list[Row]:
        """For each zone, the correction factor that the checked frames support, or why none."""
        return correction_rows(adapter.get(name))

    @router.put("/{name:path}/corrections")
    def correct(name: str, zone: str) -> list[Row]:
        """Write the factor that is offered for a zone into the camera's scene."""
        corrections(name)  # the slow part, which need not hold up other changes
        change(name, lambda one: one.correct(zone))
        return corrections(name)

    @router.delete("/{name:path}/corrections")
    def remove_correction(name: str, zone: str) -> list[Row]:
        change(name, lambda one: one.remove_correction(zone))
        return corrections(name)

    return router


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, 1024**2), b"")
