"""The state of the cameras and groups, their pictures, and the notices that they raise."""

from typing import Annotated
from weakref import WeakKeyDictionary

from fastapi import APIRouter, Depends, HTTPException
from fastapi.responses import JSONResponse, Response
from PIL import Image

from crowdgauge.arrays import Rgb
from crowdgauge.reporting.overlay import fit_within, jpeg
from crowdgauge.reporting.rows import Row
from crowdgauge.watching.observation import Observation
from crowdgauge.watching.pictures import draw_observation
from crowdgauge.watching.site import Site
from crowdgauge.watching.watched_camera import WatchedCamera
from crowdgauge.web.setup_routes import setup_routes
from crowdgauge.web.wall_rows import (
    CameraRow,
    GroupRow,
    NoticeRow,
    Wall,
    camera_row,
    group_row,
    notice_row,
)

_TILE_PX = 800


def camera_routes(site: Site) -> APIRouter:
    router = APIRouter()
    for routes in (_wall_routes, _picture_routes, setup_routes):
        router.include_router(routes(site))
    return router


def _wall_routes(site: Site) -> APIRouter:
    """These wait for no thread, so that no load of uploads can hold an alert back."""
    router = APIRouter(prefix="/v1")

    def cameras() -> list[Row]:
        return [camera_row(camera, site.history.fault) for camera in site.cameras.values()]

    def groups() -> list[Row]:
        occupancies = site.occupancies()
        return [
            group_row(group, occupancies.get(group.entry.occupancy or ""))
            for group in site.groups.values()
        ]

    @router.get("/cameras", response_model=list[CameraRow])
    async def camera_states() -> Response:
        """Each camera's latest `watch` row. A row that is too old is replaced by `no_signal`."""
        return JSONResponse(cameras())

    @router.get("/groups", response_model=list[GroupRow])
    async def group_states() -> Response:
        """The latest sum of each group and occupancy."""
        return JSONResponse(groups())

    @router.get("/wall", response_model=Wall)
    async def wall() -> Response:
        """All that the Live page shows. A notice stays until it has ended and been acknowledged."""
        notices = site.stores.notices.all() if site.stores else []
        return JSONResponse(
            {
                "cameras": cameras(),
                "groups": groups(),
                "notices": [notice_row(one, one.source in site.groups) for one in notices],
                "troubles": site.troubles(),
            }
        )

    @router.put("/notices/{notice_id}/acknowledgement", response_model=NoticeRow)
    async def acknowledge(notice_id: str) -> Response:
        """Record that someone has seen it. The first time stands."""
        if not (notice := site.stores and site.stores.notices.acknowledge(notice_id)):
            raise HTTPException(404, "there is no such notice, or no longer")
        return JSONResponse(notice_row(notice, notice.source in site.groups))

    return router


def _picture_routes(site: Site) -> APIRouter:
    router = APIRouter(prefix="/v1/cameras")
    tiles: WeakKeyDictionary[Observation, bytes] = WeakKeyDictionary()

    def find(name: str) -> WatchedCamera:
        if camera := site.cameras.get(name):
            return camera
        raise HTTPException(404, "there is no camera of that name")

    @router.get("/{name:path}/frame.jpg", response_class=Response)
    def frame(camera: Annotated[WatchedCamera, Depends(find)]) -> Response:
        """The latest frame, as it was counted."""
        return Response(jpeg(Image.fromarray(_seen(camera)[1]), 95), media_type="image/jpeg")

    @router.get("/{name:path}/heat.jpg", response_class=Response)
    def heat(camera: Annotated[WatchedCamera, Depends(find)]) -> Response:
        """The latest frame with its heat map, zones, lines and arrows."""
        observation, rgb = _seen(camera)
        if observation not in tiles:  # however many screens show it, it is drawn once
            tiles[observation] = jpeg(draw_observation(observation, fit_within(rgb, _TILE_PX)), 80)
        return Response(tiles[observation], media_type="image/jpeg")

    @router.get("/{name:path}/scene.json")
    def scene(camera: Annotated[WatchedCamera, Depends(find)]) -> Row | None:
        """The camera's scene file, or null."""
        scene = camera.scene
        return scene.file.model_dump(mode="json", exclude_unset=True) if scene else None

    return router


def _seen(camera: WatchedCamera) -> tuple[Observation, Rgb]:
    observation = camera.current()
    if observation.rgb is None:
        raise HTTPException(409, "the camera has no picture now")
    return observation, observation.rgb
