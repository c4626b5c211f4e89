"""The routes, the guard and the page, put together."""

import json
import mimetypes
from dataclasses import asdict
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from crowdgauge.errors import CrowdgaugeError
from crowdgauge.scene.measures import LINE_MEASURES, MEASURES
from crowdgauge.version import __version__
from crowdgauge.watching.sinks.history import HistoryError
from crowdgauge.watching.site import Site
from crowdgauge.web.adapt_routes import adapt_routes
from crowdgauge.web.camera_routes import camera_routes
from crowdgauge.web.count_routes import count_routes
from crowdgauge.web.counters import Counters
from crowdgauge.web.guard import Access, Guard, error_response
from crowdgauge.web.history_routes import history_routes
from crowdgauge.web.metrics import RequestMetrics, make_registry
from crowdgauge.web.scene_routes import scene_routes
from crowdgauge.web.schemas import ServiceHealth
from crowdgauge.web.total_routes import total_routes

# Windows takes these from its registry, where other programs may have made them text/plain.
_PAGE_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".html": "text/html",
    ".svg": "image/svg+xml",
}


def create_app(counters: Counters, site: Site, access: Access) -> FastAPI:
    # The interactive documentation pages load their scripts from a CDN.
    app = FastAPI(title="crowdgauge", version=__version__, docs_url=None, redoc_url=None)
    registry = make_registry(site)
    app.add_middleware(Guard, access=access)
    app.add_middleware(RequestMetrics, registry=registry)
    app.include_router(count_routes(counters))
    app.include_router(total_routes(counters))
    app.include_router(scene_routes())
    app.include_router(camera_routes(site))
    app.include_router(history_routes(site))
    app.include_router(adapt_routes(site))

    @app.get("/health")
    async def health() -> ServiceHealth:
        """The service's own state. Each camera's is under /v1/cameras."""
        return ServiceHealth(version=__version__, **asdict(site.condition()))

    @app.get("/measures.js", include_in_schema=False)
    async def measures() -> Response:
        script = "".join(
            f"export const {name} = {json.dumps([asdict(row) for row in table.values()])};\n"
            for name, table in {"MEASURES": MEASURES, "LINE_MEASURES": LINE_MEASURES}.items()
        )
        return Response(script, media_type=_PAGE_TYPES[".js"])

    @app.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """Prometheus metrics. A blind camera has no count."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(CrowdgaugeError)
    async def bad_input(_: Request, error: CrowdgaugeError) -> Response:
        return error_response(422, str(error))

    @app.exception_handler(HistoryError)
    async def no_history(_: Request, error: HistoryError) -> Response:
        return error_response(503, str(error))

    @app.exception_handler(Exception)
    async def failed(_: Request, error: Exception) -> Response:
        return error_response(500, f"the service failed ({type(error).__name__}); see its log")

    @app.exception_handler(RequestValidationError)
    async def bad_field(_: Request, error: RequestValidationError) -> Response:
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return error_response(422, "; ".join(faults))

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        return error_response(error.status_code, error.detail)

    page = Environment(loader=PackageLoader(__package__), autoescape=True).get_template(
        "index.html"
    )

    @app.get("/", include_in_schema=False)
    @app.get("/index.html", include_in_schema=False)
    async def index() -> Response:
        return HTMLResponse(page.render())

    for suffix, media_type in _PAGE_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static"))
    return app
