"""The cameras' state and pictures."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from fastapi.responses import Response
from PIL import Image

from crowdgauge.arrays import Rgb
from crowdgauge.reporting.overlay import fit_within, jpeg
from crowdgauge.reporting.rows import Row
from crowdgauge.watching.observation import Observation
from crowdgauge.watching.pictures import draw_observation
from crowdgauge.watching.site import Site, WatchedCamera
from crowdgauge.web.setup_routes import setup_routes

_TILE_PX = 640


def camera_routes(site: Site | None) -> APIRouter:
    router = APIRouter()
    router.include_router(_state_routes(site))
    if site:
        router.include_router(setup_routes(site))
    return router


def _state_routes(site: Site | None) -> APIRouter:
    router = APIRouter(prefix="/v1/cameras")

    def find(name: str) -> WatchedCamera:
        if site and (camera := site.cameras.get(name)):
            return camera
        raise HTTPException(404, "there is no camera of that name")

    @router.get("")
    async def states() -> list[Row]:
        """Each camera's latest `watch` row. A row that is too old is replaced by `no_signal`."""
        return [_state(camera, site) for camera in site.cameras.values()] if site else []

    @router.get("/{name:path}/frame.jpg", response_class=Response)
    def frame(camera: Annotated[WatchedCamera, Depends(find)]) -> Response:
        """The latest frame, as it was counted."""
        return Response(jpeg(Image.fromarray(_seen(camera)[1]), 95), media_type="image/jpeg")

    @router.get("/{name:path}/heat.jpg", response_class=Response)
    def heat(camera: Annotated[WatchedCamera, Depends(find)]) -> Response:
        """The latest frame with its heat map and zones."""
        observation, rgb = _seen(camera)
        picture = draw_observation(observation, fit_within(rgb, _TILE_PX))
        return Response(jpeg(picture, 80), media_type="image/jpeg")

    @router.get("/{name:path}/scene.json")
    def scene(camera: Annotated[WatchedCamera, Depends(find)]) -> Row | None:
        """The camera's scene file, or null."""
        scene = camera.monitor.scene
        return scene.file.model_dump(mode="json", exclude_unset=True) if scene else None

    return router


def _state(camera: WatchedCamera, site: Site) -> Row:
    seen = camera.current()
    service = {"is_behind": seen.is_behind, "history_fault": site.history.fault}
    return seen.row | {"camera": seen.source} | service


def _seen(camera: WatchedCamera) -> tuple[Observation, Rgb]:
    observation = camera.current()
    if observation.rgb is None:
        raise HTTPException(409, "the camera has no picture now")
    return observation, observation.rgb
