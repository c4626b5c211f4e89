"""Changing the site. The guard lets no request through to these without the token."""

import base64
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request
from pydantic import BaseModel, Field

from crowdgauge.counting.model_file import shipped_models
from crowdgauge.reporting.overlay import draw_overlay, fit_within, jpeg
from crowdgauge.scene.figures import Survey
from crowdgauge.scene.scene import parse_scene
from crowdgauge.schema import Schema
from crowdgauge.watching.cameras_file import CameraEntry, GroupEntry
from crowdgauge.watching.health.picture import inspect
from crowdgauge.watching.motion.totals import Occupancy
from crowdgauge.watching.sinks.notify import Trial, send_test
from crowdgauge.watching.site import Site
from crowdgauge.watching.trial import first_picture
from crowdgauge.web.camera_form import (
    CameraSettings,
    json_fields,
    requested_entry,
    shown,
    validated,
)

_TRIAL_PX = 640


async def _body(request: Request) -> bytes:
    return await request.body()


Body = Annotated[bytes, Depends(_body)]


def _takes(description: str) -> dict[str, Any]:
    content = {"application/json": {"schema": {"type": "object"}}}
    return {"requestBody": {"required": True, "description": description, "content": content}}


_TAKES_A_CAMERA = _takes(
    "A cameras-file entry that names no file. If left out, `source`, `scene`, `model` and "
    "`certificate` stay as they are. `certificate_pem` gives a certificate as text."
)


class Setup(BaseModel):
    cameras_file: Path
    cameras: list[CameraSettings]
    zones: dict[str, list[str]] = Field(description="Of each camera")
    groups: list[str]
    occupancies: list[str]
    models: list[str] = Field(description="Those that a request may give a camera")


class Reset(Schema):
    people: int = Field(default=0, ge=0, le=10**7)


class CameraTrial(BaseModel):
    width: int
    height: int
    count: float | None
    fault: str | None = Field(description="Why the picture cannot be counted")
    picture: str = Field(description="With its heat map, as a data URL")


def setup_routes(site: Site) -> APIRouter:
    router = APIRouter(prefix="/v1")

    def entry_in(body: bytes, name: str) -> tuple[CameraEntry, str | None]:
        return requested_entry(json_fields(body, name), site.file.cameras.get(name.strip()))

    def known(name: str) -> str:
        if name not in site.cameras:
            raise HTTPException(404, "there is no camera of that name")
        return name

    @router.get("/setup")
    def setup() -> Setup:
        """The cameras' settings, without passwords."""
        cameras = [shown(entry) for entry in site.file.cameras.values()]
        zones = {n: c.scene.zone_names if c.scene else [] for n, c in site.cameras.items()}
        return Setup(
            cameras_file=site.path.absolute(),
            cameras=cameras,
            zones=zones,
            groups=list(site.groups),
            occupancies=list(site.occupancies()),
            models=shipped_models(),
        )

    @router.post("/cameras/{name:path}/test", openapi_extra=_TAKES_A_CAMERA)
    def test_camera(name: str, body: Body) -> CameraTrial:
        """Count one frame with these settings, and save nothing."""
        entry, pem = entry_in(body, name)
        with TemporaryDirectory() as folder:
            if pem:
                (certificate := Path(folder, "certificate.pem")).write_text(pem)
                entry = entry.model_copy(update={"certificate": certificate})
            rgb = first_picture(site.equipment, entry)
        picture, survey = inspect(rgb), None
        if not picture.fault:
            counter = site.equipment.counter(entry.model)
            survey = Survey(counter.count(picture.with_full_contrast(rgb)))
        content = base64.b64encode(jpeg(draw_overlay(fit_within(rgb, _TRIAL_PX), survey)))
        return CameraTrial(
            width=rgb.shape[1],
            height=rgb.shape[0],
            count=survey.estimate.count if survey else None,
            fault=picture.fault,
            picture=f"data:image/jpeg;base64,{content.decode()}",
        )

    @router.put(
        "/cameras/{name:path}/scene.json", status_code=204, openapi_extra=_takes("A scene file")
    )
    def put_scene(name: str, body: Body) -> None:
        """Save the camera's scene, and put it in force."""
        site.put_scene(known(name), parse_scene(body))

    @router.put("/cameras/{name:path}", openapi_extra=_TAKES_A_CAMERA)
    def put_camera(name: str, body: Body) -> CameraSettings:
        """Add or change a camera."""
        entry, pem = entry_in(body, name)
        if pem:
            entry = entry.model_copy(update={"certificate": site.file.save_certificate(pem)})
        site.put(entry)
        return shown(entry)

    @router.delete("/cameras/{name:path}", status_code=204)
    def remove_camera(name: str) -> None:
        """Its alerts are cleared. Its history and its scene file stay."""
        site.remove(known(name))

    @router.put("/groups/{name:path}", openapi_extra=_takes("A group, as in the cameras file"))
    def put_group(name: str, body: Body) -> GroupEntry:
        """Add or change a group, or give an occupancy thresholds."""
        site.put_group(entry := validated(GroupEntry, json_fields(body, name)))
        return entry

    @router.delete("/groups/{name:path}", status_code=204)
    def remove_group(name: str) -> None:
        """Its alerts are cleared. Its history stays."""
        if name not in site.file.groups:
            raise HTTPException(404, "there is no group of that name")
        site.remove_group(name)

    @router.post("/groups/{name:path}/reset")
    def reset_occupancy(name: str, reset: Reset | None = None) -> Occupancy:
        """Say how many people are inside now. Counts in and out drift."""
        group = site.groups.get(name)
        if not (site.stores and group and group.entry.occupancy in site.occupancies()):
            raise HTTPException(404, "there is no occupancy of that name")
        return site.stores.totals.reset(group.entry.occupancy or "", reset.people if reset else 0)

    @router.post("/setup/test-message")
    def test_message() -> list[Trial]:
        """Send a test to each `--notify` address."""
        return send_test(site.receivers)

    return router
