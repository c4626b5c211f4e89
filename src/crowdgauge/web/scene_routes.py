"""What the Scene page asks while a scene is being edited. No photo is needed, and nothing kept."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Base64Bytes, PositiveInt

from crowdgauge.arrays import Grid
from crowdgauge.errors import PhotoError, SceneError
from crowdgauge.media.photos import read_rgb
from crowdgauge.reporting.floor_lines import floor_lines
from crowdgauge.reporting.floor_notes import floor_notes
from crowdgauge.reporting.rows import Row
from crowdgauge.scene.faults import Fault, faults_in
from crowdgauge.scene.lines import Point
from crowdgauge.scene.scene import Scene
from crowdgauge.scene.scene_file import SceneFile
from crowdgauge.schema import MAX_SETTINGS_BYTES, Schema, parse_json
from crowdgauge.watching.health.picture import thumbnail
from crowdgauge.watching.health.view import is_same_view


class _Question(Schema):
    scene: dict[str, Any]
    size: tuple[PositiveInt, PositiveInt]
    """Of the picture that the scene is shown on, as is `view`."""
    view: Base64Bytes
    figure_at: Point | None = None


def scene_routes() -> APIRouter:
    router = APIRouter(prefix="/v1/scene", include_in_schema=False)

    @router.post("/check")
    async def check(request: Request) -> Row:
        if len(body := await request.body()) > MAX_SETTINGS_BYTES:
            raise SceneError("scene: larger than the limit of 4 MiB")
        return await run_in_threadpool(_answer, parse_json(_Question, body, "request", SceneError))

    return router


def _answer(question: _Question) -> Row:
    try:
        file = parse_json(SceneFile, json.dumps(question.scene).encode(), "scene", SceneError)
    except SceneError as error:
        return _refusal(error) | {"unusable": str(error)}
    if not Scene(SceneFile(image_size=file.image_size)).fits(*question.size):
        sizes = (*file.image_size, *question.size)
        words = "This scene was drawn on a picture of {}×{}, another shape than this one's {}×{}."
        fault = Fault((), words.format(*sizes))
        return {"faults": [asdict(fault)], "unusable": fault.words}
    try:
        scene = Scene(file)
    except SceneError as error:
        return _refusal(error)
    floor = floor_lines(scene, question.figure_at)
    return {
        "faults": [],
        "version": scene.file.version,
        "floor": floor and floor | {"notes": floor_notes(scene, floor["step_m"])},
        "view_differs": _view_differs(scene, question.view),
    }


def _refusal(error: SceneError) -> Row:
    return {"faults": [asdict(fault) for fault in faults_in(error)]}


def _view_differs(scene: Scene, view: bytes) -> bool:
    if not scene.file.view or scene.file.view == view:
        return False
    try:
        return not is_same_view(_grey(scene.file.view), _grey(view))
    except PhotoError:
        return True


def _grey(view: bytes) -> Grid:
    return thumbnail(read_rgb(view, "view")).astype(np.float32)
